//! Numbers as people read and type them.

fn three_digits(value: f64, unit: &str) -> String {
    let decimals = match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {unit}")
}

/// A duration in three digits, such as `1.25 ms`.
#[must_use]
pub fn duration(ns: u64) -> String {
    let value = ns as f64;
    match value {
        ..1e3 => format!("{ns} ns"),
        ..999.5e3 => three_digits(value / 1e3, "µs"),
        ..999.5e6 => three_digits(value / 1e6, "ms"),
        ..120e9 => three_digits(value / 1e9, "s"),
        ..7200e9 => three_digits(value / 60e9, "min"),
        ..360_000e9 => three_digits(value / 3600e9, "h"),
        _ => three_digits(value / 86_400e9, "d"),
    }
}

/// As [`duration`], for a mean that may be below a nanosecond.
#[must_use]
pub fn fine_duration(ns: f64) -> String {
    if ns > 0.0 && ns < 99.95 { three_digits(ns, "ns") } else { duration(ns.round() as u64) }
}

/// A size in three digits, such as `1.25 MB`.
#[must_use]
pub fn bytes(bytes: u64) -> String {
    if bytes < 1000 { format!("{bytes} B") } else { with_prefix(bytes as f64, "B") }
}

/// A quantity in three digits, such as `1.25 GFLOP/s`.
fn with_prefix(mut value: f64, unit: &str) -> String {
    for prefix in ["", "k", "M", "G", "T", "P", "E", "Z"] {
        if value < 999.5 {
            return three_digits(value, &format!("{prefix}{unit}")).trim_end().to_owned();
        }
        value /= 1e3;
    }
    three_digits(value, &format!("Y{unit}"))
}

/// An amount of a metric that has `unit`. A plain count is exact up to a thousand million.
#[must_use]
pub fn in_unit(value: f64, unit: &str) -> String {
    match unit {
        "ns" if value.fract() == 0.0 => duration(value as u64),
        "ns" => fine_duration(value),
        _ if value < if unit.is_empty() { 1e9 } else { 999.5 } => {
            format!("{} {unit}", amount(value)).trim_end().to_owned()
        }
        _ => with_prefix(value, unit),
    }
}

/// The rate of a metric that has `unit`, such as `1.25 GB/s`.
#[must_use]
pub fn rate(per_second: f64, unit: &str) -> String {
    with_prefix(per_second, &format!("{unit}/s"))
}

/// An exact count, such as `1,250,000`.
#[must_use]
pub fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// A count with its noun, such as `1 call` or `2 calls`.
#[must_use]
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `part` as a share of `whole`, such as `12.5%`.
#[must_use]
pub fn share(part: u64, whole: u64) -> String {
    percent(if whole == 0 { 0.0 } else { part as f64 / whole as f64 })
}

/// A fraction as a percentage.
#[must_use]
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// A number of any size in three digits or so, such as `2.5` or `1,250`.
#[must_use]
pub fn amount(value: f64) -> String {
    if value >= 99.95 || value.fract() == 0.0 {
        count(value.round() as u64)
    } else {
        three_digits(value, "").trim_end().to_owned()
    }
}

fn parse_with_unit(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
    let unit = &text[number.len()..];
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    let value = number.trim_end().parse::<f64>().ok()? * factor;
    (value.is_finite() && value >= 0.0).then_some(value)
}

/// Reads a duration such as `250ms` or `2.5 s`. A bare number is seconds.
#[must_use]
pub fn parse_duration(text: &str) -> Option<std::time::Duration> {
    let units = [
        ("ns", 1.0),
        ("us", 1e3),
        ("µs", 1e3),
        ("ms", 1e6),
        ("s", 1e9),
        ("", 1e9),
        ("m", 60e9),
        ("min", 60e9),
        ("h", 3600e9),
    ];
    parse_with_unit(text, &units).map(|ns| std::time::Duration::from_nanos(ns.round() as u64))
}

/// Reads a size such as `500MB` or `2 GiB`. A bare number is bytes.
#[must_use]
pub fn parse_bytes(text: &str) -> Option<u64> {
    let units = [
        ("", 1.0),
        ("b", 1.0),
        ("k", 1e3),
        ("kb", 1e3),
        ("m", 1e6),
        ("mb", 1e6),
        ("g", 1e9),
        ("gb", 1e9),
        ("t", 1e12),
        ("tb", 1e12),
        ("kib", 1024.0),
        ("mib", 1_048_576.0),
        ("gib", 1_073_741_824.0),
    ];
    parse_with_unit(text, &units).map(|bytes| bytes as u64)
}

/// Reads a percentage such as `2.5%` as a fraction. The sign is needed: `0.1` could mean either.
#[must_use]
pub fn parse_percent(text: &str) -> Option<f64> {
    parse_with_unit(text, &[("%", 0.01)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_moves_to_the_next_unit() {
        let shown = [999, 1000, 999_499, 999_500, 9_996_000, 240_000_000_000].map(duration);
        assert_eq!(shown, ["999 ns", "1.00 µs", "999 µs", "1.00 ms", "10.0 ms", "4.00 min"]);
        assert_eq!([999, 999_600].map(bytes), ["999 B", "1.00 MB"]);
        assert_eq!(count(1_002_003), "1,002,003");
        let amounts = [(999.0, "B"), (2.5e21, "FLOP"), (1250.0, ""), (2e9, ""), (1500.0, "ns")];
        let shown = amounts.map(|(value, unit)| in_unit(value, unit));
        assert_eq!(shown, ["999 B", "2.50 ZFLOP", "1,250", "2.00 G", "1.50 µs"]);
        assert_eq!([rate(999.6e6, "B"), rate(1500.0, "")], ["1.00 GB/s", "1.50 k/s"]);
    }

    #[test]
    fn typed_values() {
        assert_eq!(parse_duration(" 2.5 ms").unwrap().as_micros(), 2500);
        assert_eq!(parse_bytes("2KiB"), Some(2048));
        assert_eq!(parse_percent("50 %"), Some(0.5));
        for bad in ["", "nan", "inf%", "-1%", "1,5%", "0.1"] {
            assert_eq!(parse_percent(bad), None, "{bad}");
        }
    }
}

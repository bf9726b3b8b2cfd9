//! Keeping functions apart that would have one name. Only those get a longer name.
//!
//! | In the binary | In a report |
//! |---|---|
//! | overloads of C++ | `solve(int)` and `solve(double)` |
//! | static functions of one name in two files | `sweep (fluid.c)` and `sweep (solid.c)` |

use super::demangling::{demangle, with_parameters};
use super::image::{Image, Symbol};

/// Overloads and their clones are neighbours among the sorted symbols. This many are looked at on each side.
const REACH: usize = 32;

/// The name for a function's symbol, which need not be in the table.
pub(super) fn of_symbol(image: &Image, symbol: &str) -> String {
    let plain = demangle(symbol);
    let Some(whole) = with_parameters(symbol) else { return plain };
    let (before, after) =
        image.names().split_at(image.names().partition_point(|&(it, _)| it < symbol));
    let has_overload = |side: &mut dyn Iterator<Item = &(&str, u64)>| {
        let mut same = side.take(REACH).take_while(|(other, _)| demangle(other) == plain);
        same.any(|(other, _)| with_parameters(other).is_some_and(|other| other != whole))
    };
    if has_overload(&mut before.iter().rev()) || has_overload(&mut after.iter()) {
        whole
    } else {
        plain
    }
}

pub(super) fn name(image: &Image, symbol: &Symbol) -> String {
    let name = of_symbol(image, symbol.name);
    if rustc_demangle::try_demangle(symbol.name).is_ok() {
        return name;
    }
    // The compiler may have made a clone of only one of them, such as `sweep.isra.0`.
    let base = symbol.name.split('.').next().unwrap_or_default();
    let from_base = &image.names()[image.names().partition_point(|&(other, _)| other < base)..];
    let kin =
        from_base.iter().take_while(|(other, _)| other.split('.').next() == Some(base)).take(REACH);
    let mut files = kin.filter_map(|&(_, start)| image.file_of(&image.symbol(start)?));
    match image.file_of(symbol).filter(|&own| files.any(|other| other != own)) {
        Some(file) => format!("{name} ({file})"),
        None => name,
    }
}

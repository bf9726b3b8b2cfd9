//! Which clock to trust.

use timed_state_profile::ClockSource;

const KERNEL_SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub(super) source: ClockSource,
    /// Completes "because ...".
    pub(super) reason: String,
}

pub(super) fn choose(wanted: Option<ClockSource>) -> Choice {
    let kernel = std::fs::read_to_string(KERNEL_SOURCE).ok();
    decide(wanted, kernel.as_deref().map(str::trim), super::tsc::AVAILABLE)
}

/// The processor's own claim is not enough: on some machines the cores' counters disagree by
/// seconds. The kernel watches for that, and then keeps time by something else.
fn decide(wanted: Option<ClockSource>, kernel: Option<&str>, has_tsc: bool) -> Choice {
    let (source, reason) = match (wanted, kernel) {
        (Some(ClockSource::Tsc), _) if !has_tsc => {
            (ClockSource::Os, "this processor has no TSC".to_owned())
        }
        (Some(source), _) => (source, "TIMED_STATE_CLOCK asks for it".to_owned()),
        (None, Some("tsc")) if has_tsc => {
            (ClockSource::Tsc, "the kernel keeps time by it".to_owned())
        }
        (None, Some("arch_sys_counter")) => {
            (ClockSource::Quanta, "the kernel keeps time by it".to_owned())
        }
        (None, Some("tsc")) => (ClockSource::Os, "this processor has no TSC".to_owned()),
        (None, Some(other)) => {
            (ClockSource::Os, format!("the kernel keeps time by {other}, not by the TSC"))
        }
        (None, None) => {
            (ClockSource::Os, "the system does not say whether it trusts the TSC".to_owned())
        }
    };
    Choice { source, reason }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_used_only_where_the_kernel_uses_it() {
        assert_eq!(decide(None, Some("tsc"), true).source, ClockSource::Tsc);
        assert_eq!(decide(None, Some("arch_sys_counter"), false).source, ClockSource::Quanta);
        assert_eq!(decide(None, None, true).source, ClockSource::Os);
        assert_eq!(decide(Some(ClockSource::Tsc), Some("tsc"), false).source, ClockSource::Os);
        // An emulator shows the clock source of the machine that it runs on.
        assert_eq!(decide(None, Some("tsc"), false).reason, "this processor has no TSC");
        let refused = decide(None, Some("hpet"), true);
        assert_eq!(
            refused,
            Choice {
                source: ClockSource::Os,
                reason: "the kernel keeps time by hpet, not by the TSC".into()
            }
        );
    }
}

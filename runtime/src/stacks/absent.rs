//! Stands in for `stacks` in a build without that feature, or for a system that it does not support.

use std::sync::Arc;
use std::time::Duration;

use timed_state_profile::{Profile, StateInfo};

use crate::caller::Caller;
use crate::config::StackSetting;
use crate::recorder::claims::SampleQueue;
use crate::recorder::key::CallSite;
use crate::recorder::thread_list::ThreadList;

pub(crate) const IS_BUILT_IN: bool = false;

pub(crate) fn start(setting: Option<StackSetting>) -> Result<(), String> {
    let why = match setting {
        None | Some(StackSetting::Off) => return Ok(()),
        _ if cfg!(feature = "stacks") => "stacks are sampled only on Linux, on x86-64 and aarch64",
        _ => {
            "this program was built without the feature `stacks`; add it with `cargo add timed-state --features stacks`"
        }
    };
    Err(format!("TIMED_STATE_STACKS has no effect, because {why}"))
}

pub(crate) fn is_sampling() -> bool {
    false
}

pub(crate) fn attach() -> Option<Arc<dyn SampleQueue>> {
    None
}

#[allow(dead_code, reason = "OpenMP's regions are timed only on 64-bit Linux")]
pub(crate) fn symbol_at(_: usize) -> Option<String> {
    None
}

#[allow(dead_code, reason = "OpenMP's regions are timed only on 64-bit Linux")]
pub(crate) fn demangle(symbol: &str) -> String {
    symbol.to_owned()
}

pub(crate) fn find_threads() -> Duration {
    Duration::MAX
}

pub(crate) fn take_complaint() -> Option<String> {
    None
}

pub(crate) fn collect(_: &ThreadList) -> bool {
    false
}

pub(crate) fn name(_: &[StateInfo]) {}

pub(crate) fn complete(_: &mut Profile) {}

#[inline(always)]
pub(crate) fn known_site(_: Caller) -> Option<CallSite> {
    None
}

#[inline(always)]
pub(crate) fn find_site(_: Caller) -> Option<CallSite> {
    None
}

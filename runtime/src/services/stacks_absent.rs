//! Stands in for `stacks` in a build without that feature, or for a system that it does not support.

use timed_state_core::caller::Caller;
use timed_state_core::key::CallSite;

use crate::config::StackSetting;
use crate::shared::Shared;
use crate::shared::service::Service;

pub(crate) const IS_BUILT_IN: bool = false;

pub(super) struct Stacks;

impl Service for Stacks {
    fn start(&self, shared: &mut Shared) {
        let why = match shared.settings.stacks {
            None | Some(StackSetting::Off) => return,
            _ if cfg!(feature = "stacks") => {
                "stacks are sampled only on Linux, on x86-64 and aarch64"
            }
            _ => {
                "this program was built without the feature `stacks`; add it with `cargo add timed-state --features stacks`"
            }
        };
        shared.complaints.push(format!("TIMED_STATE_STACKS has no effect, because {why}"));
    }
}

#[cfg(feature = "interpose")]
pub(crate) fn function_at(_: usize) -> Option<timed_state_core::caller::FunctionAt> {
    None
}

#[inline(always)]
pub(crate) fn known_site(_: Caller) -> Option<CallSite> {
    None
}

#[inline(always)]
pub(crate) fn find_site(_: Caller) -> Option<CallSite> {
    None
}

pub(crate) fn give_up_signal() {}

pub(crate) fn unload_code(_: bool) {}

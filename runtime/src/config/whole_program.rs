//! The defaults of a program that `cargo timed-state` has built. They are those of `timed-state run`.

use std::path::PathBuf;

use timed_state_profile::CARGO_TEST_VARIABLE;

use super::{Sampler, Settings, StackSetting};

/// The command adds one to the root of each program.
pub struct WholeProgram {
    /// Where the run is saved.
    pub folder: &'static str,
    /// Whether it is a test or a benchmark.
    pub is_test: bool,
    /// Whether it is built with debug assertions.
    pub is_debug: bool,
}

inventory::collect!(WholeProgram);

impl WholeProgram {
    /// `None` also for a program that a test has started, since the test may look at what that prints.
    pub(crate) fn of_this_process() -> Option<&'static Self> {
        let program = inventory::iter::<Self>.into_iter().next();
        program.filter(|program| program.is_test || std::env::var_os(CARGO_TEST_VARIABLE).is_none())
    }

    pub(super) fn fill_in(&self, settings: &mut Settings) {
        settings.wants_report = true;
        settings.dir_of_run.get_or_insert_with(|| PathBuf::from(self.folder));
        settings.stacks.get_or_insert(StackSetting::Sampled(Sampler::DEFAULT));
    }
}

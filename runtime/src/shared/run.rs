//! What the program and the companion crates have said about this process.

use std::collections::BTreeMap;

use timed_state_profile::{Ending, FileIo, Process};

use crate::clock::{self, Stopwatch, Ticks};

pub(crate) struct Run {
    pub(crate) process: Process,
    pub(crate) metadata: BTreeMap<String, String>,
    /// I/O by file name, in nanoseconds.
    pub(crate) files: BTreeMap<String, FileIo>,
    pub(crate) parallel: ParallelTime,
    /// Whether this is a forked child, which leaves all output to its parent.
    pub(crate) forked: bool,
    /// How the process stands, as far as it has said.
    pub(crate) ending: Ending,
    /// How it stands if it exits without saying more.
    pub(crate) ending_at_exit: Ending,
}

impl Run {
    pub(super) fn new(process: Process) -> Self {
        Self {
            process,
            metadata: BTreeMap::new(),
            files: BTreeMap::new(),
            parallel: ParallelTime::default(),
            forked: false,
            ending: Ending::Running,
            ending_at_exit: Ending::Finished,
        }
    }

    /// Whether this process speaks for its job.
    pub(crate) fn prints(&self) -> bool {
        self.process.rank == 0 && !self.forked
    }

    /// Notes that the process has ended in this way, whatever it does from here on.
    pub(crate) fn end(&mut self, ending: Ending) {
        (self.ending, self.ending_at_exit) = (ending, ending);
    }

    pub(super) fn become_child(&mut self) {
        self.forked = true;
        self.files.clear();
        self.parallel = ParallelTime::default();
        self.process.pid = std::process::id();
    }
}

/// The time by which a job's efficiency is judged: the process is in its job, and recording is not paused.
#[derive(Default)]
pub(crate) struct ParallelTime {
    is_in_job: bool,
    is_paused: bool,
    stopwatch: Stopwatch,
}

impl ParallelTime {
    pub(crate) fn set_in_job(&mut self, is_in_job: bool) {
        self.is_in_job = is_in_job;
        self.set_paused(self.is_paused);
    }

    pub(super) fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.stopwatch.run_if(self.is_in_job && !is_paused, clock::now());
    }

    pub(crate) fn read(&self) -> Ticks {
        self.stopwatch.read(clock::now())
    }
}

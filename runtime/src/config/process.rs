//! The facts about this process that a profile records.

use timed_state_core::clock;
use timed_state_profile::{Build, Launch, Process};

use super::whole_program::WholeProgram;

pub(crate) fn this_process() -> Process {
    let Launch { rank, size, job } = Launch::of_this_process();
    let is_debug = WholeProgram::of_this_process().map_or(cfg!(debug_assertions), |it| it.is_debug);
    Process {
        rank,
        size,
        job,
        host: timed_state_os::host_name(),
        pid: std::process::id(),
        parent_pid: timed_state_os::parent_id(),
        command: command(),
        started_unix_ns: clock::unix_ns(),
        build: if is_debug { Build::Debug } else { Build::Release },
        ..Process::default()
    }
}

/// It is empty until the standard library's constructor has run.
pub(crate) fn command() -> Vec<String> {
    std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect()
}

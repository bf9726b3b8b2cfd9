//! The live threads that have entered no state.

use std::sync::OnceLock;

use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_os::task::Task;
use timed_state_os::tasks;
use timed_state_profile::OtherThread;

/// A thread with less CPU time than this is not worth the files that would have to be read for it.
const LEAST_NS: u64 = 1_000_000;

/// The threads that ran before recording began. The main one may even have run another program.
static BEFORE: OnceLock<Vec<OtherThread>> = OnceLock::new();

pub(super) fn begin() {
    let note = |task: Task| OtherThread {
        id: task.id() as u32,
        cpu_ns: task.cpu_ns().unwrap_or(0),
        core_wait_ns: task.core_wait_ns().unwrap_or(0),
        ..OtherThread::default()
    };
    _ = BEFORE.set(tasks::all().into_iter().map(Task::with_id).map(note).collect());
}

/// `cpu_ns` is that of all such threads.
pub(super) fn list(threads: &ThreadList, cpu_ns: u64) -> Vec<OtherThread> {
    if cpu_ns < LEAST_NS {
        return Vec::new();
    }
    let has_states = |id: &i32| threads.live().iter().any(|thread| thread.task().id() == *id);
    let describe = |id: i32| {
        let task = Task::with_id(id);
        let before = BEFORE.get().and_then(|all| all.iter().find(|it| it.id == id as u32));
        let before = before.cloned().unwrap_or_default();
        let cpu_ns = task.cpu_ns()?.saturating_sub(before.cpu_ns);
        (cpu_ns >= LEAST_NS && !tasks::is_ours(id)).then(|| OtherThread {
            id: id as u32,
            cpu_ns,
            core_wait_ns: task.core_wait_ns().unwrap_or(0).saturating_sub(before.core_wait_ns),
            cores: task.cores().into_iter().collect(),
        })
    };
    tasks::all().into_iter().filter(|id| !has_states(id)).filter_map(describe).collect()
}

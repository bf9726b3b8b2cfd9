//! All that the runtime knows of its companion crates, `timed-state-mpi` and `timed-state-bench`. A
//! program that links neither must know this too, so they cannot register it themselves.

use timed_state_profile::{MPI_GROUP, StateInfo};

/// The variables that they read themselves, without the prefix.
pub(super) const VARIABLES: [&str; 3] = ["BASELINE", "SAVE_BASELINE", "BENCH_TIME"];

/// What a report says if it covers one rank of several.
pub(crate) fn one_rank_remark(rank: u32) -> String {
    format!(
        "This report covers rank {rank} only. For all ranks, let timed-state-mpi gather them at MPI_Finalize, or set TIMED_STATE_DIR and run `timed-state report` on that folder."
    )
}

/// Whether `state` is a call of a wrapped library. The verdict on a job rests on those calls and their bytes.
pub(crate) fn is_wrapped_call(state: &StateInfo) -> bool {
    state.group == MPI_GROUP
}

/// The preloaded library has a runtime of its own, which knows nothing of this one's `states`.
pub(crate) fn preload_complaint(states: &[StateInfo]) -> Option<String> {
    let preloaded = std::env::var("LD_PRELOAD").ok()?.contains("libtimed_state_mpi");
    (preloaded && !states.iter().any(is_wrapped_call)).then(|| {
        "the preloaded library and the program make separate profiles; for one, add `use timed_state_mpi as _;` to the program".to_owned()
    })
}

//! All that the runtime knows of its companion crates, `timed-state-mpi` and `timed-state-bench`. A
//! program that links neither must know this too, so they cannot register it themselves.

/// The variables that they read themselves, without the prefix.
pub(super) const VARIABLES: [&str; 3] = ["BASELINE", "SAVE_BASELINE", "BENCH_TIME"];

/// What a report says if it covers one rank of several.
pub(crate) fn one_rank_remark(rank: u32) -> String {
    format!(
        "This report covers rank {rank} only. For all ranks, let timed-state-mpi merge them, or set TIMED_STATE_DIR and run `timed-state report` on that folder."
    )
}

//! Jobs in which rank 1 ends badly.

use timed_state_mpi_suite::Ended;
use timed_state_profile::{Ending, MetricId, Summary};

use crate::rust;

/// Rank 1's file has its work, and says that it gave up.
fn check_rank_1(job: &Ended) {
    let profiles = job.profiles();
    let profile = profiles.iter().find(|profile| profile.process.rank == 1).unwrap();
    assert_eq!(profile.ending, Ending::Aborted);
    let sent = Summary::of(profile)
        .by_state()
        .into_iter()
        .map(|s| s.stats.counters.narrow(MetricId::BYTES_SENT));
    assert_eq!(sent.sum::<u64>(), 4);
}

#[test]
fn a_rank_that_panics_does_not_hang_the_gather() {
    let job = rust(3, "panic").run();
    assert_ne!(job.code, Some(0));
    assert!(job.stderr.contains("rank 1 gives up"));
    check_rank_1(&job);
    let report = job.report();
    assert_eq!(report.0["complete"], false);
    assert_eq!(report.0["unfinished_ranks"].to_string(), "[1]");
    assert_eq!(report.get("MPI_Allreduce", "calls"), 3);
}

#[test]
fn a_rank_that_exits_early_leaves_its_file() {
    let job = rust(3, "exit").run();
    assert_ne!(job.code, Some(0));
    check_rank_1(&job);
}

#[test]
fn abort_saves_first() {
    let job = rust(3, "abort").run();
    assert_ne!(job.code, Some(0));
    check_rank_1(&job);
}

//! The bytes of point-to-point calls, and the matrix.

use timed_state_mpi_suite::{Ended, Mpi, preload_library};

use crate::{c, shared};

fn run(ranks: u32, scenario: &str) -> Ended {
    c(ranks, "messages.c", scenario).run().ok()
}

#[test]
fn a_derived_type_counts_its_data_and_not_its_gaps() {
    let job = run(2, "derived");
    assert_eq!(job.bytes("MPI_Send"), [(48, 0), (0, 0)]);
    assert_eq!(job.bytes("MPI_Ssend"), [(20, 0), (0, 0)]);
    // The second message fills only part of one element.
    assert_eq!(job.bytes("MPI_Recv"), [(0, 0), (0, 68)]);
    assert_eq!(job.matrix(), [(0, 1, 2, 68)]);
}

#[test]
fn wildcards_count_what_arrived_with_or_without_a_status() {
    let job = run(4, "wildcards");
    assert_eq!(job.matrix(), [(1, 0, 1, 4), (2, 0, 1, 8), (3, 0, 1, 12)]);
    let keys = ["bytes_received", "messages", "message_min_bytes", "message_p50_bytes"];
    assert_eq!(keys.map(|key| job.report().get("MPI_Recv", key)), [24, 3, 4, 8]);
    assert_eq!(job.report().get("MPI_Recv", "message_max_bytes"), 12);
}

#[test]
fn proc_null_is_no_message() {
    let job = run(2, "nobody");
    let report = job.report();
    for name in ["MPI_Send", "MPI_Recv", "MPI_Mrecv", "MPI_Isend", "MPI_Startall", "MPI_Waitall"] {
        assert_eq!(report.get(name, "calls"), 2, "{name}");
        assert!(report.state(name).get("messages").is_none(), "{}", report.state(name));
    }
    assert_eq!(job.bytes("MPI_Sendrecv"), [(12, 0), (0, 12)]);
    assert_eq!(job.bytes("MPI_Sendrecv_replace"), [(0, 20), (20, 0)]);
    assert_eq!(job.matrix(), [(0, 1, 1, 12), (1, 0, 1, 20)]);
}

#[test]
fn a_receive_counts_in_whichever_call_completes_it() {
    let job = run(2, "completions");
    let ways = ["Wait", "Test", "Waitany", "Testany", "Waitall", "Testall", "Waitsome", "Testsome"];
    for (way, name) in (1..).zip(ways.map(|name| format!("MPI_{name}"))) {
        assert_eq!(job.bytes(&name), [(0, 0), (0, 2 * 44 * way)], "{name}");
        assert_eq!(job.report().get(&name, "messages"), 4, "{name}");
    }
    assert_eq!(job.bytes("MPI_Isend"), [(288, 0), (0, 0)]);
    assert_eq!(job.bytes("MPI_Irecv"), [(0, 0); 2]);
    assert_eq!(job.matrix(), [(0, 1, 32, 288 + 2880)]);
}

#[test]
fn a_persistent_request_counts_at_each_start() {
    let job = run(2, "persistent");
    assert_eq!(job.bytes("MPI_Send_init"), [(0, 0); 2]);
    assert_eq!(job.bytes("MPI_Start"), [(72, 0), (0, 0)]);
    assert_eq!(job.bytes("MPI_Wait"), [(0, 0), (0, 72)]);
    assert_eq!(job.report().get("MPI_Wait", "messages"), 3);
    assert_eq!(job.bytes("MPI_Startall"), [(372, 0), (0, 0)]);
    assert_eq!(job.bytes("MPI_Waitall"), [(0, 0), (0, 372)]);
    assert_eq!(job.matrix(), [(0, 1, 9, 444)]);
}

#[test]
fn a_cancelled_receive_is_no_message() {
    let job = run(2, "cancelled_receive");
    assert_eq!(job.bytes("MPI_Wait"), [(0, 12); 2]);
    assert_eq!(["calls", "messages"].map(|key| job.report().get("MPI_Wait", key)), [6, 2]);
}

#[test]
fn a_send_counts_unless_mpi_cancelled_it() {
    let check = |job: Ended| {
        let cancelled = job.stdout.contains("cancelled: 1");
        let (messages, bytes) = if cancelled { (0, 0) } else { (1, 40) };
        assert_eq!(job.bytes("MPI_Isend"), [(bytes, 0), (0, 0)]);
        assert_eq!(job.matrix(), [(0, 1, messages + 1, bytes + 4)]);
        cancelled
    };
    check(run(2, "cancelled_send"));
    let both = format!("{}:{}", preload_library().display(), shared("cancelling.c"));
    assert!(check(c(2, "messages.c", "cancelled_send").env("LD_PRELOAD", both).run().ok()));
}

#[test]
fn a_matched_probe_leaves_the_bytes_to_its_receive() {
    let job = run(2, "matched");
    assert_eq!(job.bytes("MPI_Probe"), [(0, 0); 2]);
    assert_eq!(job.bytes("MPI_Mprobe"), [(0, 0); 2]);
    assert_eq!(job.bytes("MPI_Mrecv"), [(0, 0), (0, 12)]);
    assert_eq!(job.bytes("MPI_Wait"), [(0, 0), (0, 28)]);
}

#[test]
fn a_failed_call_keeps_its_error_and_moves_nothing() {
    let job = run(2, "failing");
    assert_eq!(job.report().get("MPI_Send", "calls"), 4);
    assert_eq!(job.bytes("MPI_Send"), [(0, 0); 2]);
    assert_eq!(job.matrix(), []);
}

#[test]
fn the_matrix_is_in_world_ranks_on_split_communicators() {
    let expected = [(0, 1, 1, 4), (2, 0, 1, 12), (2, 3, 1, 12), (3, 1, 1, 16)];
    assert_eq!(run(4, "split").matrix(), expected);
}

#[test]
fn an_intercommunicator_addresses_the_other_group() {
    let job = run(4, "inter");
    assert_eq!(job.matrix(), [(0, 1, 1, 12), (0, 2, 1, 8), (0, 3, 1, 4), (1, 0, 1, 40)]);
    assert_eq!(job.bytes("MPI_Bcast"), [(0, 20), (0, 0), (20, 0), (0, 0)]);
    assert_eq!(job.bytes("MPI_Gather"), [(0, 24), (8, 0), (8, 0), (8, 0)]);
    assert_eq!(job.bytes("MPI_Allgather"), [(4, 12), (4, 4), (4, 4), (4, 4)]);
}

#[test]
fn pcontrol_pauses_and_resumes() {
    let job = run(2, "paused");
    assert_eq!(job.report().get("MPI_Sendrecv", "calls"), 4);
    assert_eq!(job.matrix(), [(0, 1, 2, 20), (1, 0, 2, 20)]);
}

#[test]
fn the_calls_of_mpi_4_count_where_they_exist() {
    let job = run(2, "version_4");
    let has_them = !job.stdout.contains("MPI 3");
    assert!(has_them || Mpi::own() == Mpi::OpenMpi);
    assert_eq!(job.stderr.contains("MPI_Sendrecv_c"), has_them);
    if has_them {
        assert_eq!(job.bytes("MPI_Sendrecv_c"), [(12, 12); 2]);
        assert_eq!(job.bytes("MPI_Allgatherv_c"), [(4, 12), (8, 12)]);
        assert_eq!(job.bytes("MPI_Isendrecv"), [(20, 0); 2]);
        assert_eq!(job.bytes("MPI_Wait"), [(0, 20); 2]);
        assert_eq!(job.bytes("MPI_Waitall"), [(0, 8); 2]);
        assert_eq!(job.matrix(), [(0, 1, 4, 44), (1, 0, 4, 44)]);

        let job = run(2, "partitioned");
        assert_eq!(job.bytes("MPI_Start"), [(96, 0), (0, 0)]);
        assert_eq!(job.bytes("MPI_Wait"), [(0, 0), (0, 96)]);
        assert_eq!(job.matrix(), [(0, 1, 2, 96)]);

        let job = run(2, "persistent_collectives");
        assert_eq!(job.bytes("MPI_Bcast_init"), [(0, 0); 2]);
        assert_eq!(job.bytes("MPI_Start"), [(48, 108), (108, 48)]);
    }
}

#[test]
fn paused_time_is_no_part_of_the_parallel_run() {
    for profile in c(2, "messages.c", "long_pause").run().ok().profiles() {
        let set_up_ns = profile
            .sum(|state| {
                timed_state_profile::MpiKind::of(state) == Some(timed_state_profile::MpiKind::SetUp)
            })
            .total_ns;
        assert!(profile.parallel_ns > 0);
        assert!(profile.wall_ns - profile.parallel_ns > set_up_ns + 190_000_000);
    }
}

//! `timed-state waits`, on synthetic runs whose every wait is known.

use serde_json::{Value, json};
use timed_state_profile::Ending;
use timed_state_profile::trace::{Envelope, Mark, Operation};
use timed_state_tests::synthetic::{Rank, Skew, WORLD, allreduce, job, meet, ring};

use crate::{Folder, MS};

pub fn waits(folder: &Folder) -> Value {
    serde_json::from_str(&folder.cli("waits --format json").ok().stdout).unwrap()
}

fn finish(ranks: impl IntoIterator<Item = Rank>) {
    ranks.into_iter().for_each(|rank| rank.end(Ending::Finished));
}

/// To the nearest millisecond.
fn ms(ns: &Value) -> u64 {
    (ns.as_u64().unwrap() + MS / 2) / MS
}

/// Each cause's state, rank and milliseconds.
fn causes(report: &Value) -> Value {
    let causes = report["causes"].as_array().unwrap().iter();
    let by_rank = causes.flat_map(|cause| {
        cause["ranks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|rank| json!([cause["state"], rank["rank"], ms(&rank["wait_ns"])]))
    });
    let mut list: Vec<_> = by_rank.filter(|cause| cause[2] != 0).collect();
    list.sort_by_key(Value::to_string);
    list.into()
}

fn taking_turns(skew: Skew) -> Folder {
    let folder = Folder::new();
    let mut ranks =
        [Rank::new(folder.0.path(), 0, 2, Skew::default()), Rank::new(folder.0.path(), 1, 2, skew)];
    ranks.iter_mut().for_each(|rank| rank.enter("solve"));
    for step in 0..20 {
        ranks[step % 2].work("compute", 10 * MS);
        ranks[1 - step % 2].work("compute", 30 * MS);
        allreduce(&mut ranks);
    }
    ranks.iter_mut().for_each(Rank::exit);
    finish(ranks);
    folder
}

#[test]
fn ranks_that_take_turns_wait_a_third_of_the_run_because_of_compute() {
    for skew in [Skew::default(), Skew { offset_ns: 86_400_000 * MS, drift: 0.02, error_ns: 0 }] {
        let folder = taking_turns(skew);
        let report = waits(&folder);
        assert_eq!((ms(&report["wait_ns"]), ms(&report["run_ns"])), (400, 1200));
        assert_eq!(causes(&report), json!([["compute", 0, 200], ["compute", 1, 200]]));
        assert_eq!(report["waits"][0]["path"], json!(["solve", "MPI_Allreduce"]));
        let text = folder.cli("waits").ok().stdout.replace('\n', " ");
        assert!(
            text.contains("33.3% of the run is waiting")
                && text.contains("caused by compute on ranks 0-1"),
            "{text}"
        );
        assert!(
            folder.cli("report --format html").ok().stdout.contains("33.3% of the run is waiting")
        );
    }
}

#[test]
fn a_rank_with_a_thousandth_of_the_waiting_is_named_neither_as_waiting_nor_as_the_cause() {
    let folder = Folder::new();
    let mut ranks = [0, 1].map(|rank| Rank::new(folder.0.path(), rank, 2, Skew::default()));
    for (late, ms) in [(0, 999), (1, 1)] {
        ranks[late].work("compute", ms * MS);
        allreduce(&mut ranks);
    }
    finish(ranks);
    let text = folder.cli("waits").ok().stdout;
    let site = text.lines().find(|line| line.starts_with("MPI_Allreduce")).unwrap();
    assert!(site.ends_with(" rank 1"), "{text}");
    assert!(
        text.replace('\n', " ").contains("99.9% of it is caused by compute on rank 0."),
        "{text}"
    );
}

#[test]
fn a_small_error_in_the_clocks_does_not_lose_a_long_wait_at_a_collective() {
    for error_ns in [-20_000, 20_000] {
        assert_eq!(
            causes(&waits(&taking_turns(Skew { error_ns, ..Skew::default() }))),
            json!([["compute", 0, 200], ["compute", 1, 200]])
        );
    }
}

#[test]
fn the_cause_is_what_took_longer_and_not_what_ran_meanwhile() {
    let folder = Folder::new();
    let mut ranks = job(folder.0.path(), 2);
    for (rank, compute) in ranks.iter_mut().zip([30, 10]) {
        rank.work("compute", compute * MS);
        rank.work("log", 25 * MS);
    }
    let sent = ranks[0].send(1, 0);
    ranks[1].receive(0, 0, sent, None);
    finish(ranks);
    let report = waits(&folder);
    assert_eq!((causes(&report), ms(&report["late_sender_ns"])), (json!([["compute", 0, 20]]), 20));
}

#[test]
fn blame_passes_along_a_chain_to_where_it_began() {
    let folder = Folder::new();
    let mut ranks = job(folder.0.path(), 4);
    ranks[0].work("read_mesh", 50 * MS);
    for at in 0..3 {
        let sent = ranks[at].send(at as u32 + 1, 0);
        ranks[at + 1].receive(at as u32, 0, sent, None);
    }
    finish(ranks);
    assert_eq!(causes(&waits(&folder)), json!([["read_mesh", 0, 150]]));
}

#[test]
fn a_receive_that_the_clocks_put_before_its_send_still_matches_it() {
    let folder = Folder::new();
    let mut ranks = [
        Rank::new(folder.0.path(), 0, 2, Skew::default()),
        Rank::new(folder.0.path(), 1, 2, Skew { error_ns: -50_000, ..Skew::default() }),
    ];
    for (from, to) in [(0, 1), (1, 0)].repeat(500) {
        let sent = ranks[from].send(to as u32, 3);
        ranks[to].receive(from as u32, 3, sent, None);
    }
    finish(ranks);
    let report = waits(&folder);
    assert_eq!((&report["remarks"], &report["complete"]), (&json!([]), &json!(true)));
}

#[test]
fn calls_that_may_hide_waiting_are_listed() {
    let folder = Folder::new();
    let mut ranks = job(folder.0.path(), 2);
    ranks[0].work("compute", 50 * MS);
    ranks[1].work("MPI_Comm_split", 30 * MS);
    allreduce(&mut ranks);
    ranks[1].enter("MPI_Barrier");
    ranks[1].now += 70 * MS;
    ranks.into_iter().for_each(|rank| rank.end(Ending::Running));
    let report = waits(&folder);
    let listed = report["unexamined"].as_array().unwrap().iter();
    let listed: Value = listed.map(|call| json!([call["state"], ms(&call["time_ns"])])).collect();
    assert_eq!(listed, json!([["MPI_Barrier", 70], ["MPI_Comm_split", 30]]));
    let verdict = report["verdict"].as_str().unwrap();
    assert!(verdict.contains("cannot explain, most of all in MPI_Barrier. At least"), "{verdict}");
}

#[test]
fn a_send_waits_for_its_receiver_only_if_it_lasts_until_the_receive() {
    for (send_ms, expected) in [(40, json!([["compute", 1, 40]])), (2, json!([]))] {
        let folder = Folder::new();
        let mut ranks = job(folder.0.path(), 2);
        let sent = ranks[0].send_for(1, 0, send_ms * MS + 100);
        ranks[1].work("compute", 40 * MS);
        ranks[1].receive(0, 0, sent, None);
        finish(ranks);
        let report = waits(&folder);
        assert_eq!((causes(&report), &report["late_receiver_ns"]), (expected, &report["wait_ns"]));
    }
}

#[test]
fn polling_is_waiting_unless_there_is_work_between_the_polls() {
    for (gap_ns, expected) in [(1000, json!([["compute", 0, 30]])), (100_000, json!([]))] {
        let folder = Folder::new();
        let mut ranks = job(folder.0.path(), 2);
        ranks[0].work("compute", 30 * MS);
        let sent = ranks[0].send(1, 0);
        let poller = &mut ranks[1];
        while poller.now < sent {
            poller.work("MPI_Test", 500);
            // Now and then, something interrupts the loop.
            poller.now += gap_ns + if poller.now % MS > MS - 1500 { 50_000 } else { 0 };
        }
        poller.enter("MPI_Test");
        poller.now += 200;
        let envelope = Envelope { peer: 0, comm: WORLD, tag: 0 };
        poller.mark(Mark::Receive { envelope, bytes: 8, request: None, order: 0 });
        poller.exit();
        finish(ranks);
        assert_eq!(causes(&waits(&folder)), expected);
    }
}

#[test]
fn making_a_communicator_waits_for_the_last_rank() {
    let folder = Folder::new();
    let mut ranks = job(folder.0.path(), 3);
    ranks[2].work("partition", 20 * MS);
    meet(&mut ranks, "MPI_Comm_split", Operation::NewCommunicator);
    finish(ranks);
    assert_eq!(causes(&waits(&folder)), json!([["partition", 2, 40]]));
}

#[test]
fn a_neighbourhood_collective_waits_for_neighbours_only() {
    let folder = Folder::new();
    let mut ranks = job(folder.0.path(), 4);
    // Ranks 0 and 1 are neighbours, and so are 2 and 3. The call of rank 0 lasts beyond rank 3's arrival.
    for (at, (rank, compute)) in (0..).zip(ranks.iter_mut().zip([0, 10, 30, 30])) {
        rank.work("compute", compute * MS);
        rank.collective("MPI_Neighbor_alltoall", Operation::Neighbours, &[at ^ 1], 35 * MS);
    }
    finish(ranks);
    assert_eq!(causes(&waits(&folder)), json!([["compute", 1, 10]]));
}

#[test]
fn a_damaged_trace_is_named_and_used_up_to_the_damage() {
    let folder = Folder::new();
    ring(folder.0.path(), 3, 5000, Ending::Finished);
    let (file, whole_run) = (folder.traces().remove(1), waits(&folder)["run_ns"].as_u64());
    let whole = std::fs::read(&file).unwrap();
    let flipped = [&whole[..100_000], &[!whole[100_000]], &whole[100_001..]].concat();
    let newer = [&whole[..8], &[7], &whole[9..]].concat();
    for (bytes, cause) in [
        (&whole[..100_000], "is cut short"),
        (&flipped, "checksum"),
        (&newer, "version 7"),
        (b"GIF89a...", "is not a timed-state trace"),
    ] {
        std::fs::write(&file, bytes).unwrap();
        let report = waits(&folder);
        assert!(
            report["remarks"][0]
                .as_str()
                .is_some_and(|remark| remark.contains("rank 1") && remark.contains(cause)),
            "{report}"
        );
        assert!(
            report["complete"] == false
                && report["run_ns"].as_u64() < whole_run
                && report["wait_ns"].as_u64() > Some(0)
        );
    }
    std::fs::remove_file(file).unwrap();
    assert_eq!(waits(&folder)["remarks"][0], "Incomplete: no trace of rank 1.");
}

#[test]
fn a_wait_below_indirect_recursion_has_the_path_that_a_profile_gives_it() {
    let folder = Folder::new();
    let mut ranks = [0, 1].map(|rank| Rank::new(folder.0.path(), rank, 2, Skew::default()));
    let calls = ["a", "b", "c", "a", "c"];
    calls.iter().for_each(|state| ranks[0].enter(state));
    ranks[1].work("compute", 10 * MS);
    allreduce(&mut ranks);
    calls.iter().for_each(|_| ranks[0].exit());
    finish(ranks);
    assert_eq!(waits(&folder)["waits"][0]["path"], json!(["a", "b", "c", "MPI_Allreduce"]));
}

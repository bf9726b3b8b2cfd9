use std::fs;

use serde_json::{Value, json};
use timed_state_profile::Ending;
use timed_state_profile::trace::{Collective, Mark};
use timed_state_tests::{Ran, command, python, synthetic};

use crate::runs::{WINDOW, described, mixed, threads};
use crate::{Picture, Run};

const CHUNK: u64 = 256 << 10;

/// What both readers accept and the second found.
fn check(run: &Run) -> Value {
    let anchor = run.output().join("traces.otf2");
    assert_eq!(Ran::of(command("otf2-print").args(["-Werror", "-A"]).arg(&anchor)).ok().stderr, "");
    serde_json::from_str(&python("read_otf2.py", &[anchor.to_str().unwrap()])).unwrap()
}

/// What the readers found, and what the export said.
fn read(run: &Run, options: &str) -> (Value, String) {
    let said = run.export("otf2", options).ok().stderr;
    (check(run), said)
}

fn size(run: &Run, part: &str) -> u64 {
    fs::metadata(run.output().join(part)).unwrap().len()
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn every_kind_of_step_reads_back_across_chunks() {
    let steps = 2500;
    let (run, picture) = mixed(steps, Ending::Finished);
    let (found, said) = read(&run, "");
    assert!(size(&run, "traces/0.evt") > 2 * CHUNK);
    Picture::of(&found).assert_is(&picture);
    let kinds = &found["kinds"];
    for kind in ["MpiIsend", "MpiIsendComplete", "MpiIrecv", "MpiRequestCancelled"] {
        assert_eq!(kinds[kind], steps, "{kind}");
    }
    assert_eq!(kinds["MpiCollectiveEnd"], 2 * steps);
    assert_eq!(kinds["NonBlockingCollectiveComplete"], 4 * steps);
    assert_eq!(found["open_requests"], 0);
    assert_eq!(found["collectives"].as_array().unwrap().len() as u64, 2 * steps);
    assert_eq!(found["hosts"]["rank 3"], "node1");
    assert!(said.contains("2,500 probes") && said.contains("1 intercommunicator"), "{said}");
    assert!(!said.contains("Left out"), "{said}");
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn blocking_messages_and_collectives_lose_nothing() {
    let run = Run::new();
    synthetic::ring(&run.folder(), 3, 4, Ending::Finished);
    let (found, said) = read(&run, "");
    assert_eq!((&*said, Picture::of(&found).messages.len()), ("", 12));
    assert_eq!(found["collectives"], json!(vec![json!([[0, 1, 2], "ALLREDUCE", null, 8]); 4]));
    let state = &found["states"]["MPI_Allreduce"];
    assert_eq!([&state["role"], &state["paradigm"]], ["COLL_ALL2ALL", "MPI"]);
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn definitions_read_back_across_chunks() {
    let mut states: Vec<_> = (0..9000).map(|n| described("io", &format!("save {n}"))).collect();
    states[0].description = "x".repeat(CHUNK as usize);
    let (run, picture) = threads(2, states, 1);
    let (found, _) = read(&run, "");
    assert!(size(&run, "traces.def") > 2 * CHUNK);
    Picture::of(&found).assert_is(&picture);
    let description = format!("{} [#0114ff]", described("", "").description);
    assert_eq!(
        found["states"]["save 8999"],
        json!({"group": "io", "role": "FILE_IO", "paradigm": "USER", "description": description, "source": "src/io.rs:300-310"})
    );
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn there_may_be_more_threads_than_open_files() {
    let (run, picture) = threads(300, vec![described("io", "save")], 3);
    run.export_within("ulimit -n 32", "otf2").ok();
    Picture::of(&check(&run)).assert_is(&picture);
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn calls_that_a_kill_ended_are_marked() {
    let (run, picture) = mixed(2, Ending::Running);
    Picture::of(&read(&run, "").0).assert_is(&picture);
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn a_window_shifts_no_message_and_no_collective() {
    let (run, picture) = mixed(6, Ending::Finished);
    let (found, said) = read(&run, WINDOW.0);
    Picture::of(&found).assert_is(&picture.between(WINDOW.1, WINDOW.2));
    let all = |bytes| json!([[0, 1, 2, 3], "ALLREDUCE", null, bytes]);
    let split = |bytes| json!([[3, 1], "BCAST", 3, bytes]);
    assert_eq!(found["collectives"], json!([all(2), all(3), all(4), split(3), split(4)]));
    assert_eq!(found["open_requests"], 0);
    assert!(said.contains("Left out 1 message ") && said.contains("1 collective record"), "{said}");
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn communicators_shrink_to_the_chosen_ranks() {
    let (run, picture) = mixed(1, Ending::Finished);
    let (found, said) = read(&run, "--ranks 1,3");
    Picture::of(&found).assert_is(&picture.of_ranks(&[1, 3]));
    assert_eq!(found["hosts"], json!({"rank 1": "node0", "rank 3": "node1"}));
    let wanted = json!([[[1, 3], "ALLREDUCE", null, 1], [[3, 1], "BCAST", 3, 1]]);
    assert_eq!(found["collectives"], wanted);
    assert!(said.contains("Left out 1 message "), "{said}");
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn a_window_after_the_end_gives_a_readable_archive() {
    let (found, said) = read(&mixed(1, Ending::Finished).0, "--from 1s");
    assert_eq!(Picture::of(&found), Picture::default());
    assert!(said.contains("The timeline is empty"), "{said}");
}

#[test]
#[ignore = "needs otf2-print, and Python with otf2"]
fn a_flush_inside_a_collective_leaves_it_blocking() {
    let run = Run::new();
    let mut rank = synthetic::job(&run.folder(), 1).remove(0);
    let barrier = Collective { comm: synthetic::WORLD, ..Collective::default() };
    rank.enter("MPI_Barrier");
    rank.mark(Mark::Join(barrier));
    rank.work("flush", 50);
    rank.mark(Mark::Complete(barrier));
    rank.exit();
    rank.end(Ending::Finished);
    let wanted = json!({"Enter": 2, "Leave": 2, "MpiCollectiveBegin": 1, "MpiCollectiveEnd": 1});
    assert_eq!(read(&run, "").0["kinds"], wanted);
}

use serde_json::{Value, json};
use timed_state_profile::Ending;
use timed_state_tests::{python, synthetic};

use crate::runs::{WINDOW, described, mixed, threads};
use crate::{Picture, Run};

/// What the reader found, and what the export said.
fn read(run: &Run, options: &str) -> (Value, String) {
    let said = run.export("perfetto", options).ok().stderr;
    let found = python("read_perfetto.py", &[run.output().to_str().unwrap()]);
    (serde_json::from_str(&found).unwrap(), said)
}

#[test]
#[ignore = "needs Python with perfetto"]
fn calls_become_slices_and_messages_flows() {
    let (run, picture) = mixed(300, Ending::Finished);
    let (found, said) = read(&run, "");
    Picture::of(&found).assert_is(&picture);
    assert_eq!(said, "");
    let instants = found["instants"].as_array().unwrap();
    for wanted in [
        json!({"rank": 0, "name": "send", "peer": 2, "tag": 7, "communicator": 0, "bytes": 2, "request": 3}),
        json!({"rank": 0, "name": "probe", "peer": 3, "tag": 9, "communicator": 2}),
        json!({"rank": 1, "name": "cancelled", "request": 2}),
        json!({"rank": 1, "name": "collective joined", "communicator": 1, "number": 4, "root": 3, "sent": 5, "received": 5}),
    ] {
        assert!(instants.contains(&wanted), "{wanted}");
    }
}

#[test]
#[ignore = "needs Python with perfetto"]
fn threads_get_tracks_and_states_keep_their_descriptions() {
    let long = "größe ".repeat(40);
    let (run, picture) = threads(3, vec![described("io", &long), described("io", "send")], 2);
    let (found, _) = read(&run, "");
    Picture::of(&found).assert_is(&picture);
    assert_eq!(
        found["states"][&long],
        json!({"group": "io", "role": "file_io", "color": "#0114ff", "source": "src/io.rs:300"})
    );
}

#[test]
#[ignore = "needs Python with perfetto"]
fn calls_that_a_kill_ended_are_marked() {
    let (run, picture) = mixed(2, Ending::Running);
    Picture::of(&read(&run, "").0).assert_is(&picture);
}

#[test]
#[ignore = "needs Python with perfetto"]
fn a_window_and_a_choice_of_ranks_keep_the_flows_within_them() {
    let (run, picture) = mixed(6, Ending::Finished);
    let (found, said) = read(&run, &format!("{} --ranks 0,2-3", WINDOW.0));
    Picture::of(&found).assert_is(&picture.between(WINDOW.1, WINDOW.2).of_ranks(&[0, 2, 3]));
    assert!(said.contains("No arrow leads to 3 receives"), "{said}");
}

#[test]
#[ignore = "needs Python with perfetto"]
fn a_recursion_too_deep_for_the_viewer_goes_on_in_further_tracks() {
    let run = Run::new();
    let mut rank = synthetic::job(&run.folder(), 1).remove(0);
    for _ in 0..2 {
        for _ in 0..600 {
            rank.enter("descend");
            rank.work("leaf", 10);
        }
        (0..600).for_each(|_| rank.exit());
    }
    rank.end(Ending::Finished);
    let calls = Picture::of(&read(&run, "").0).calls;
    let descents = calls.iter().filter(|call| call.3 == "descend");
    let found: Vec<_> = descents.map(|call| (call.2, call.5 - call.4)).collect();
    let wanted = (0..600).flat_map(|depth| [(depth, u64::from(600 - depth) * 10); 2]);
    assert_eq!(found, wanted.collect::<Vec<_>>());
}

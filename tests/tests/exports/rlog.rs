use std::collections::{HashMap, HashSet};
use std::fs;

use timed_state_profile::Ending;
use timed_state_profile::trace::{Envelope, Mark};
use timed_state_tests::synthetic::{self, WORLD};

use crate::rlog_reader::Rlog;
use crate::runs::{WINDOW, described, mixed, threads};
use crate::{Picture, Run};

/// What the reader found, and what the export said.
fn read(run: &Run, options: &str) -> (Rlog, String) {
    let said = run.export("rlog", options).ok().stderr;
    (Rlog::parse(&fs::read(run.output()).unwrap()), said)
}

fn picture_of(rlog: &Rlog) -> Picture {
    let ns = |times: [f64; 2]| times.map(|seconds| (seconds * 1e9).round() as u64);
    let names: HashMap<_, _> = rlog.states.iter().map(|(id, _, name)| (id, name)).collect();
    let mut picture = Picture::default();
    for (&rank, levels) in &rlog.events {
        for (depth, events) in (0..).zip(levels) {
            picture.calls.extend(events.iter().map(|event| {
                let (name, [start, end]) = (names[&event.state].clone(), ns(event.times));
                (rank, "thread 0".into(), depth, name, start, end, false)
            }));
        }
    }
    for arrow in &rlog.arrows {
        assert!(!arrow.backward);
        let ([sent, received], bytes) = (ns(arrow.times), arrow.length.into());
        picture.messages.push((arrow.sender, arrow.receiver, arrow.tag, bytes, sent, received));
    }
    picture.sorted()
}

fn unmarked(mut picture: Picture) -> Picture {
    picture.calls.iter_mut().for_each(|call| call.6 = false);
    picture
}

/// With `RLOG_SAMPLE` naming a file that MPICH wrote, and `printrlog`'s output beside it in
/// `FILE.txt`, this checks the reader too.
#[test]
fn a_small_run_prints_as_in_printrlog() {
    let run = Run::new();
    let mut ranks = synthetic::job(&run.folder(), 2);
    let sent = ranks[0].send(1, 7);
    ranks[1].receive(0, 7, sent, None);
    ranks.into_iter().for_each(|rank| rank.end(Ending::Finished));
    let printed = read(&run, "").0.print().unwrap();
    for line in [
        "RLOG_STATE - id: 1499, 255 255 255 : Arrow\n",
        "RLOG_ARROW - 0 -> 1, RIGHT tag: 7, len: 8, start: 0, end: 0.0000002\n",
        "RLOG_EVENT - 0:0000, start: 0, end: 0.0000001, 0\n",
    ] {
        assert!(printed.contains(line), "{printed}");
    }

    if let Ok(sample) = std::env::var("RLOG_SAMPLE") {
        let words = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let printed = Rlog::parse(&fs::read(&sample).unwrap()).print().unwrap();
        assert_eq!(words(printed), words(fs::read_to_string(sample + ".txt").unwrap()));
    }
}

#[test]
fn calls_are_listed_by_depth_and_messages_become_arrows() {
    let (run, picture) = mixed(300, Ending::Finished);
    let (rlog, said) = read(&run, "");
    picture_of(&rlog).assert_is(&picture);
    assert_eq!(said, "");
}

#[test]
fn calls_that_a_kill_ended_are_kept_and_counted() {
    let (run, picture) = mixed(2, Ending::Running);
    let (rlog, said) = read(&run, "");
    picture_of(&rlog).assert_is(&unmarked(picture));
    assert!(said.contains("cannot mark the 4 calls"), "{said}");
}

#[test]
fn chosen_ranks_keep_their_numbers_in_a_window() {
    let (run, picture) = mixed(6, Ending::Finished);
    let (rlog, _) = read(&run, &format!("{} --ranks 1,3", WINDOW.0));
    picture_of(&rlog).assert_is(&unmarked(picture.between(WINDOW.1, WINDOW.2).of_ranks(&[1, 3])));
    assert_eq!(rlog.ranks, [1, 3]);
}

#[test]
fn further_threads_become_further_ranks() {
    let (run, _) = threads(3, vec![described("io", "save")], 2);
    let (rlog, said) = read(&run, "");
    assert_eq!(rlog.events.values().map(|levels| levels[0].len()).collect::<Vec<_>>(), [2, 2, 2]);
    assert!(said.contains("1 is `thread 1` of rank 0, 2 is `thread 2` of rank 0."), "{said}");
}

#[test]
fn states_skip_the_reserved_ids() {
    let (run, picture) =
        threads(1, (0..1600).map(|n| described("io", &n.to_string())).collect(), 1);
    let (rlog, _) = read(&run, "");
    picture_of(&rlog).assert_is(&picture);
    assert!(rlog.states.contains(&(1500, [255, 0, 0], "RLOG_DISK".into())));
    assert!(rlog.states.contains(&(1501, [1, 20, 255], "1499".into())));
}

#[test]
fn names_are_cut_between_characters_and_stay_distinct() {
    let (long, fits) = ("é".repeat(30), "x".repeat(39));
    let names = [("a", &*long), ("a", &format!("{long}!")), ("a", &fits), ("a", "io"), ("b", "io")];
    let (run, _) = threads(1, names.map(|(group, name)| described(group, name)).into(), 1);
    let (rlog, said) = read(&run, "");
    let names: HashSet<_> = rlog.states.iter().map(|state| &*state.2).collect();
    for name in [&"é".repeat(19), &format!("{}~1", "é".repeat(18)), &fits, "a/io", "b/io"] {
        assert!(names.contains(name), "{name} in {names:?}");
    }
    assert!(said.contains("Cut 2 names to RLOG's 39 bytes"), "{said}");
}

#[test]
fn a_length_beyond_31_bits_does_not_wrap() {
    let run = Run::new();
    let mut rank = synthetic::job(&run.folder(), 1).remove(0);
    let (envelope, bytes) = (Envelope { peer: 0, comm: WORLD, tag: 0 }, 5 << 30);
    rank.enter("MPI_Sendrecv");
    rank.mark(Mark::Send { envelope, bytes, request: None });
    rank.now += 100;
    rank.mark(Mark::Receive { envelope, bytes, request: None, order: 0 });
    rank.exit();
    rank.end(Ending::Finished);
    let (rlog, said) = read(&run, "");
    assert_eq!(rlog.arrows[0].length, i32::MAX as u32);
    assert!(said.contains("1 longer message"), "{said}");
}

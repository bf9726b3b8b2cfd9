//! Real jobs' traces, through the command and the viewers' own readers.

use serde_json::Value;
use timed_state_mpi_suite::{Ended, Job};
use timed_state_tests::{Ran, command, python};

use crate::{c, rust, shared};

fn traced(job: Job) -> Ended {
    job.env("TIMED_STATE_TRACE", "1").run().ok()
}

fn cli(job: &Ended, arguments: &[&str]) -> Ran {
    Ran::of(
        command(env!("CARGO_BIN_EXE_mpi-command"))
            .args(arguments)
            .arg(job.saved())
            .current_dir(job.folder()),
    )
    .ok()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Each rank waits 20 ms in ten of twenty steps. Left in, the drift alone would move that to one rank.
#[test]
fn ranks_that_take_turns_wait_for_compute_whatever_their_clocks_and_filters_say() {
    let skewed = rust(2, "turns").env("LD_PRELOAD", shared("skew.c"));
    let filtered = rust(2, "turns").env("TIMED_STATE_FILTER", "-group:MPI");
    for job in [rust(2, "turns"), skewed, filtered] {
        let report = parsed(&cli(&traced(job), &["waits", "--format", "json"]).stdout);
        let cause = &report["causes"][0];
        assert_eq!(
            (&cause["state"], &report["waits"][0]["path"][0]),
            (&"compute".into(), &"MPI_Allreduce".into()),
            "{report}"
        );
        assert!(
            [0, 1].iter().all(|&at| cause["ranks"][at]["wait_ns"].as_u64() > Some(100_000_000)),
            "{report}"
        );
    }
}

#[test]
fn wildcard_receives_match_in_the_order_of_posting_also_when_they_are_off() {
    for filter in ["", "-group:MPI"] {
        let job = traced(c(2, "messages.c", "overtaking").env("TIMED_STATE_FILTER", filter));
        let report = parsed(&cli(&job, &["waits", "--format", "json"]).stdout);
        let waits = report["waits"].as_array().unwrap();
        let wait = waits.iter().find(|wait| wait["path"][0] == "MPI_Wait");
        assert!(wait.is_some_and(|wait| wait["wait_ns"].as_u64() > Some(100_000_000)), "{report}");
    }
}

#[test]
fn every_message_finds_its_send_in_each_export() {
    let messages = [
        (2, "derived"),
        (4, "wildcards"),
        (2, "completions"),
        (2, "persistent"),
        (2, "cancelled_receive"),
        (2, "matched"),
        (2, "overtaking"),
        (2, "version_4"),
        (2, "persistent_collectives"),
        (4, "split"),
        (4, "inter"),
    ];
    let jobs = messages.map(|(ranks, name)| (name, c(ranks, "messages.c", name)));
    for (name, job) in jobs.into_iter().chain([
        ("collectives", c(3, "collectives.c", "apart")),
        ("rsmpi", rust(3, "ring")),
        ("muted", c(3, "collectives.c", "apart").env("TIMED_STATE_FILTER", "-group:MPI")),
    ]) {
        let job = traced(job);
        let sent: u64 = job
            .profiles()
            .iter()
            .flat_map(|profile| profile.peers.values())
            .map(|messages| messages.count)
            .sum();
        assert_eq!(
            parsed(&cli(&job, &["waits", "--format", "json"]).stdout)["remarks"].to_string(),
            "[]",
            "{name}"
        );
        for (format, output, file) in
            [("perfetto", "trace.pb", "trace.pb"), ("otf2", "otf2", "otf2/traces.otf2")]
        {
            cli(&job, &["export", "--format", format, "-o", output]);
            let read = parsed(&python(
                &format!("read_{format}.py"),
                &[job.folder().join(file).to_str().unwrap()],
            ));
            assert_eq!(
                read["messages"].as_array().unwrap().len() as u64,
                sent,
                "{name} in {format}"
            );
        }
        assert_eq!(
            Ran::of(
                command("otf2-print").arg("-Werror").arg(job.folder().join("otf2/traces.otf2"))
            )
            .ok()
            .stderr,
            "",
            "{name}"
        );
        cli(&job, &["export", "--format", "rlog", "-o", "trace.rlog"]);
    }
}

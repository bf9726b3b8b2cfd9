//! `timed-state scale`, on simulated jobs with a planted fault, and on real processes.

use serde_json::Value;
use timed_state_profile::Ending;
use timed_state_tests::Ran;
use timed_state_tests::simulated::{Job, MS, chance};

use crate::{Folder, cli};

const SIZES: [u32; 6] = [1, 4, 16, 64, 256, 1024];

/// Ten steps, whose `sweep` takes ten seconds each on one rank and scales ideally.
fn ideal(ranks: u32) -> Job {
    Job::new(ranks, 10).with("sweep", move |_, _| 10_240.0 * MS / f64::from(ranks))
}

/// Each job goes to a folder of its own in the one that is returned.
fn saved(jobs: impl IntoIterator<Item = Job>) -> Folder {
    let folder = Folder::new();
    for (launch, job) in (0..).zip(jobs) {
        job.changed(|job| job.launch = launch).save(&folder.0.path().join(format!("job-{launch}")));
    }
    folder
}

fn study(folder: &Folder, options: &str) -> Value {
    folder.cli(format!("scale --format json {options}").trim()).ok().report().0
}

fn column(list: &Value, key: &str) -> Vec<f64> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| (item[key].as_f64().unwrap() * 1e3).round() / 1e3)
        .collect()
}

#[track_caller]
fn assert_blames(study: &Value, state: &str, reason: &str) {
    assert_eq!(study["limited_by"], state, "{}", study["text"]);
    assert!(study["text"].as_str().unwrap().contains(reason), "{}", study["text"]);
}

#[track_caller]
fn refusal(folder: &Folder, options: &str) -> String {
    let ran = folder.cli(format!("scale {options}").trim());
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(2), ""));
    ran.stderr
}

#[test]
fn an_ideal_job_has_no_limit_however_long_mpi_takes_to_start() {
    let slow_start =
        |ranks| ideal(ranks).changed(|job| job.init_ns = f64::from(ranks) * 100.0 * MS);
    let study = study(&saved([16, 1, 256, 4].map(slow_start)), "");
    assert_eq!(column(&study["runs"], "ranks"), [1.0, 4.0, 16.0, 256.0]);
    assert_eq!(column(&study["runs"], "efficiency"), [1.0; 4]);
    assert_eq!(column(&study["runs"], "startup_ns"), [1e8, 4e8, 16e8, 256e8]);
    assert_eq!(study["runs"][3]["wall_ns"], 400_010_000);
    assert_eq!(
        (&study["limited_by"], &study["remarks"]),
        (&Value::Null, &Value::Array(Vec::new()))
    );
}

#[test]
fn a_serial_part_is_blamed_and_not_the_collective_in_which_the_others_wait() {
    let job =
        |ranks| ideal(ranks).with("write mesh", |rank, _| if rank == 0 { 30.0 * MS } else { 0.0 });
    let study = study(&saved(SIZES.map(job)), "");
    assert_blames(&study, "write mesh", "serial part: rank 0");
    // Amdahl's law.
    let speed_up =
        |ranks| (1e3 * 10_270.001 / (10_240.0 / f64::from(ranks) + 30.001)).round() / 1e3;
    assert_eq!(column(&study["runs"], "speedup"), SIZES.map(speed_up));
    assert_eq!(column(&study["runs"], "load_balance")[5], 0.251);
    assert_eq!(column(&study["runs"], "global_efficiency"), column(&study["runs"], "efficiency"));
    assert_eq!(column(&study["states"][0]["runs"], "speedup"), [1.0; 6]);
    assert_eq!(column(&study["states"], "share"), [1.0, 0.0, 0.0]);
}

#[test]
fn a_collective_that_grows_is_blamed_and_is_transfer() {
    let job =
        |ranks| ideal(ranks).changed(|job| job.transfer_ns = 1e3 + f64::from(ranks).log2() * MS);
    let study = study(&saved(SIZES.map(job)), "");
    assert_blames(&study, "MPI_Allreduce", "it takes 100 ms");
    assert_eq!(column(&study["runs"], "transfer_efficiency")[5], 0.5);
    assert_eq!(column(&study["runs"], "load_balance"), [1.0; 6]);
}

#[test]
fn an_imbalance_that_grows_is_blamed_with_its_rank() {
    let job = |ranks: u32| {
        let surplus =
            move |rank| if rank == ranks - 1 { f64::from(ranks).log2() / 5.0 } else { 0.0 };
        ideal(ranks)
            .with("force", move |rank, _| 10_240.0 * MS / f64::from(ranks) * (1.0 + surplus(rank)))
    };
    let study = study(&saved(SIZES.map(job)), "");
    assert_blames(&study, "force", "imbalanced: that is the time of rank 1023");
    assert_eq!(column(&study["runs"], "load_balance")[5], 0.5);
    assert_eq!(column(&study["runs"], "communication_efficiency"), [1.0; 6]);
}

#[test]
fn work_that_every_rank_repeats_lowers_the_computation_scaling() {
    let study =
        study(&saved([4, 64].map(|ranks| ideal(ranks).with("tables", |_, _| 160.0 * MS))), "");
    assert_blames(&study, "tables", "not divided");
    assert_eq!(column(&study["runs"], "computation_scaling"), [1.0, 0.531]);
    assert_eq!(column(&study["runs"], "speedup"), [1.0, 8.5]);
}

#[test]
fn where_ranks_are_late_in_turn_the_state_that_varies_is_blamed() {
    let job = |ranks| {
        let chemistry = |rank, step| if chance(0, rank, step) < 0.02 { 50.0 * MS } else { MS };
        Job::new(ranks, 100).with("sweep", |_, _| 10.0 * MS).with("chemistry", chemistry)
    };
    assert_blames(&study(&saved([1, 128].map(job)), "--weak"), "chemistry", "whichever is late");
}

#[test]
fn weak_scaling_wants_the_time_to_stay_the_same() {
    let job = |ranks| {
        Job::new(ranks, 10)
            .with("sweep", |_, _| 90.0 * MS)
            .with("sort", move |_, _| f64::from(ranks) * 5.0 * MS)
    };
    let study = study(&saved([2, 22].map(job)), "--weak");
    assert_eq!(
        ["efficiency", "speedup"].map(|key| column(&study["runs"], key)),
        [[1.0, 0.5], [1.0, 5.5]]
    );
    assert_blames(&study, "sort", "grows faster");
}

#[test]
fn repeats_give_a_median_and_a_range_and_noise_blames_nothing() {
    let job = |(ranks, ms): (u32, f64)| Job::new(ranks, 1).with("sweep", move |_, _| ms * MS - 1e3);
    let folder = saved([(1, 100.0), (2, 90.0), (1, 120.0), (2, 60.0), (2, 50.0)].map(job));
    let study = study(&folder, "");
    let figures = ["repeats", "wall_ns", "wall_min_ns", "wall_max_ns", "speedup_max"];
    assert_eq!(
        figures.map(|key| column(&study["runs"], key)),
        [[2.0, 3.0], [110e6, 60e6], [100e6, 50e6], [120e6, 90e6], [1.1, 2.2]]
    );
    assert!(
        study["limited_by"].is_null() && study["text"].as_str().unwrap().contains("repeats differ")
    );

    let again = Ran::of(cli().args([
        "scale",
        folder.path(),
        &format!("{}/job-1/", folder.path()),
        "--format",
        "json",
    ]));
    assert_eq!(again.ok().report().0, study);
}

#[test]
fn a_range_of_steps_leaves_the_set_up_out_of_the_study() {
    let job =
        |ranks| ideal(ranks).with("read mesh", |_, step| if step == 0 { 9000.0 * MS } else { 0.0 });
    let folder = saved([1, 16].map(job));
    assert_eq!(study(&folder, "")["limited_by"], "read mesh");
    assert_eq!(column(&study(&folder, "--steps 1-")["runs"], "efficiency"), [1.0, 1.0]);
}

#[test]
fn a_key_of_the_metadata_can_be_the_size() {
    let job = |(ranks, nodes): (u32, &str)| {
        ideal(ranks).changed(|job| job.metadata = vec![("nodes", nodes.to_owned())])
    };
    let study = study(&saved([(40, " 10"), (8, "2.0")].map(job)), "--by nodes");
    assert_eq!(
        ["size", "ranks", "speedup"].map(|key| column(&study["runs"], key)),
        [[2.0, 10.0], [8.0, 40.0], [1.0, 5.0]]
    );

    let folder = saved([(4, "1"), (8, "two")].map(job));
    assert!(
        refusal(&folder, "--by nodes")
            .contains(r#"job-1, nodes is "two", which is no positive number"#)
    );
    assert!(refusal(&folder, "--by node").contains(r#"no metadata "node", only nodes"#));
    assert!(
        refusal(&saved([(4, "1"), (8, "1"), (8, "2")].map(job)), "--by nodes")
            .contains("differ in their ranks: 4 in")
    );
    assert!(
        refusal(&saved([(4, "1"), (4, "2")].map(job)), "")
            .contains("all 2 have 4 ranks. Try --by nodes")
    );
}

#[test]
fn runs_that_cannot_be_compared_get_the_reason() {
    assert!(refusal(&saved([ideal(2)]), "").contains("two sizes or more"));
    assert!(refusal(&Folder::new(), "").contains("holds no saved run"));

    let renamed = saved([ideal(1), ideal(2).changed(|job| job.program = "ocean.2")]);
    assert!(refusal(&renamed, "").contains("different programs: ocean in"));
    assert_eq!(column(&study(&renamed, "--force")["runs"], "speedup"), [1.0, 2.0]);

    let killed = || ideal(2).changed(|job| (job.ending, job.steps) = (Ending::Running, 3));
    assert!(refusal(&saved([ideal(1), killed()]), "").contains("unfinished ranks 0-1"));
    let spare = study(&saved([ideal(1), killed(), ideal(2)]), "");
    assert_eq!(column(&spare["runs"], "speedup"), [1.0, 2.0]);
    assert!(spare["remarks"][0].as_str().unwrap().contains("leaves out"));

    let longer = study(&saved([ideal(1), ideal(2).changed(|job| job.steps = 20)]), "");
    assert!(longer["remarks"][0].as_str().unwrap().contains("differ in their steps: 10 in"));

    let folder = Folder::new();
    folder.run_ranks(&["shares_work"]);
    folder.run_ranks(&["recursion", "recursion"]);
    assert!(refusal(&folder, "").contains("never entered, such as serial"));
}

#[test]
fn a_sleep_that_stays_the_same_on_more_ranks_is_the_limit_and_not_slower() {
    let folder = Folder::new();
    folder.run_ranks(&["phases"]);
    folder.run_ranks(&["phases"; 4]);
    let study = study(&folder, "");
    assert!(["nap", "late phase"].contains(&study["limited_by"].as_str().unwrap()), "{study}");
    assert!(
        study["runs"][1]["wall_ns"].as_u64() >= Some(400 * crate::MS)
            && study["runs"][1]["load_balance"].is_null()
    );
}

#[test]
fn threads_are_counted_and_those_that_wait_for_a_serial_part_are_not_blamed() {
    let folder = Folder::new();
    for threads in ["4", "1", "2"] {
        Ran::of(&mut folder.rank("shares_work", 0, 1, &[("$THREADS", threads)])).ok();
    }
    assert!(refusal(&folder, "").contains("Try --by threads"));
    for study in ["--by threads", "--by threads --steps 2-"].map(|options| study(&folder, options))
    {
        assert_eq!(column(&study["runs"], "threads"), [1.0, 2.0, 4.0]);
        assert_blames(&study, "serial", "one thread");
    }
}

#[test]
fn threads_that_are_started_in_each_step_have_the_time_of_each_step_s_busiest() {
    for more in [&[][..], &[("$ADOPT", "1")]] {
        let folder = Folder::new();
        for threads in ["1", "4"] {
            let metadata = format!("threads={threads}");
            let variables = [&[("$THREADS", threads), ("METADATA", &metadata)], more].concat();
            Ran::of(&mut folder.rank("forks_and_joins", 0, 1, &variables)).ok();
        }
        let study = study(&folder, "--by threads");
        assert_blames(&study, "nap", "its busiest thread");
        // It is an estimate of 400 ms. The mean thread has 115 ms.
        let ns = study["states"][0]["runs"][1]["self_ns"].as_u64().unwrap();
        assert!(ns >= 350 * crate::MS, "{ns}");
    }
}

#[test]
fn a_pause_gets_a_remark() {
    let folder = Folder::new();
    folder.run_ranks(&["pauses"]);
    folder.run_ranks(&["pauses"; 2]);
    assert!(study(&folder, "")["remarks"].to_string().contains("turned off for a while"));
}

#[test]
fn names_stay_text_in_every_format() {
    const NAME: &str = "=a,\"b\"</svg><script>\u{1b}[2J";
    let folder = saved([1, 64].map(|ranks| ideal(ranks).with(NAME, |_, _| 900.0 * MS)));
    assert_eq!(study(&folder, "")["limited_by"], NAME);
    let [text, csv, html] = ["text", "csv", "html"]
        .map(|format| folder.cli(&format!("scale --format {format}")).ok().stdout);
    assert!(!text.contains('\u{1b}') && text.lines().all(|line| line.chars().count() <= 100));
    assert!(!html.contains("<script") && html.matches("</svg>").count() == 4);
    let rows: Vec<_> =
        csv::Reader::from_reader(csv.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!((&rows[1][0], &rows[1][2], &rows[1][11]), ("(job)", "64", "10.5094"));
    assert_eq!((&rows[3][0], &rows[3][6]), ("'=a,\"b\"</svg><script>\\u{1b}[2J", "9000000000"));
}

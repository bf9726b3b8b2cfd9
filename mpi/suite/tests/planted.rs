//! Real jobs that are slow for a known reason, which the first finding has to name.
//!
//! A verdict is tested on a run in `saved/`, which always gives the same report, and then on a live one.
//! `SAVE_RUNS=1` replaces the saved runs with today's.
//!
//! With `--nocapture`, this also prints how far the estimate of waiting is from what a trace shows.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use timed_state_mpi_suite::{Ended, Job, Mpi};
use timed_state_profile::file::{EXTENSION, FileName, encode};
use timed_state_profile::{Location, MetricId, Profile};
use timed_state_tests::{Ran, command};

/// Two ranks need both cores of a small machine, so even a test's compiler would change another's findings.
fn machine() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::new(());
    MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn rust(name: &str) -> Job {
    Job::new(2, env!("CARGO_BIN_EXE_mpi-planted")).arg(name)
}

fn c(name: &str) -> Job {
    Job::new(2, Mpi::own().compile("planted.c", &[])).arg(name).preloaded()
}

fn ask(subcommand: &str, run: &Path) -> Value {
    let mut command = command(env!("CARGO_BIN_EXE_mpi-command"));
    Ran::of(command.arg(subcommand).arg(run).arg("--format=json")).ok().report().0
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// A first checkpoint looks up the names of the call sites. In a debug build that takes a rank's core for a tenth
/// of these short jobs.
fn undisturbed(job: Job) -> Ended {
    job.env("TIMED_STATE_CHECKPOINT", "off").run()
}

/// Whether a rank waited for a core for so long that a share could be off by the tests' tolerance.
fn was_descheduled(job: &Ended) -> bool {
    let waited = |rank: &Profile| rank.counters.narrow(MetricId::CORE_WAIT) > rank.wall_ns / 40;
    job.profiles().iter().any(waited)
}

/// Runs `job`, whose report has to be `expected`. Whatever else runs on the machine is a real cause of slowness,
/// so a job is repeated if its own profiles show that it was descheduled, and for no other reason.
#[track_caller]
fn check(job: impl Fn() -> Job, expected: impl Fn(&Ended, &Value) -> Result<(), String>) -> Ended {
    let (_machine, mut repeats) = (machine(), 0);
    loop {
        let ended = undisturbed(job());
        let report = ask("report", &ended.saved());
        let Err(failure) = expected(&ended, &report) else { return ended };
        assert!(was_descheduled(&ended) && repeats < 3, "{failure}\n{:#}", report["findings"]);
        eprintln!("the job was descheduled, and is repeated: {failure}");
        repeats += 1;
    }
}

fn saved(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("saved").join(name)
}

/// Keeps a job's profiles, without the names of this machine and its folders.
fn save(name: &str, job: &Ended) {
    let base = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    _ = fs::remove_dir_all(saved(name));
    fs::create_dir_all(saved(name)).unwrap();
    for mut rank in job.profiles() {
        (rank.process.host, rank.process.job) = ("node".to_owned(), name.to_owned());
        rank.process.command.iter_mut().for_each(|word| *word = base(word));
        let sites = rank.call_sites.as_slice().iter().map(|site| Location {
            file: base(&site.file).into(),
            binary: base(&site.binary).into(),
            ..site.clone()
        });
        rank.call_sites = sites.collect();
        fs::write(
            saved(name).join(format!("{}.{EXTENSION}", FileName::of(&rank.process))),
            encode(&rank),
        )
        .unwrap();
    }
}

/// Checks the report of the saved run `name`, and that of `job`.
#[track_caller]
fn check_verdict(
    name: &str,
    job: impl Fn() -> Job,
    expected: impl Fn(&Value) -> Result<(), String>,
) {
    let check_live = || check(&job, |_, report| expected(report));
    if std::env::var_os("SAVE_RUNS").is_some() {
        save(name, &check_live());
    }
    expected(&ask("report", &saved(name))).expect("the saved run has its verdict");
    check_live();
}

fn near(what: &str, share: f64, expected: f64) -> Result<(), String> {
    match (share - expected).abs() <= 0.05 {
        true => Ok(()),
        false => Err(format!("{what} is {share:.3}, and not {expected:.3}")),
    }
}

/// Whether the first finding has the fields of `expected`. Its share may be five points off.
fn begins_with(report: &Value, expected: &Value) -> Result<(), String> {
    let first = &report["findings"][0];
    expected.as_object().unwrap().iter().try_for_each(|(key, value)| match key.as_str() {
        "share" => near("the finding's share", number(&first[key]), number(value)),
        _ if first[key] == *value => Ok(()),
        _ => Err(format!("the finding's {key} is {}, and not {value}", first[key])),
    })
}

macro_rules! first_findings {
    ($($test:ident: $job:expr => $finding:tt,)*) => {$(
        #[test]
        fn $test() {
            check_verdict(stringify!($test), || $job, |report| begins_with(report, &json!($finding)));
        }
    )*};
}

first_findings! {
    a_state_that_is_longer_on_one_rank: rust("uneven")
        => {"kind": "load_imbalance", "state": "chemistry", "ranks": [1], "share": 0.267},
    a_state_that_only_one_rank_runs: rust("serial-part")
        => {"kind": "serial", "state": "partition", "ranks": [0], "share": 0.3},
    ranks_that_take_turns: rust("turns") => {"kind": "waiting", "state": "refine", "share": 0.267},
    ranks_that_work_one_after_the_other: rust("pipeline") => {"kind": "waiting", "state": "sweep", "share": 0.5},
    writing_in_a_state: rust("checkpoints") => {"kind": "file_io", "state": "write_restart"},
    a_timed_accessor: rust("accessor").env("TIMED_STATE_BUDGET", "off")
        => {"kind": "overhead", "state": "mass"},
    two_ranks_on_one_core: rust("one-core") => {"kind": "descheduled"},
    a_rank_that_aborts: rust("gives-up") => {"kind": "incomplete"},
    a_late_sender: c("late_sender") => {"kind": "load_imbalance", "ranks": [0], "share": 0.333},
    a_late_receiver: c("late_receiver") => {"kind": "load_imbalance", "ranks": [1], "share": 0.333},
    a_polling_loop: c("long_polling") => {"kind": "load_imbalance", "ranks": [0]},
    making_communicators: c("communicators") => {"kind": "load_imbalance", "ranks": [1], "share": 0.333},
    a_late_neighbour: c("neighbours") => {"kind": "load_imbalance", "ranks": [1], "share": 0.333},
    turns_in_no_state: c("small_halo") => {"kind": "waiting", "state": "(untimed)", "share": 0.333},
    many_small_messages: c("small_messages") => {"kind": "transfer", "state": "MPI_Allreduce"},
    large_messages: c("large_messages") => {"kind": "transfer", "state": "MPI_Sendrecv"},
    mpi_io: c("file_io") => {"kind": "file_io", "state": "MPI_File_write_at"},
}

/// The first finding of each job must have the fields and the words. Its stacks are sampled, as under `timed-state run`.
macro_rules! sampled_findings {
    ($($test:ident on $ranks:literal => $finding:tt, $words:literal;)*) => {$(
        #[test]
        fn $test() {
            let job = || {
                let program = Mpi::own().compile("crews.c", &["-O1", "-fopenmp"]);
                Job::new($ranks, program).arg(stringify!($test)).preloaded().env("TIMED_STATE_STACKS", "signal,250Hz")
            };
            check(job, |_, report| {
                begins_with(report, &json!($finding))?;
                report["findings"][0].to_string().contains($words).then_some(()).ok_or($words.to_owned())
            });
        }
    )*};
}

sampled_findings! {
    serial_between_regions on 1 => {"kind": "serial", "function": "rebuild"}, "would allow a speed-up of 1.";
    too_many_threads on 1 => {"kind": "descheduled"}, "Set OMP_NUM_THREADS=2";
    serial_while_a_worker_spins on 1 => {"kind": "serial", "function": "rebuild"}, "in rebuild";
    spinning_for_a_worker on 1 => {"kind": "load_imbalance"}, "spinning in await";
    tiny_writes_on_rank_0 on 2 => {"kind": "file_io", "state": "write", "function": "write_checkpoint", "ranks": [0]}, "600,000 requests of 64 B";
    formatting on 2 => {"kind": "file_io", "function": "make_lines"}, "Formatting";
    master_and_worker on 2 => {"kind": "load_imbalance", "ranks": [1]}, "by rank 0, which waits in MPI_Recv";
}

#[test]
fn a_job_of_nothing_but_large_exchanges_shows_no_waiting() {
    check_verdict(
        "large_messages",
        || c("large_messages"),
        |report| {
            near(
                "the most that is waiting",
                number(&report["account"]["mpi_waiting"]["high"]),
                0.0,
            )?;
            near(
                "the waiting in the table",
                number(&report["mpi"]["wait_ns"]) / number(&report["thread_ns"]),
                0.0,
            )?;
            near("the transfer efficiency", number(&report["mpi"]["transfer"]), 0.0)
        },
    );
}

#[test]
fn a_healthy_job_gets_its_hot_spots_and_no_alarm() {
    let only = |report: &Value, kind: &str| {
        let findings = report["findings"].as_array().unwrap();
        let other = findings
            .iter()
            .find(|finding| !["hot_spot", "untimed"].map(Value::from).contains(&finding["kind"]));
        other.map_or_else(
            || begins_with(report, &json!({"kind": kind})),
            |other| Err(other.to_string()),
        )
    };
    check_verdict(
        "healthy_with_states",
        || rust("healthy"),
        |report| only(report, "hot_spot").and(begins_with(report, &json!({"state": "forces"}))),
    );
    check_verdict("healthy_without_states", || c("healthy"), |report| only(report, "untimed"));
}

fn grows_on_rank_1(report: &Value) -> Result<(), String> {
    let mut findings = report["findings"].as_array().unwrap().iter();
    let finding = findings.find(|finding| finding["kind"] == "growing").ok_or("nothing grows")?;
    let text = finding["text"].as_str().unwrap();
    let is_placed = (7..=12).any(|step| text.contains(&format!("from step {step} on")));
    let is_right = is_placed && finding["state"] == "particles" && finding["ranks"] == json!([1]);
    is_right.then_some(()).ok_or(finding.to_string())
}

#[test]
fn imbalance_that_builds_up_is_in_the_gathered_report_with_its_step() {
    check_verdict("imbalance_that_builds_up", || rust("drifts"), grows_on_rank_1);
    check(|| rust("drifts"), |job, _| grows_on_rank_1(&job.report().0));
}

/// Checks the study of `job` on one rank and on two.
fn check_scaling(
    job: impl Fn(u32) -> Job,
    limit: &str,
    expected: impl Fn(&Value) -> Result<(), String>,
) {
    check(
        || job(2),
        |two, _| {
            let (one, mut command) =
                (undisturbed(job(1)), command(env!("CARGO_BIN_EXE_mpi-command")));
            command.arg("scale").args([two.saved(), one.saved()]).arg("--format=json");
            let study = Ran::of(&mut command).ok().report().0;
            if study["limited_by"] == limit {
                expected(&study["runs"][1])
            } else {
                Err(study["text"].to_string())
            }
        },
    );
}

#[test]
fn a_serial_part_limits_scaling_as_amdahl_s_law_says() {
    check_scaling(
        |ranks| Job::new(ranks, env!("CARGO_BIN_EXE_mpi-planted")).arg("amdahl"),
        "partition",
        |run| {
            near("the efficiency", number(&run["efficiency"]), 0.8).and(near(
                "the load balance",
                number(&run["load_balance"]),
                0.8,
            ))
        },
    );
}

#[cfg(open_mpi)]
#[test]
fn lammps_s_slab_does_not_scale_for_its_imbalance() {
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/slab.lammps");
    check_scaling(
        |ranks| {
            Job::new(ranks, "lmp").arg("-in").arg(input).env("OMP_NUM_THREADS", "1").preloaded()
        },
        "(untimed)",
        |run| near("the load balance", number(&run["load_balance"]), 0.58),
    );
}

/// Also returns them: the shares of the run that are waiting, by the profile's estimate and by the trace.
fn print_both_figures(name: &str, job: &Ended, report: &Value) -> [f64; 2] {
    let waits = ask("waits", &job.saved());
    let [estimated, traced] = [&report["mpi"]["wait_ns"], &waits["wait_ns"]]
        .map(|ns| number(ns) / number(&waits["run_ns"]));
    println!("{name}: {:.1}% estimated, {:.1}% traced", 100.0 * estimated, 100.0 * traced);
    [estimated, traced]
}

fn traced(job: Job) -> Job {
    job.env("TIMED_STATE_TRACE", "1")
}

#[test]
fn the_estimate_of_waiting_agrees_with_the_trace_for_small_messages() {
    let agree = |name: &str, job: &Ended, report: &Value| {
        let [estimated, traced] = print_both_figures(name, job, report);
        near("the estimate", estimated, traced)
    };
    for name in ["healthy", "uneven", "turns", "pipeline"] {
        check(|| traced(rust(name)), |job, report| agree(name, job, report));
    }
    for name in ["late_sender", "communicators", "neighbours", "small_halo"] {
        check(|| traced(c(name)), |job, report| agree(name, job, report));
    }
}

#[test]
fn the_estimate_of_waiting_is_an_upper_bound_where_transfer_counts() {
    for name in ["late_receiver", "large_halo", "large_messages", "small_messages"] {
        check(
            || traced(c(name)),
            |job, report| {
                let [estimated, traced] = print_both_figures(name, job, report);
                near("the estimate", estimated.min(traced), traced)
            },
        );
    }
}

#[test]
fn the_trace_names_the_call_the_kind_of_wait_and_the_late_rank() {
    for (name, call, kind, rank) in [
        ("late_receiver", "MPI_Send", "late_receiver", 1),
        ("polling", "MPI_Test", "late_sender", 0),
        ("communicators", "MPI_Comm_split", "collective", 1),
        ("neighbours", "MPI_Neighbor_alltoall", "collective", 1),
    ] {
        check(
            || traced(c(name)),
            |job, report| {
                print_both_figures(name, job, report);
                let waits = ask("waits", &job.saved());
                let (first, cause) = (&waits["waits"][0], &waits["causes"][0]["ranks"][0]);
                let found = json!([first["path"][0], first["kind"], cause["rank"]]);
                if found != json!([call, kind, rank]) {
                    return Err(format!("{name} gives {found}"));
                }
                near(name, number(&waits["wait_ns"]) / number(&waits["run_ns"]), 1.0 / 3.0)
            },
        );
    }
}

/// Debian's LAMMPS is built with Open MPI.
#[cfg(open_mpi)]
#[test]
fn lammps_waits_for_rank_0_as_long_as_its_own_table_says() {
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/slab.lammps");
    let slab = || Job::new(2, "lmp").arg("-in").arg(input).env("OMP_NUM_THREADS", "1").preloaded();
    check(
        || traced(slab()),
        |job, report| {
            // LAMMPS counts waiting as communication, and the rank with the least of that waits for nobody.
            let figures = |start: &str| -> Vec<f64> {
                let line = job.stdout.lines().find(|line| line.starts_with(start)).unwrap();
                line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
            };
            let (communication, whole) = (figures("Comm "), figures("Loop time")[0]);
            let theirs = (communication[1] - communication[0]) / whole;
            let [estimated, traced] = print_both_figures("LAMMPS", job, report);
            println!("LAMMPS itself: {:.1}%", 100.0 * theirs);
            begins_with(report, &json!({"kind": "load_imbalance", "ranks": [0], "share": theirs}))?;
            near("LAMMPS's own figure", theirs, theirs.clamp(0.35, 0.45))?;
            near("the estimate", estimated, theirs).and(near("the trace's figure", traced, theirs))
        },
    );
}

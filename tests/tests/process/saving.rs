use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use timed_state_tests::installed::names_in;
use timed_state_tests::{Doomed, Ran, wait_until};

use crate::{Folder, MS, cli, run, scenario};

#[test]
fn a_kill_at_any_moment_leaves_a_whole_checkpoint() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..20 {
        let folder = Folder::new();
        let program =
            Doomed(folder.rank("endless", 0, 1, &[("CHECKPOINT", "1ms")]).spawn().unwrap());
        wait_until(|| !folder.files().is_empty());
        std::thread::sleep(Duration::from_micros(rng.u64(0..40_000)));
        drop(program);
        let report = folder.report();
        assert_eq!(
            (&report.0["complete"], &report.0["unfinished_ranks"][0]),
            (&false.into(), &0.into())
        );
        assert_eq!(report.0["remarks"].as_array().unwrap().len(), 0);
    }
}

#[test]
fn the_saved_run_gives_the_program_s_own_report() {
    let folder = Folder::new();
    let (own, saved) = (
        run("futures", &[("DIR", folder.path()), ("REPORT", "json")]).ok().report(),
        folder.report(),
    );
    assert_eq!(own.0, saved.0);
    assert_eq!(saved.0["complete"], true);
}

#[test]
#[cfg(target_os = "linux")]
fn a_thread_is_started_only_for_checkpoints() {
    let folder = Folder::new();
    let threads = |variables: &[(&str, &str)]| run("counts_threads", variables).ok().stdout;
    assert_eq!(threads(&[]), "1\n");
    assert_eq!(threads(&[("REPORT", "tree")]), "2\n");
    assert_eq!(threads(&[("REPORT", "tree"), ("DIR", "off")]), "1\n");
    assert_eq!(threads(&[("DIR", folder.path()), ("CHECKPOINT", "off")]), "1\n");
    assert_eq!(threads(&[("DIR", folder.path())]), "2\n");
}

/// The programs run side by side, since each has to last ten seconds.
#[test]
fn a_long_run_that_wants_a_report_keeps_checkpoints_until_it_has_printed_that() {
    let start = |variables: &[(&str, &str)], is_blocked| {
        let folder = Folder::new();
        if is_blocked {
            std::fs::write(folder.0.path().join("timed-state-runs"), "").unwrap();
        }
        let mut program = scenario("until_stdin_closes", variables);
        program.current_dir(folder.path()).stdin(Stdio::piped()).stderr(Stdio::piped());
        (program.spawn().unwrap(), folder)
    };
    let report = ("REPORT", "json");
    let quiet = [start(&[report, ("DIR", "off")], false), start(&[], false)];
    let (mut blocked, _folder) = start(&[report], true);
    let began = Instant::now();
    let [(mut killed, left), (healthy, cleaned)] = [(); 2].map(|()| start(&[report], false));
    let runs = |folder: &Folder| folder.0.path().join("timed-state-runs");
    let is_saved =
        |folder| runs(folder).exists() && names_in(&runs(folder)).concat().contains(".tsp");
    wait_until(|| is_saved(&left) && is_saved(&cleaned));
    assert!(began.elapsed() >= Duration::from_secs(10));

    killed.kill().and_then(|()| killed.wait()).unwrap();
    let saved =
        Ran::of(cli().arg("report").arg(runs(&left)).args(["--format", "json"])).ok().report();
    assert!(saved.get("outer", "total_ns") > 9000 * MS);
    assert_eq!(Ran::from(healthy.wait_with_output().unwrap()).ok().report().get("nap", "calls"), 1);
    assert_eq!(names_in(cleaned.0.path()), [""; 0]);
    for (program, folder) in quiet {
        assert_eq!(names_in(folder.0.path()), [""; 0]);
        Ran::from(program.wait_with_output().unwrap()).ok();
    }
    let (mut stderr, mut warning) = (BufReader::new(blocked.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut warning).and_then(|_| blocked.wait()).unwrap();
    let rest = std::io::read_to_string(stderr).unwrap();
    assert!(warning.contains("cannot save the run in") && rest.starts_with('{'), "{warning}{rest}");
}

#[test]
fn runs_in_a_folder_inside_are_pointed_to() {
    let folder = Folder::new();
    folder.run_ranks(&["plain"]);
    run("plain", &[("DIR", &format!("{}/%j", folder.path())), ("$SLURM_JOB_ID", "44")]).ok();
    for command in ["runs", "report"] {
        let ran = folder.cli(command).ok();
        assert!((ran.stdout + &ran.stderr).contains("/44."), "{command}");
    }
}

#[test]
fn runs_in_one_folder_stay_apart() {
    let folder = Folder::new();
    folder.run_ranks(&["plain", "plain"]);
    folder.run_ranks(&["recursion", "recursion"]);
    assert_eq!(folder.files().len(), 4);
    let newest = folder.cli("report --format json").ok();
    assert!(newest.stderr.contains("run 2 of 2, the newest"));
    assert_eq!(["even", "leaf"].map(|name| newest.report().get(name, "calls")), [2002, 0]);
    assert_eq!(folder.cli("report --format json --run 1").ok().report().get("leaf", "calls"), 2002);
    assert_eq!(folder.cli("runs").ok().stdout.lines().count(), 3);
    assert_eq!(folder.cli("report --run 3").code, Some(2));
}

#[test]
fn a_helper_that_inherits_a_rank_does_not_displace_the_job() {
    let folder = Folder::new();
    folder.run_ranks(&["starts_a_helper", "starts_a_helper"]);
    let report = folder.report();
    assert_eq!(report.0["complete"], true);
    assert_eq!(["outer", "even"].map(|name| report.get(name, "calls")), [2, 0]);
    assert_eq!(folder.cli("report --format json --run 2").ok().report().get("even", "calls"), 2002);
}

#[test]
fn a_rank_may_start_the_others() {
    let folder = Folder::new();
    Ran::of(&mut folder.rank("starts_a_helper", 0, 2, &[("$HELPER_RANK", "1")])).ok();
    assert_eq!(folder.report().0["complete"], true);
}

#[test]
fn a_rank_that_the_old_run_lacks_stays_with_the_new() {
    let folder = Folder::new();
    Ran::of(&mut folder.rank("plain", 1, 2, &[])).ok();
    let mut first = folder
        .rank("until_stdin_closes", 0, 2, &[("CHECKPOINT", "5ms")])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| folder.files().len() == 2);
    Ran::of(&mut folder.rank("recursion", 1, 2, &[])).ok();
    assert!(first.wait().unwrap().success());
    let report = folder.report();
    assert_eq!(
        (&report.0["complete"], report.get("outer", "calls"), report.get("leaf", "calls")),
        (&true.into(), 1, 0)
    );
}

#[test]
fn forked_children_and_a_late_rank_leave_one_file() {
    let folder = Folder::new();
    Ran::of(&mut folder.rank("forks", 0, 1, &[("CHECKPOINT", "1ms")])).ok();
    assert_eq!((folder.files().len(), folder.report().get("leaf", "calls")), (1, 20_001));

    let folder = Folder::new();
    run("placed_by_code", &[("DIR", folder.path()), ("CHECKPOINT", "1ms")]).ok();
    assert_eq!(
        (folder.files().len(), folder.report().0["missing_ranks"].to_string()),
        (1, "[0,1]".to_owned())
    );
}

#[test]
fn a_folder_that_cannot_be_made_costs_one_warning() {
    let ran = run("with_init", &[("DIR", "/dev/null/run"), ("CHECKPOINT", "1ms")]).ok();
    assert!(
        matches!(ran.warnings()[..], [warning] if warning.contains("/dev/null/run"))
            && ran.stderr.contains("\n  nap ")
    );
}

#[test]
fn a_folder_that_vanishes_costs_one_warning_and_no_checkpoint() {
    let (folder, moved) = (Folder::new(), Folder::new());
    let mut program = folder.rank("until_stdin_closes", 0, 1, &[("CHECKPOINT", "1ms")]);
    let program = program.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| !folder.files().is_empty());
    std::fs::rename(folder.path(), moved.path()).unwrap();
    assert_eq!(Ran::from(program.wait_with_output().unwrap()).ok().warnings().len(), 1);
    assert_eq!(moved.report().0["complete"], false);
}

/// Writes past `bytes` fail, as on a full disk.
pub fn with_file_limit(program: &mut Command, bytes: u64) -> &mut Command {
    // SAFETY: `setrlimit` may be called between `fork` and `exec`, and its pointer is to a live value.
    unsafe {
        program.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            Ok(())
        })
    }
}

#[test]
fn no_room_for_the_file_costs_one_warning_and_leaves_no_litter() {
    let folder = Folder::new();
    let mut program = folder.rank("plain", 0, 1, &[("CHECKPOINT", "1ms")]);
    assert_eq!(Ran::of(with_file_limit(&mut program, 100)).ok().warnings().len(), 1);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

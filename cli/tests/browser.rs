//! The HTML report in headless Chromium. Each test saves a run, has the command render it, and
//! hands the page to the script of the same name in `browser/`.
//!
//! ```text
//! (cd cli/tests/browser && npm ci)
//! cargo test -p timed-state-cli --test browser -- --ignored
//! ```
//!
//! With `SCREENSHOTS` set to a folder, a picture of each page is left there.

#[path = "browser/runs.rs"]
mod runs;
#[path = "../../tests/src/simulated.rs"]
#[allow(
    dead_code,
    unreachable_pub,
    reason = "it belongs to another crate, whose tests use all of it"
)]
mod simulated;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use timed_state_profile::Profile;
use timed_state_profile::file::{self, EXTENSION, FileName};

use self::simulated::{Job, MS, chance};

fn save(profiles: impl IntoIterator<Item = Profile>) -> TempDir {
    let run = tempfile::tempdir().unwrap();
    for profile in profiles {
        let name = format!("{}.{EXTENSION}", FileName::of(&profile.process));
        fs::write(run.path().join(name), file::encode(&profile)).unwrap();
    }
    run
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
}

/// Returns the size of the page.
fn check(script: &str, run: &TempDir) -> u64 {
    check_page_of("report", script, run)
}

fn check_page_of(command: &str, script: &str, run: &TempDir) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join(format!("{script}.html"));
    let mut report = Command::new(env!("CARGO_BIN_EXE_timed-state"));
    succeed(report.arg(command).arg(run.path()).args(["--format", "html", "-o"]).arg(&page));
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser");
    succeed(Command::new("node").arg(scripts.join(format!("{script}.js"))).arg(&page));
    fs::metadata(page).unwrap().len()
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn a_thousand_ranks_can_be_explored() {
    check("explore", &save((0..1000).map(|rank| runs::solver(rank, 1000))));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn all_parts_share_one_choice_which_the_address_keeps() {
    check("selection", &save((0..640).map(|rank| runs::solver(rank, 640))));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn a_hundred_long_names_can_be_told_apart_and_leave_the_figures_in_view() {
    check("generic", &save((0..4).map(runs::generic)));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn binning_ten_thousand_ranks_keeps_the_straggler() {
    let size = check("binned", &save((0..10_000).map(|rank| runs::solver(rank, 10_000))));
    assert!(size < 1_000_000, "the page has {size} bytes");
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn markup_in_names_stays_text_and_lost_ranks_are_named() {
    check("hostile", &save((0..2).map(runs::hostile)));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn a_run_without_states_has_a_page() {
    let mut profile = runs::solver(0, 1);
    profile.threads.clear();
    profile.peers.clear();
    check("empty", &save([profile]));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn wall_time_and_thread_time_of_a_pool_stand_apart() {
    check("pooled", &save([runs::pooled()]));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn overhead_has_a_row_and_a_frame_and_doubtful_times_are_marked() {
    check("distorted", &save([runs::distorted()]));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn sampled_code_has_frames_and_its_source_lines() {
    let tree = tempfile::tempdir().unwrap();
    let source = tree.path().join("stencil.c");
    fs::write(&source, "1\n2\n3\n4\nflux(); /* </script><img src=x onerror=alert(1)> */\n6\n")
        .unwrap();
    check("code", &save((0..2).map(|rank| runs::sampled(rank, source.to_str().unwrap()))));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn a_program_without_annotations_shows_its_functions_with_mpi_below_them() {
    check("functions", &save((0..3).map(runs::unannotated)));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn the_search_finds_files_and_each_path_has_its_own_durations() {
    check("files", &save([runs::writer()]));
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn the_steps_are_stacked_by_state_and_the_map_shows_the_rank_that_falls_behind() {
    let force = |rank, step: u64| {
        (4.0 + if rank == 700 { step.saturating_sub(40) as f64 / 10.0 } else { 0.0 }) * MS
    };
    let job = Job::new(1024, 120)
        .with("force", force)
        .with("<b>search", |_, step| if step < 60 { MS } else { 3.0 * MS });
    let size = check("course", &save(job.profiles()));
    assert!(size < 1_000_000, "the page has {size} bytes");
}

#[test]
#[ignore = "needs Chromium and Node.js"]
fn a_scaling_study_has_plots_that_can_be_saved() {
    let job = |(ranks, launch): (u32, u64)| {
        let sweep_ns = 10_240.0 * MS / f64::from(ranks) * (1.0 + 0.3 * chance(launch, ranks, 0));
        Job::new(ranks, 10)
            .with("sweep", move |_, _| sweep_ns)
            .with("</svg><img src=x onerror=alert(1)>&\u{ffff}", |rank, _| {
                if rank == 0 { 60.0 * MS } else { 0.0 }
            })
            .changed(|job| (job.launch, job.transfer_ns) = (launch, f64::from(ranks).log2() * MS))
    };
    let jobs = [1, 4, 16, 64, 256].repeat(3).into_iter().zip(0..).map(job);
    check_page_of("scale", "scaling", &save(jobs.flat_map(|job| Vec::from_iter(job.profiles()))));
}

//! Stack samples. Containers refuse `perf_event_open`, so the tests that need it are run only when asked for, and
//! the others sample by signal.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use timed_state_tests::{Doomed, Ran, Report, command, line_of, sum_for, wait_until};

use crate::{Folder, MS, cli, run, scenario};

const SOURCE: &str = include_str!("../../src/bin/scenario/stacks.rs");

fn sampled(name: &str, how: &str) -> Report {
    let ran = run(name, &[("REPORT", "json"), ("STACKS", how)]).ok();
    assert_eq!(ran.warnings(), [""; 0]);
    ran.report()
}

fn each_sample_goes_to_the_open_path(how: &str) {
    let report = sampled("alternates", how);
    let places = [
        ("burn_untimed", &report.0["untimed_code"]),
        ("burn_caller", &report.path("caller")["code"]),
        ("burn_timed", &report.path("caller > timed")["code"]),
        ("burn_counted", &report.path("caller > counted")["code"]),
        ("burn_guarded", &report.path("caller > guarded")["code"]),
        ("burn_polled", &report.path("caller > polled")["code"]),
        ("burn_adopted", &report.path("elsewhere")["code"]),
    ];
    for (own, code) in places {
        let found = places.map(|(function, _)| (function, sum_for(code, function, "samples") > 0));
        assert_eq!(found, places.map(|(function, _)| (function, function == own)), "{code}");
        assert!(!code.to_string().contains("timed_state::"), "{code}");
    }
    let counted = report.state("counted");
    assert_eq!(counted["calls"], report.state("timed")["calls"]);
    assert!(counted["timed_calls"].as_u64().unwrap() < counted["calls"].as_u64().unwrap() / 10);
}

#[test]
fn each_signal_goes_to_the_open_path_however_short_the_calls() {
    each_sample_goes_to_the_open_path("signal,1000Hz");
}

#[test]
#[ignore = "needs perf_event_open"]
fn each_of_the_kernel_s_samples_goes_to_the_open_path_however_short_the_calls() {
    each_sample_goes_to_the_open_path("1000Hz");
}

/// Samples stand for CPU time, which the scenario fixes whatever the machine's load. A host can still take time
/// from a virtual machine unseen, so the bounds are wide.
#[track_caller]
fn assert_about(code: &Value, function: &str, milliseconds: u64) {
    let found = sum_for(code, function, "self_ns") / MS;
    assert!((milliseconds / 2..milliseconds * 3 / 2).contains(&found), "{found} ms in {code}");
}

fn code_is_found_in_and_outside_states(how: &str) {
    let report = sampled("burns", how);
    let (code, untimed) = (&report.state("relax")["code"], &report.0["untimed_code"]);
    assert_about(code, "inlined_into_relax", 400);
    assert_about(untimed, "burn_untimed", 200);
    assert_about(untimed, "burn_unannotated", 400);
    assert!(code[0]["file"].as_str().unwrap().ends_with("scenario/stacks.rs"), "{code}");
    assert_eq!(code[0]["line"], line_of(SOURCE, "// the hot line"));
    assert_eq!(report.0["threads"], 1);
    let findings = report.0["findings"].to_string();
    assert!(
        findings.contains("inlined_into_relax") && findings.contains("burn_unannotated"),
        "{findings}"
    );
}

#[test]
fn signals_find_code_in_states_outside_them_and_on_threads_that_have_none() {
    code_is_found_in_and_outside_states("signal");
}

#[test]
#[ignore = "needs perf_event_open"]
fn the_kernel_finds_code_in_states_outside_them_and_on_threads_that_have_none() {
    code_is_found_in_and_outside_states("1");
}

#[test]
fn a_process_that_was_forked_before_its_first_state_is_sampled() {
    assert_about(
        &sampled("burns_after_fork", "signal").state("relax")["code"],
        "inlined_into_relax",
        400,
    );
}

#[test]
fn a_signal_interrupts_no_wait() {
    let report = sampled("waits_between_burns", "signal,5000Hz");
    assert!(sum_for(&report.state("waits")["code"], "burn_briefly", "samples") > 10);
}

#[test]
#[ignore = "needs perf_event_open"]
fn threads_that_end_give_their_rings_back() {
    let report = sampled("starts_many_threads", "1");
    assert!(sum_for(&report.state("timed")["code"], "burn_timed", "samples") > 0);
}

#[test]
#[ignore = "needs perf_event_open"]
fn a_program_that_forks_or_closes_all_descriptors_goes_on_as_before() {
    for how in ["5000Hz", "signal,5000Hz"] {
        assert_eq!(sampled("forks", how).get("outer", "calls"), 1);
        let folder = Folder::new();
        Ran::of(scenario("reuses_descriptors", &[("STACKS", how)]).current_dir(folder.path())).ok();
        assert_eq!(std::fs::read(folder.0.path().join("result.txt")).unwrap(), [b'x'; 600]);
    }
}

/// Has `perf_event_open` fail, as a container's filter does.
fn in_container(mut command: Command) -> Ran {
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_perf_event_open as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    // SAFETY: the hook makes only system calls, with a pointer to a live filter.
    Ran::of(unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64);
            let mode = u64::from(libc::SECCOMP_MODE_FILTER);
            match libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        })
    })
}

#[test]
fn a_refusal_costs_one_line_with_the_cure_and_the_cure_works() {
    let ran = in_container(scenario("plain", &[("REPORT", "json"), ("STACKS", "1")])).ok();
    let [warning] = ran.warnings()[..] else { panic!("{}", ran.stderr) };
    assert!(
        warning.contains("perf_event") && warning.contains("TIMED_STATE_STACKS=signal"),
        "{warning}"
    );
    assert_eq!(ran.report().get("leaf", "calls"), 1001);
    assert!(ran.report().state("leaf")["code"].is_null());

    let ran = in_container(scenario("burns", &[("REPORT", "json"), ("STACKS", "signal")])).ok();
    assert_about(&ran.report().state("relax")["code"], "inlined_into_relax", 400);
}

#[test]
fn the_setting_is_read_as_people_type_it() {
    for fine in ["Signal", " signal, 50 Hz\r", "\"1kHz,signal\"", "on,signal", "off", "0"] {
        assert_eq!(run("plain", &[("STACKS", fine)]).ok().warnings(), [""; 0], "{fine}");
    }
    for wrong in ["singal", "100", "0Hz", "1.5kHz", "1MHz"] {
        let ran = run("plain", &[("STACKS", wrong)]).ok();
        assert!(
            matches!(ran.warnings()[..], [one] if one.contains("it takes 1, signal, a rate")),
            "{wrong}"
        );
    }
}

/// Copies the scenarios' program into `folder`. Another process does it, since a descriptor of ours that is open for
/// writing could reach another test's child, and the copy could then not be run.
fn copy_of_program(folder: &Folder, tool: &[&str]) -> PathBuf {
    let copy = folder.0.path().join("copy");
    Ran::of(command(tool[0]).args(&tool[1..]).arg(env!("CARGO_BIN_EXE_scenario")).arg(&copy)).ok();
    copy
}

#[test]
fn a_killed_run_is_read_without_its_program() {
    let (folder, programs) = (Folder::new(), Folder::new());
    let mut start = command(copy_of_program(&programs, &["cp"]));
    start.arg("burns_for_ever").env("TIMED_STATE_DIR", folder.path());
    let running = Doomed(
        start
            .env("TIMED_STATE_STACKS", "signal")
            .env("TIMED_STATE_CHECKPOINT", "50ms")
            .spawn()
            .unwrap(),
    );
    wait_until(|| folder.cli("report").stdout.contains("burn_timed"));
    drop((running, programs));
    assert!(sum_for(&folder.report().state("endless")["code"], "burn_timed", "samples") > 0);
}

#[test]
fn a_program_that_is_rebuilt_while_it_runs_keeps_its_own_names() {
    let programs = Folder::new();
    let copy = copy_of_program(&programs, &["cp"]);
    let mut start = command(&copy);
    start
        .arg("burns_when_told")
        .env("TIMED_STATE_REPORT", "json")
        .env("TIMED_STATE_STACKS", "signal");
    let mut child = start.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::fs::remove_file(&copy).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_command"), &copy).unwrap();
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    let report = Ran::from(child.wait_with_output().unwrap()).ok().report();
    assert_about(&report.state("relax")["code"], "inlined_into_relax", 400);
    assert_eq!(report.state("relax")["code"][0]["binary"], "copy");
}

#[test]
#[ignore = "needs objcopy"]
fn a_stripped_program_is_named_and_one_without_lines_gets_the_line_for_its_manifest() {
    let report_without = |what| {
        let programs = Folder::new();
        let mut start = command(copy_of_program(&programs, &["objcopy", what]));
        let ran = Ran::of(start.arg("burns").env("TIMED_STATE_STACKS", "signal")).ok();
        ran.stderr.replace('\n', " ")
    };
    let report = report_without("--strip-all");
    assert!(report.contains("of copy have no names, because it is stripped"), "{report}");
    assert!(report.contains("  [copy] ") && !report.contains("burn_"), "{report}");
    let report = report_without("--strip-debug");
    assert!(report.contains("in Cargo.toml: debug = \"line-tables-only\""), "{report}");
    assert!(report.contains("burn_untimed") && !report.contains(" stacks.rs:"), "{report}");
}

fn saved(ranks: u32, variables: &[(&str, &str)]) -> Folder {
    let (folder, variables) = (Folder::new(), [&[("STACKS", "signal")], variables].concat());
    (0..ranks)
        .for_each(|rank| _ = Ran::of(&mut folder.rank("burns", rank, ranks, &variables)).ok());
    folder
}

#[test]
fn ranks_merge_by_name_and_every_output_adds_up_to_the_exact_time() {
    let folder = saved(2, &[]);
    let (report, hot_line) = (folder.report(), line_of(SOURCE, "// the hot line"));
    let code = &report.state("relax")["code"];
    assert_about(code, "inlined_into_relax", 800);
    assert_eq!(
        code.as_array().unwrap().iter().filter(|entry| entry["line"] == hot_line).count(),
        1
    );

    let text = folder.cli("report").ok().stdout;
    for part in [
        &format!("stacks.rs:{hot_line}"),
        "(no samples: kernel, or not running)",
        "\n(other threads) ",
    ] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }

    let (folded, mut sums) =
        (folder.cli("export --format folded -o /dev/stdout").ok().stdout, BTreeMap::new());
    for (stack, ns) in folded.lines().filter_map(|line| line.rsplit_once(' ')) {
        *sums.entry(stack.split(";~").next().unwrap()).or_insert(0) += ns.parse::<u64>().unwrap();
    }
    assert_eq!(sums["relax"], report.get("relax", "self_ns"));
    assert_eq!(sums["(untimed)"], report.0["untimed_ns"]);
    assert_eq!(sums["(other threads)"], report.0["other_threads_ns"]);
    let is_whole = |line: &&str| line.starts_with("relax;~scenario::stacks::for_cpu_time;~");
    assert!(
        folded.lines().filter(is_whole).any(|line| line.contains("inlined_into_relax")),
        "{folded}"
    );
    assert!(
        !["core::iter", "closure", "lang_start"].iter().any(|part| folded.contains(part)),
        "{folded}"
    );

    assert!(folder.cli("report --format html").ok().stdout.contains("// the hot line"));
}

#[test]
fn a_comparison_names_the_function_that_became_slower() {
    let (old, new) = (saved(1, &[]), saved(1, &[("$HEAVIER", "1")]));
    let diff = |format| {
        Ran::of(cli().args(["diff", old.path(), new.path(), "--format", format])).ok().stdout
    };
    assert!(diff("text").contains("\n  scenario::stacks::burn_timed "), "{}", diff("text"));
    let json: Value = serde_json::from_str(&diff("json")).unwrap();
    let states = json["comparisons"][0]["states"].as_array().unwrap();
    let first = &states.iter().find(|state| state["name"] == "relax").unwrap()["code"][0];
    assert_eq!(
        (&first["function"], &first["old_ns"]),
        (&"scenario::stacks::burn_timed".into(), &0.into())
    );
}

#[test]
fn top_says_what_a_rank_in_no_state_last_did() {
    let folder = Folder::new();
    let _running = Doomed(
        folder.rank("hangs_after_solving", 0, 1, &[("CHECKPOINT", "10ms")]).spawn().unwrap(),
    );
    wait_until(|| {
        let top = folder.cli("top --once").stdout;
        top.lines().any(|line| {
            line.starts_with("rank 0 in no state, ") && line.ends_with("s after solve returned")
        })
    });
}

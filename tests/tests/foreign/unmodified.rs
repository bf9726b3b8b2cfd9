//! A program is the same under `timed-state run` as without it.

use timed_state_tests::installed::names_in;
use timed_state_tests::{Ran, built_library, command, sum_for};

use crate::Project;

fn built(flags: &str) -> Project {
    let project = Project::new();
    project.build("program", "unmodified.c", flags);
    project
}

#[test]
#[ignore = "needs GCC"]
fn our_libraries_need_only_the_c_library() {
    for library in ["libtimed_state_preload.so", "libtimed_state_capi.so"] {
        let listed = Ran::of(command("readelf").arg("-d").arg(built_library(library))).ok().stdout;
        let needed =
            listed.lines().filter(|line| line.contains("(NEEDED)") && !line.contains("[ld-"));
        assert!(
            matches!(needed.collect::<Vec<_>>()[..], [one] if one.ends_with("[libc.so.6]")),
            "{listed}"
        );
    }
}

#[test]
#[ignore = "needs GCC"]
fn libraries_signals_descriptors_and_status_are_the_same() {
    let project = built("");
    for before in ["", "trap '' PIPE HUP;"] {
        for words in ["shows", "computes shows", "hangs-up"] {
            project.compare(&format!("{before} $RUN ./program {words}; echo $?"));
        }
    }
}

#[test]
#[ignore = "needs GCC"]
fn a_call_that_needs_a_single_thread_succeeds() {
    let ran =
        built("").compare("TIMED_STATE_REPORT=json $RUN ./program isolates computes isolates");
    assert_eq!(ran.stdout, "0\n0\n");
    assert!(sum_for(&ran.report().0["untimed_code"], "crunch", "samples") > 30);
}

#[test]
#[ignore = "needs GCC and perf_event_open"]
fn a_program_without_states_is_reported_from_samples() {
    // Without random addresses, the kernel has less of the stack to copy.
    for before in ["", "setarch -R"] {
        let ran = built("").shell(&format!("{before} $RUN ./program computes"));
        assert!(ran.stderr.contains("crunch") && ran.warnings().is_empty(), "{}", ran.stderr);
    }
}

#[test]
#[ignore = "needs GCC"]
fn scripts_and_small_tools_stay_silent() {
    let project = built("");
    let ran = project.compare("$RUN bash -c 'ls | grep -c program; sleep 0.5; ./program; echo $?'");
    assert_eq!((&*ran.stderr, names_in(project.0.path())), ("", vec!["program".to_owned()]));
}

#[test]
#[ignore = "needs GCC"]
fn a_busy_script_leaves_the_report_to_the_program_that_it_starts() {
    let project = Project::new();
    project.build("marked", "endings.c", "SHARED");
    let ran = project
        .shell("$RUN bash -c './marked underscore; for ((n = 0; n < 300000; n++)); do :; done'")
        .ok();
    assert!(
        ran.stderr.starts_with("timed-state: marked") && !ran.stderr.contains("bash"),
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "needs GCC"]
fn the_sanitizers_find_nothing() {
    for sanitizer in ["-fsanitize=address", "-fsanitize=thread"] {
        let project = built(sanitizer);
        project.build("marked", "endings.c", &format!("{sanitizer} SHARED"));
        // ThreadSanitizer cannot cope with as much randomness as newer kernels give.
        for (words, name) in [("./program computes", "crunch"), ("./marked computes", "inner")] {
            let ran =
                project.compare(&format!("TIMED_STATE_TRACE=${{RUN:+1}} setarch -R $RUN {words}"));
            assert!(
                ran.stderr.contains(name) && !ran.stderr.contains("Sanitizer"),
                "{}",
                ran.stderr
            );
        }
    }
}

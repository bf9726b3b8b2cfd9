//! The feature `nvtx`, with a tool that is built on NVIDIA's header. Nsight itself is not run.

use std::path::Path;

use timed_state_tests::{Ran, command, nvtx_flags};

const PROGRAM: &str = env!("CARGO_BIN_EXE_ranges");

fn heard_by(tool: impl AsRef<Path>) -> Ran {
    Ran::of(command(PROGRAM).env("NVTX_INJECTION64_PATH", tool.as_ref())).ok()
}

fn with_listener(flags: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let (mut gcc, tool) = (command("gcc"), folder.path().join("listener.so"));
    gcc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/foreign/c/listener.c"));
    Ran::of(
        gcc.args(format!("-shared -fPIC {flags} {} -o", nvtx_flags()).split_whitespace())
            .arg(&tool),
    )
    .ok();
    heard_by(tool)
}

#[test]
fn a_tool_that_listens_gets_ranges_that_nest() {
    let ran = with_listener("");
    assert_eq!(ran.stdout, "[solve [sweep ][sweep ]][first [second ]][second ][poll ][poll ]");
    assert_eq!(ran.warnings(), [""; 0]);
}

#[test]
fn a_tool_that_does_not_listen_costs_at_most_a_warning() {
    let deaf = with_listener("-DDEAF");
    assert_eq!((&*deaf.stdout, deaf.warnings().len()), ("", 0));
    for (tool, cause) in [("/no/such.so", "cannot be loaded"), ("libm.so.6", "does not accept")] {
        let ran = heard_by(tool);
        assert!(matches!(ran.warnings()[..], [one] if one.contains(cause)), "{}", ran.stderr);
    }
}

#[test]
fn our_own_receiver_makes_no_second_state() {
    let library = timed_state_tests::built_library("libtimed_state_preload.so");
    let mut program = command(PROGRAM);
    program.envs([("LD_PRELOAD", &library), ("NVTX_INJECTION64_PATH", &library)]);
    let report = Ran::of(program.env("TIMED_STATE_REPORT", "json")).ok().report();
    let states = report.0["states"].as_array().unwrap();
    assert!(
        report.get("sweep", "calls") == 2 && states.iter().all(|state| state["group"] != "NVTX")
    );
}

//! The header, the scope guard and the Fortran module.

use timed_state::Role;
use timed_state_tests::{Ran, Report};

use crate::{Project, in_checkout};

/// What `solver.c`, `solver.cpp` and `solver.f90` all record.
#[track_caller]
fn check_solver(report: &Report) {
    assert_eq!(report.paths(), ["save: 1", "solve: 10", "solve > kernel: 30"]);
    assert_eq!(report.state("kernel")["group"], "solver");
    assert_eq!(
        [&report.state("kernel")["role"], &report.state("save")["role"]],
        ["code", "file_io"]
    );
    assert_eq!(report.state("kernel")["counters"]["flops"], 3000);
    assert_eq!(report.state("save")["counters"]["traffic"], 5_000_000_000_u64);
    assert_eq!(report.0["metadata"]["mesh"], "wing");
    assert_eq!(report.0["steps"], 10);
}

#[test]
#[ignore = "needs GCC"]
fn a_c_program_has_states_roles_counts_steps_and_metadata_with_either_library() {
    for library in ["SHARED", "STATIC"] {
        let project = Project::new();
        project.build("solver", "solver.c", &format!("-std=c99 -pedantic {library}"));
        check_solver(&project.run_cleanly("solver").report());
        let unasked = |line| Ran::of(project.command(line).env_remove("TIMED_STATE_REPORT")).ok();
        assert_eq!(unasked("solver").stderr, "");
        assert!(unasked("solver init").stderr.starts_with("timed-state: solver, 1 thread"));
    }
}

#[test]
#[ignore = "needs GCC"]
fn a_scope_guard_ends_its_call_also_when_an_exception_passes() {
    let project = Project::new();
    project.build("solver", "solver.cpp", "-std=c++11 -pedantic SHARED");
    check_solver(&project.run_cleanly("solver").report());
}

#[test]
#[ignore = "needs GCC"]
fn a_scope_follows_a_name_that_varies() {
    for level in ["-O0", "-O2"] {
        let project = Project::new();
        project.build(
            "kernels",
            "kernels.cpp",
            &format!("-std=c++11 -pedantic -Wshadow {level} SHARED"),
        );
        let paths = project.run_cleanly("kernels").report().paths().join(", ");
        assert_eq!(
            paths,
            "assemble: 2, by_function: 2, left: 1, nay: 2, right: 1, setup: 3, shared: 1, shared: 1, yes: 1"
        );
    }
}

#[test]
#[ignore = "needs gfortran"]
fn the_fortran_module_has_all_that_the_header_has() {
    let project = Project::new();
    project.build("solver", "solver.f90", "-std=f2003 SHARED");
    check_solver(&project.run_cleanly("solver").report());
}

#[test]
fn the_header_and_the_module_number_every_role_as_the_library_does() {
    for file in ["capi/include/timed_state.h", "capi/fortran/timed_state.f90"] {
        let text = std::fs::read_to_string(in_checkout(file)).unwrap().replace(",\n", "\n");
        for (number, role) in Role::ALL.iter().enumerate() {
            let line = format!("TIMED_STATE_ROLE_{} = {number}\n", role.name().to_uppercase());
            assert!(text.contains(&line), "{file} lacks {line}");
        }
    }
}

#[test]
#[ignore = "needs GCC"]
fn each_mistake_leaves_a_sound_profile_and_one_warning() {
    let project = Project::new();
    project.build("mistakes", "mistakes.c", "SHARED");
    let (nested, alone) = (&["outer: 3", "outer > inner: 3"][..], &["outer: 3"][..]);
    for (mistake, words, paths) in [
        ("null", "timed_state_begin got a null handle", alone),
        ("stale", "timed_state_begin got a handle that this process has not defined", alone),
        ("no-name", "timed_state_define got no name", alone),
        ("no-value", "timed_state_set_metadata got no value", alone),
        ("role", "99 is no role", nested),
        ("negative", "the negative amount -1", alone),
        ("null-counter", "timed_state_count got a null handle", alone),
        ("extra-end", "timed_state_end of \"inner\" did nothing", alone),
        ("missing-end", "\"inner\" was still open at the end of \"outer\"", nested),
        ("crossed", "\"inner\" was still open at the end of \"outer\"", nested),
        ("open-at-exit", "\"inner\" was begun and never ended", &["inner: 1", "outer: 3"]),
        ("open-in-thread", "\"inner\" was begun and never ended", &["inner: 3", "outer: 3"]),
    ] {
        let ran = project.run(&format!("mistakes {mistake}"));
        assert!(matches!(ran.warnings()[..], [one] if one.contains(words)), "{}", ran.stderr);
        assert_eq!(ran.report().paths(), paths, "{mistake}");
    }
    let ran = project.run("mistakes never-ends");
    assert!(matches!(ran.warnings()[..], [one] if one.contains("never ended")), "{}", ran.stderr);
    assert_eq!(ran.report().get("outer", "calls"), 3);
}

#[test]
#[ignore = "needs GCC"]
fn recursion_a_pause_and_calls_at_exit_are_no_mistakes() {
    let project = Project::new();
    project.build("mistakes", "mistakes.c", "SHARED");
    for (what, inner) in [("recursion", 300), ("pause", 3), ("at-exit", 1)] {
        let report = project.run_cleanly(&format!("mistakes {what}")).report();
        assert_eq!([report.get("outer", "calls"), report.get("inner", "calls")], [3, inner]);
    }
}

//! Fragile programs print the same and end in the same way with us as without, and still get their report.

use timed_state_tests::Ran;

use crate::Project;

/// Each adds cold paths of its own, and threads.
const SETTINGS: [&[(&str, &str)]; 4] = [
    &[],
    &[("REPORT", "full"), ("DIR", "run"), ("TRACE", "1"), ("CHECKPOINT", "10ms")],
    &[("BUDGET", "0.01%"), ("COUNTERS", "page_faults")],
    &[("STACKS", "signal")],
];

fn project() -> Project {
    let (project, flags) = (Project::new(), "-O2 -fopenmp");
    project.build("alone", "fragile.c", &format!("{flags} -DALONE"));
    project.build("library.so", "fragile.c", &format!("{flags} -shared -fPIC -DLIBRARY SHARED"));
    project.build("timed", "fragile.c", &format!("{flags} SHARED"));
    project
}

/// Runs the program `name` with each of `settings`. If it does not matter how often that calls `inner`, `calls`
/// is `None`.
#[track_caller]
fn compare(name: &str, settings: &[&[(&str, &str)]], calls: Option<u64>) {
    let project = project();
    let alone = Ran::of(project.command(&format!("alone {name}")).env_remove("TIMED_STATE_REPORT"));
    assert!(matches!(alone.code, Some(0 | 3)), "{}", alone.stderr);
    for settings in settings {
        let variables = settings.iter().map(|(key, value)| (format!("TIMED_STATE_{key}"), value));
        let timed = Ran::of(project.command(&format!("timed {name}")).envs(variables));
        assert_eq!((timed.code, &timed.stdout), (alone.code, &alone.stdout), "{settings:?}");
        assert!(timed.stderr.contains("inner"), "{settings:?}: {}", timed.stderr);
        if let Some(calls) = calls.filter(|_| settings.is_empty()) {
            assert_eq!(timed.report().get("inner", "calls"), calls);
        }
    }
}

#[test]
#[ignore = "needs GCC"]
fn no_floating_point_trap_is_raised() {
    compare("traps", &SETTINGS, Some(8002));
}

#[test]
#[ignore = "needs GCC"]
fn the_floating_point_flags_stay_as_they_were() {
    compare("flags", &SETTINGS, Some(8002));
}

#[test]
#[ignore = "needs GCC"]
fn a_thread_needs_only_16_kib_of_stack() {
    compare("thread", &SETTINGS[..3], Some(8000));
}

#[test]
#[ignore = "needs GCC"]
fn a_fiber_needs_only_16_kib_of_stack() {
    compare("fiber", &SETTINGS[..3], Some(8000));
}

#[test]
#[ignore = "needs GCC"]
fn a_barrier_at_the_top_of_a_stack_reads_nothing_above() {
    compare("barrier", &SETTINGS[..1], Some(2));
}

#[test]
#[ignore = "needs GCC"]
fn a_constructor_may_run_a_parallel_region() {
    compare("constructor", &SETTINGS, Some(2));
}

#[test]
#[ignore = "needs GCC"]
fn a_child_may_define_states_while_its_parent_s_threads_do() {
    compare("forks", &SETTINGS[..1], None);
}

#[test]
#[ignore = "needs GCC"]
fn sampling_by_signal_sends_none_that_petsc_takes_for_a_crash() {
    compare("petsc", &SETTINGS[3..], None);
}

//! Several copies of the runtime in one process. `.ci/run` also runs all of `tests/process` with the program's copy as a
//! guest, which covers each function that a program can call.

use timed_state_tests::{Ran, built_library};

use crate::Project;

/// `loader` takes the steps that its arguments name. `a.so` and `b.so` are Rust libraries, and `c.so` is the C library.
fn loader(flags: &str) -> Project {
    let project = Project::new();
    project.build("loader", "loader.c", flags);
    let libraries = [("a", "test_plugin"), ("b", "test_plugin"), ("c", "capi")];
    for (name, library) in libraries {
        let library = built_library(&format!("libtimed_state_{library}.so"));
        std::fs::copy(library, project.0.path().join(format!("{name}.so"))).unwrap();
    }
    project
}

#[test]
#[ignore = "needs GCC"]
fn local_libraries_give_one_tree_in_every_order_of_loading() {
    let project = loader("");
    for order in ["a b c", "a c b", "b a c", "b c a", "c a b", "c b a"] {
        let names: Vec<_> = order.split(' ').collect();
        let steps =
            |step: &str| names.iter().map(|name| format!("{step}:{name} ")).collect::<String>();
        // The host is chosen among all three, or is the first because it is used at once.
        for start in [String::new(), format!("open:{0} in:{0} out ", names[0])] {
            let line =
                format!("loader {start}{}in:a in:c in:b assemble:a assemble:b", steps("open"));
            let report = project.run_cleanly(&line).report();
            assert_eq!(report.path("a > c > b > assemble")["calls"], 2, "{line}");
            assert_eq!(report.state("assemble")["counters"]["flops"], 10);
            assert_eq!(
                (report.get("never_entered", "calls"), &report.0["threads"]),
                (0, &1.into())
            );
        }
    }
}

#[test]
#[ignore = "needs GCC"]
fn the_host_and_a_guest_may_be_unloaded_and_loaded_again() {
    let line =
        "loader open:a assemble:a close:a open:b assemble:b close:b open:a in:a open:b assemble:b";
    let report = loader("").run_cleanly(line).report();
    assert_eq!(report.paths(), ["a: 1", "a > assemble: 1", "assemble: 2"]);
}

#[test]
#[ignore = "needs GCC"]
fn a_program_with_the_static_library_shares_its_tree_with_what_it_loads() {
    let report = loader("-DLINKED STATIC").run_cleanly("loader open:a in:a assemble:a").report();
    assert_eq!(report.paths(), ["main: 1", "main > a: 1", "main > a > assemble: 1"]);
}

#[test]
#[ignore = "needs GCC"]
fn the_filter_the_folder_and_the_default_report_cover_all_copies() {
    let project = loader("");
    let mut loader = project.command("loader open:a open:b in:a in:b assemble:a assemble:b");
    loader.env("TIMED_STATE_FILTER", "-assemble").env("TIMED_STATE_DIR", "run");
    let ran = Ran::of(loader.env("TIMED_STATE_REPORT", "tree")).ok();
    assert!(ran.stderr.contains("\n  b ") && !ran.stderr.contains("assemble"), "{}", ran.stderr);
    assert_eq!(std::fs::read_dir(project.0.path().join("run")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs GCC"]
fn a_forked_child_and_the_end_of_the_main_thread_hang_nothing() {
    let project = loader("");
    for last in ["fork assemble:b", "pthread_exit"] {
        let mut loader = project.command(&format!("loader open:a open:b assemble:a {last}"));
        let ran = Ran::of(loader.env("TIMED_STATE_DIR", "run")).ok();
        assert!(ran.report().get("assemble", "calls") >= 1);
    }
}

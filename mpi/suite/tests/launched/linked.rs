//! Rust programs that link the wrappers.

use timed_state_mpi_suite::{Job, Mpi};
use timed_state_tests::Report;

use crate::{rust, shared};

/// The paths that do not begin in MPI.
fn own_paths(report: &Report) -> Vec<String> {
    report.paths().into_iter().filter(|path| !path.starts_with("MPI_")).collect()
}

#[test]
fn calls_appear_under_the_state_that_made_them() {
    for ranks in [2, 5, 8] {
        let job = rust(ranks, "ring").run().ok();
        let (report, size) = (job.report(), u64::from(ranks));
        let inner = ["MPI_Wait", "give", "give > MPI_Isend", "take"];
        let inner = inner.into_iter().chain(["take > MPI_Mprobe", "take > MPI_Mrecv"]);
        let mut expected = vec![format!("ring: {size}")];
        expected.extend(inner.map(|path| format!("ring > {path}: {}", 3 * size)));
        assert_eq!(own_paths(&report), expected);
        assert_eq!(report.get("MPI_Mrecv", "bytes_received"), 12 * size * (size + 1));
        let ring = (0..ranks).map(|from| (from, (from + 1) % ranks, 3, 24 * u64::from(from + 1)));
        assert_eq!(job.matrix(), ring.collect::<Vec<_>>());
        assert_eq!((&report.0["ranks"], &report.0["complete"]), (&size.into(), &true.into()));
        for key in ["share", "load_balance", "communication_efficiency"] {
            assert!((0.0..=1.0).contains(&report.0["mpi"][key].as_f64().unwrap()), "{key}");
        }
    }
}

#[test]
fn every_call_is_described_once_with_its_role() {
    let job = rust(2, "init-before").env("TIMED_STATE_DESCRIBE", "-").run().ok();
    let report = job.report();
    for (name, role) in [
        ("MPI_Bsend", "point_to_point"),
        ("MPI_Ibarrier", "barrier"),
        ("MPI_Scatterv", "one_to_all"),
        ("MPI_Reduce", "all_to_one"),
        ("MPI_Alltoallw", "all_to_all"),
        ("MPI_File_sync", "file_io"),
        ("MPI_Put", "rma"),
        ("MPI_Pack", "function"),
    ] {
        assert_eq!([&report.state(name)["group"], &report.state(name)["role"]], ["MPI", role]);
        let name = format!("\"{name}\"");
        let described = |line: &&str| line.contains(&name) && !line.contains("\"calls\"");
        assert_eq!(job.stderr.lines().filter(described).count(), 1, "{name}");
    }
}

#[test]
fn trivial_queries_are_off_until_the_filter_names_them() {
    assert_eq!(rust(2, "sum").run().ok().report().get("MPI_Comm_rank", "calls"), 0);
    let job = rust(2, "sum").env("TIMED_STATE_FILTER", "+MPI_Comm_rank").run().ok();
    assert_eq!(job.report().path("sum > MPI_Comm_rank")["calls"], 2);
}

#[test]
fn the_bytes_of_a_call_that_is_off_go_nowhere() {
    let report = rust(2, "sum").env("TIMED_STATE_FILTER", "-group:MPI").run().ok().report();
    assert_eq!(report.paths(), ["sum: 2"]);
    assert!(report.state("sum").get("bytes_sent").is_none());
}

#[test]
fn c_libraries_are_timed_however_they_are_linked() {
    let report = rust(2, "libraries").arg(shared("library.c")).run().ok().report();
    for way in ["static", "shared", "loaded"] {
        assert_eq!(report.path(&format!("{way} > MPI_Allreduce"))["bytes_sent"], 8, "{way}");
    }
}

#[test]
fn init_may_come_before_or_after_mpi_init() {
    for scenario in ["init-before", "init-after"] {
        let job = rust(3, scenario).without("TIMED_STATE_REPORT").without("TIMED_STATE_DIR");
        let job = job.run().ok();
        assert_eq!(job.stderr.matches("timed-state: mpi-scenario, 3 ranks").count(), 1);
        assert!(job.stderr.contains("MPI takes "), "{}", job.stderr);
        assert!(job.stdout.contains("sum 6"));
    }
}

#[test]
fn nothing_is_written_unless_asked() {
    let job = rust(2, "sum").without("TIMED_STATE_REPORT").without("TIMED_STATE_DIR").run().ok();
    assert_eq!((&*job.stdout, &*job.stderr), ("sum 3\n", ""));
    assert_eq!(std::fs::read_dir(job.folder()).unwrap().count(), 0);
}

#[test]
fn the_report_can_go_to_a_file() {
    let job = rust(3, "sum").env("TIMED_STATE_REPORT_FILE", "report.json").run().ok();
    let text = std::fs::read_to_string(job.folder().join("report.json")).unwrap();
    assert_eq!(Report(text.parse().unwrap()).get("MPI_Allreduce", "calls"), 3);
    assert_eq!(job.stderr, "");
}

#[test]
fn ranks_with_different_states_merge_by_name() {
    // The last two ranks have only the states of the preloaded library, and so other ids.
    let job = rust(2, "sum").and(2, "env").arg(preload()).arg(Mpi::own().compile("sum.cpp", &[]));
    let report = job.run().ok().report();
    assert_eq!(report.path("sum > MPI_Allreduce")["calls"], 2);
    assert_eq!(report.path("MPI_Allreduce")["calls"], 2);

    let report = rust(3, "different-states").run().ok().report();
    let expected = ["follow: 2", "follow > MPI_Barrier: 2", "lead: 1", "lead > MPI_Barrier: 1"];
    assert_eq!(own_paths(&report), expected);
}

fn preload() -> String {
    format!("LD_PRELOAD={}", timed_state_mpi_suite::preload_library().display())
}

#[test]
fn ranks_can_be_gathered_in_mid_run() {
    let job = rust(3, "mid-run").run().ok();
    assert_eq!(job.stdout, "round 1: 3 ranks, 3 calls\nround 2: 3 ranks, 6 calls\n");
    assert_eq!(job.report().get("MPI_Allreduce", "calls"), 6);
    assert_eq!(job.matrix(), [(0, 0, 1, 4), (1, 1, 1, 4), (2, 2, 1, 4)]);
}

#[test]
fn threads_may_call_mpi_at_once() {
    let job = rust(2, "threads").run().ok();
    let report = job.report();
    assert_eq!(report.path("trade > MPI_Wait")["calls"], 400);
    assert_eq!(report.get("MPI_Wait", "messages"), 200);
    assert_eq!(job.bytes("MPI_Wait"), [(0, 1000); 2]);
    assert_eq!(job.matrix(), [(0, 1, 100, 1000), (1, 0, 100, 1000)]);
}

#[test]
fn the_switch_lets_a_job_mix_programs_with_and_without_us() {
    let job = rust(2, "sum").and(2, Mpi::own().compile("sum.cpp", &[]));
    let job = job.env("TIMED_STATE_GATHER", "off").run().ok();
    assert_eq!(job.stdout, "sum 10\n");
    assert_eq!(job.bytes("MPI_Allreduce"), [(4, 4); 2]);
    assert_eq!(job.report().0["ranks"], 1);
}

#[test]
fn a_preloaded_tool_sees_the_programs_calls_and_none_of_ours() {
    let job = rust(2, "sum").env("LD_PRELOAD", shared("tool.c")).run().ok();
    assert_eq!(job.stdout.matches("the tool saw 1\n").count(), 2, "{}", job.stdout);
    assert_eq!(job.report().get("MPI_Allreduce", "calls"), 2);
}

#[test]
fn a_program_that_links_us_may_be_preloaded_too() {
    let job = rust(2, "sum").preloaded().run().ok();
    assert_eq!(job.report().path("sum > MPI_Allreduce")["calls"], 2);
    assert_eq!(job.bytes("MPI_Allreduce"), [(4, 4); 2]);
}

#[test]
fn the_wrong_mpiexec_gets_one_warning() {
    // Open MPI's processes would otherwise race to start a daemon each.
    let job = rust(2, "sum").launched_by(Mpi::other()).env("OMPI_MCA_ess_singleton_isolated", "1");
    let job = job.env("OMPI_MCA_btl", "self").env("UCX_TLS", "self,sm").run();
    assert_eq!((job.code, job.stdout.matches("sum 1\n").count()), (Some(0), 2), "{}", job.stderr);
    assert!(
        matches!(job.warnings()[..], [one] if one.contains("use the mpiexec")),
        "{}",
        job.stderr
    );
}

#[test]
fn the_heat_example_is_right_however_its_rows_are_shared() {
    let tests = std::env::current_exe().unwrap();
    let heat = tests.parent().unwrap().with_file_name("examples/heat-mpi");
    assert!(heat.exists(), "`cargo test` builds the example, unless it is given `--test`");
    let solve = |job: Job| job.arg("30").arg("10").run().ok();
    let alone = solve(Job::new(1, &heat));
    assert!(alone.stdout.starts_with("largest error after 10 steps: "));
    for job in [Job::new(3, &heat), Job::new(3, &heat).arg("--unbalanced")].map(solve) {
        assert_eq!(job.stdout, alone.stdout);
        let pairs = [(0, 1), (1, 0), (1, 2), (2, 1)];
        assert_eq!(job.matrix(), pairs.map(|(from, to)| (from, to, 10, 10 * 32 * 8)));
    }
}

#[test]
#[cfg_attr(not(open_mpi), ignore = "spawning is tried on Open MPI alone")]
fn a_spawned_job_leaves_its_parent_s_report_alone() {
    // Shared memory does not reach from one job to another.
    let job =
        rust(2, "spawn").env("OMPI_MCA_btl", "self,tcp").env("OMPI_MCA_btl_tcp_if_include", "lo");
    let job = job.env("TIMED_STATE_REPORT_FILE", "report").run().ok();
    let child = job.profiles().into_iter().find(|profile| profile.process.spawned).unwrap();
    let ranks = |name: String| {
        let text = std::fs::read_to_string(job.folder().join(name)).unwrap();
        serde_json::from_str::<serde_json::Value>(&text).unwrap()["ranks"].as_u64()
    };
    assert_eq!(ranks("report".into()), Some(2));
    assert_eq!(ranks(format!("report.{}", child.process.pid)), Some(1));
}

#[test]
fn two_ranks_on_one_core_are_named_and_their_work_is_gathered() {
    let report = rust(2, "one-core").run().ok().report();
    let shared = &report.0["descheduled"]["shared_cores"][0];
    assert_eq!([&shared["ranks"][0], &shared["ranks"][1]], [0, 1], "{}", report.0["descheduled"]);
    assert_eq!(shared["cores"].as_array().unwrap().len(), 1);
    assert_eq!(report.state("compute")["counters"]["flops"], 3000);
    assert_eq!(report.state("compute")["rates"]["flops"]["by_rank"]["max"], 2000);
}

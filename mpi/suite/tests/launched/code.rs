//! Call sites, and the stack samples of unmodified programs.

use serde_json::Value;
use timed_state_mpi_suite::{Ended, Job, Mpi};
use timed_state_tests::{Ran, command, line_of, sum_for};

use crate::rust;

const C: &str = include_str!("../../c/code.c");
const OPTIMISED: [&str; 3] = ["-O2", "-g", "-fopenmp"];

fn c(ranks: u32, scenario: &str) -> Job {
    Job::new(ranks, Mpi::own().compile("code.c", &OPTIMISED)).arg(scenario).preloaded()
}

fn sampled(job: Job) -> Ended {
    job.env("TIMED_STATE_STACKS", "1").run().ok()
}

fn cli(verb: &str, job: &Ended) -> String {
    Ran::of(command(env!("CARGO_BIN_EXE_mpi-command")).arg(verb).arg(job.saved())).ok().stdout
}

/// Each site's function, line and calls, by line.
fn sites(of: &Value) -> Vec<(&str, u64, u64)> {
    let site = |site: &'_ Value| (site["line"].as_u64().unwrap(), site["calls"].as_u64().unwrap());
    let all = of["call_sites"].as_array().unwrap_or_else(|| panic!("no call sites in {of}")).iter();
    let mut all: Vec<_> =
        all.map(|own| (own["function"].as_str().unwrap(), site(own).0, site(own).1)).collect();
    all.sort_by_key(|&(_, line, _)| line);
    all
}

#[test]
fn each_line_that_calls_mpi_has_its_exact_calls_and_time() {
    let report = c(2, "sites").run().ok().report();
    let [helper, thirty, long] =
        ["in a helper", "thirty times", "the long one"].map(|comment| line_of(C, comment));
    let barrier = report.state("MPI_Barrier");
    assert_eq!(
        sites(barrier),
        [("synchronise", helper, 4), ("sites", thirty, 60), ("sites", long, 2)]
    );
    assert_eq!(barrier["call_sites"], report.path("MPI_Barrier")["call_sites"]);
    let of_long =
        barrier["call_sites"].as_array().unwrap().iter().find(|site| site["line"] == long).unwrap();
    assert!(of_long["total_ns"].as_u64() >= Some(200_000_000), "{barrier}");
    let (sum, total) =
        (sum_for(&barrier["call_sites"], "", "total_ns"), report.get("MPI_Barrier", "total_ns"));
    assert!(sum.abs_diff(total) <= 10, "{barrier}");
    assert!(barrier["file"].as_str().unwrap().ends_with("c/code.c"), "{barrier}");
    assert_eq!(barrier["line"], barrier["call_sites"][0]["line"]);
}

#[test]
fn call_sites_can_be_turned_off() {
    let report = c(2, "sites").env("TIMED_STATE_STACKS", "off").run().ok().report();
    assert_eq!(report.get("MPI_Barrier", "calls"), 66);
    assert!(report.state("MPI_Barrier")["call_sites"].is_null());
}

#[test]
fn the_sites_of_a_stripped_program_stay_apart_and_merge_over_ranks() {
    let job =
        Job::new(2, Mpi::own().compile("code.c", &["-s"])).arg("sites").preloaded().run().ok();
    let report = job.report();
    let mut sites = sites(report.state("MPI_Barrier"));
    assert!(
        sites.iter().all(|(name, ..)| name.starts_with("[code.c-") && name.contains("+0x")),
        "{sites:?}"
    );
    sites.sort_by_key(|&(.., calls)| calls);
    assert_eq!(Vec::from_iter(sites.iter().map(|site| site.2)), [2, 4, 60]);
}

#[test]
fn a_rust_program_s_sites_lie_past_rsmpi() {
    let source = include_str!("../../src/bin/scenario/main.rs");
    let report = rust(3, "ring").run().ok().report();
    for (path, comment) in
        [("ring > give > MPI_Isend", "// the send"), ("ring > MPI_Wait", "// the wait")]
    {
        assert_eq!(sites(report.path(path)), [("mpi_scenario::ring", line_of(source, comment), 9)]);
    }
}

#[test]
fn a_fortran_program_s_sites_lie_past_the_bindings() {
    let job =
        Job::new(2, Mpi::own().compile("sum.F90", &["-DMODULE", "-g"])).preloaded().run().ok();
    let line = line_of(include_str!("../../c/sum.F90"), "! the sum");
    assert_eq!(sites(job.report().state("MPI_Allreduce")), [("MAIN__", line, 2)]);
}

#[test]
fn top_shows_where_a_rank_waits_and_what_a_computing_rank_last_did() {
    let job = c(2, "hangs").env("TIMED_STATE_CHECKPOINT", "20ms").run_until("computing");
    let top = cli("top", &job);
    let [receive, barrier] = ["never returns", "the last call"].map(|comment| line_of(C, comment));
    assert!(
        top.contains(&format!("rank 0 in MPI_Recv from hangs (code.c:{receive}) for ")),
        "{top}"
    );
    assert!(
        top.contains(&format!("s after MPI_Barrier from hangs (code.c:{barrier}) returned")),
        "{top}"
    );
}

#[test]
fn sampling_by_signal_disturbs_no_mpi_call() {
    let report = c(2, "exchanges").env("TIMED_STATE_STACKS", "signal,5000Hz").run().ok().report();
    assert_eq!(report.get("MPI_Allreduce", "calls"), 400);
    assert!(sum_for(&report.0["untimed_code"], "relax", "samples") > 20);
    assert!(sum_for(&report.state("MPI_Sendrecv")["code"], "", "samples") > 0);
}

#[track_caller]
fn assert_hottest(job: &Ended, function: &str, source: &str) {
    let code = &job.report().0["untimed_code"];
    let expected = (&function.into(), &line_of(source, "the hot line").into());
    assert_eq!((&code[0]["function"], &code[0]["line"]), expected, "{code}");
}

#[test]
fn optimised_c_cpp_and_fortran_get_their_functions_and_lines() {
    let of = |source| {
        sampled(
            Job::new(
                1,
                Mpi::own().compile(source, &["-O2", "-g", "-fno-inline-functions-called-once"]),
            )
            .preloaded(),
        )
    };
    assert_hottest(&sampled(c(2, "exchanges")), "relax", C);
    assert_hottest(&of("kernel.cpp"), "solver::norm<double>", include_str!("../../c/kernel.cpp"));
    assert_hottest(&of("kernel.F90"), "solver::sweep", include_str!("../../c/kernel.F90"));
}

#[test]
fn a_rank_that_finishes_its_one_phase_early_is_no_sudden_imbalance() {
    let report = cli("report", &c(2, "one_phase").run().ok());
    assert!(report.contains("2 ranks") && !report.contains("Sudden"), "{report}");
}

#[test]
fn openmp_s_workers_are_seen() {
    let report = sampled(c(1, "threads")).report();
    let region = report.state("omp parallel 0 in threads");
    assert_eq!(region["by_thread"]["threads"], 2);
    assert!(sum_for(&region["code"], "relax", "self_ns") > 0, "{region}");

    let report = sampled(c(1, "threads").env("TIMED_STATE_FILTER", "-group:OMP")).report();
    assert_eq!(report.0["threads"], 1);
    assert!(
        report.0["other_threads_ns"].as_u64() > Some(100_000_000),
        "{}",
        report.0["untimed_code"]
    );
}

fn with_plugins(scenario: &str) -> Ended {
    let job = c(1, scenario);
    for name in ["first", "second", "third"] {
        let plugin =
            Mpi::own().compile("plugin.c", &["-shared", "-fPIC", &format!("-DNAME={name}_work")]);
        std::fs::copy(plugin, job.folder().join(format!("{name}.so"))).unwrap();
    }
    sampled(job)
}

#[test]
fn a_library_that_takes_the_place_of_another_gets_its_own_names() {
    let code = &with_plugins("plugins").report().0["untimed_code"];
    let [first, second] = ["first_work", "second_work"].map(|name| sum_for(code, name, "samples"));
    assert!(first > 0 && second > first / 3 && first > second / 3, "{code}");
}

#[test]
fn a_library_that_is_rebuilt_while_it_runs_is_named_and_not_misread() {
    let job = with_plugins("rebuilt_plugin");
    let report = cli("report", &job).replace('\n', " ");
    // The file may have been opened in the moment between its loading and its replacement.
    let is_explained =
        report.contains("functions of first.so have no names, because its file was rebuilt");
    assert!(
        report.contains("first_work") != (is_explained && report.contains("[first.so]")),
        "{report}"
    );
    assert!(!report.contains("second_work") && !job.stderr.contains("second_work"), "{report}");
}

#[test]
fn a_library_that_takes_the_place_of_an_unused_one_gets_its_own_names() {
    let code = &with_plugins("unused_plugin").report().0["untimed_code"];
    assert!(
        sum_for(code, "second_work", "samples") > 0 && !code.to_string().contains("first"),
        "{code}"
    );
}

#[test]
fn a_library_that_is_overwritten_after_its_use_does_not_end_the_job() {
    let code = &with_plugins("overwritten_plugin").report().0["untimed_code"];
    assert!(
        sum_for(code, "[first.so]", "samples") + sum_for(code, "first_work", "samples") > 0,
        "{code}"
    );
}

/// Debian's LAMMPS is built with Open MPI, and is stripped of all but its exported symbols.
#[cfg(open_mpi)]
#[test]
fn lammps_computes_pair_forces_and_waits_in_its_exchange_of_forces() {
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/slab.lammps");
    let report =
        sampled(Job::new(2, "lmp").arg("-in").arg(input).env("OMP_NUM_THREADS", "1").preloaded())
            .report();
    assert_eq!(report.0["untimed_code"][0]["function"], "LAMMPS_NS::PairLJCut::compute");
    let sends = report.state("MPI_Send");
    assert_eq!(sum_for(&sends["call_sites"], "CommBrick::reverse_comm", "calls"), 2 * 201);
    assert_eq!(sum_for(&sends["call_sites"], "", "calls"), sends["calls"]);
}

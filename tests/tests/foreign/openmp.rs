//! OpenMP's parallel regions, on GCC's libgomp.

use timed_state_tests::{Ran, command};

use crate::{MS, Project};

fn regions(flags: &str) -> Project {
    let project = Project::new();
    project.build("regions", "regions.c", &format!("-O1 -fopenmp SHARED {flags}"));
    project
}

/// The paths of `work`, without the numbers and functions in the regions' names.
fn paths_of_work(ran: &Ran) -> Vec<String> {
    let short =
        |name: &str| if name.starts_with("omp parallel") { "region" } else { name }.to_owned();
    let paths = ran.report().paths().into_iter().filter(|path| path.contains("work: "));
    paths.map(|path| path.split(" > ").map(short).collect::<Vec<_>>().join(" > ")).collect()
}

#[test]
#[ignore = "needs GCC"]
fn the_workers_are_below_the_state_that_opened_the_region_with_their_imbalance() {
    let project = regions("");
    // The slow thread is the opener or a worker, and the others wait at the region's end or inside it.
    for how in ["0 end", "1 end", "0 inside", "1 inside"] {
        let ran = project.run_cleanly(&format!("regions uneven {how}"));
        let report = ran.report();
        let work = report.path("solve > omp parallel 0 in uneven > work");
        assert!(work["calls"] == 4 && work["total_ns"].as_u64() >= Some(320 * MS), "{work}");
        for state in ["solve", "omp parallel 0 in uneven"] {
            let threads = &report.state(state)["by_thread"];
            let imbalance = threads["imbalance"].as_f64().unwrap();
            assert!(threads["threads"] == 2 && imbalance > 1.3, "{how}: {threads}");
        }
        assert!(has_imbalance(&ran), "{how}: {}", report.0["findings"]);
    }
}

#[test]
#[ignore = "needs GCC"]
fn every_way_into_a_region_is_timed_and_computes_the_same() {
    // Each way of linking gives the imports another kind of slot.
    for flags in ["", "-Wl,-z,now,-z,relro", "-fno-plt", "-no-pie -fno-pie"] {
        let project = regions(flags);
        let ran = project.run_cleanly("regions all");
        let (regions, calls) = (paths_of_work(&ran), ran.report().get("work", "calls"));
        assert_eq!((&*ran.stdout, calls, regions.len()), ("2052\n", 136, 17), "{regions:#?}");
        assert!(regions.iter().all(|path| path == "solve > region > work: 8"), "{regions:#?}");
    }
}

#[test]
#[ignore = "needs GCC"]
fn that_test_reaches_every_function_by_which_libgomp_opens_a_region() {
    let project = regions("");
    let symbols = |flag: &str, file: &str| {
        let listed = Ran::of(command("nm").args(["-Dj", flag, file]).current_dir(project.0.path()));
        let names = listed.stdout.lines().filter(|name| name.starts_with("GOMP_parallel"));
        names.map(|name| name.split('@').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let library = Ran::of(command("gcc").arg("-print-file-name=libgomp.so")).ok().stdout;
    assert_eq!(symbols("-u", "regions"), symbols("--defined-only", library.trim()));
}

#[test]
#[ignore = "needs GCC"]
fn tasks_are_work_of_their_region_wherever_a_thread_runs_them() {
    let ran = regions("").run_cleanly("regions tasks");
    assert_eq!(paths_of_work(&ran), ["solve > region > work: 24"]);
    let report = ran.report();
    let idle = &report.state("omp parallel 0 in tasks")["counters"]["workers_idle_ns"];
    let waited = report.get("omp barrier", "self_ns") + idle.as_u64().unwrap_or(0);
    assert!(waited < report.get("work", "total_ns") / 4, "{waited}");
}

#[test]
#[ignore = "needs GCC"]
fn any_number_of_tasks_get_their_data_and_stay_in_their_region() {
    let ran = Project::new()
        .build("tasks", "tasks.cpp", "-std=c++17 -fopenmp SHARED")
        .run_cleanly("tasks");
    assert_eq!(ran.stdout, format!("{} 1045\n", 599 * 300 + 100 + 7 + 45));
    let paths = ran.report().paths().into_iter().filter(|path| path.contains("work"));
    assert!(
        matches!(&paths.collect::<Vec<_>>()[..], [one] if one.ends_with("in main > work: 622"))
    );
}

fn has_imbalance(ran: &Ran) -> bool {
    let report = ran.report();
    let mut findings = report.0["findings"].as_array().unwrap().iter();
    findings.any(|finding| finding["kind"] == "load_imbalance" && finding["state"] == "solve")
}

#[test]
#[ignore = "needs GCC"]
fn imbalance_is_judged_in_each_region_and_not_by_the_threads_totals() {
    let project = regions("");
    assert!(has_imbalance(&project.run_cleanly("regions in-turn")));
    // libgomp starts new threads for each nested region, so no two have the same total.
    let mut even = project.command("regions many-nested");
    assert!(!has_imbalance(&Ran::of(even.env("OMP_MAX_ACTIVE_LEVELS", "2")).ok()));
}

#[test]
#[ignore = "needs GCC"]
fn regions_nest_and_may_be_cancelled_or_turned_off() {
    let project = regions("");
    let with = |name: &str, value: &str, line: &str| {
        paths_of_work(&Ran::of(project.command(line).env(name, value)).ok())
    };
    assert_eq!(
        with("OMP_MAX_ACTIVE_LEVELS", "2", "regions nested"),
        ["solve > region > region > work: 4"]
    );
    assert_eq!(with("OMP_CANCELLATION", "true", "regions cancelled"), ["solve > region > work: 2"]);
    assert_eq!(with("TIMED_STATE_FILTER", "-group:OMP", "regions nested"), ["solve > work: 2"]);
}

#[test]
#[ignore = "needs GCC"]
fn a_plug_in_keeps_a_private_copy_of_libgomp() {
    let project = Project::new();
    let library = Ran::of(command("gcc").arg("-print-file-name=libgomp.so")).ok().stdout;
    let mut bytes = std::fs::read(library.trim()).unwrap();
    let name = bytes.windows(13).position(|text| text == b"libgomp.so.1\0").unwrap();
    bytes[name..name + 12].copy_from_slice(b"libgomp-2.so");
    std::fs::write(project.0.path().join("libgomp-2.so"), bytes).unwrap();
    let flags = "-O1 -fopenmp -DPLUG_IN -shared -fPIC SHARED -Wl,--as-needed";
    project.build("a.so", "regions.c", flags);
    project.build("b.so", "regions.c", &format!("{flags} libgomp-2.so -Wl,-rpath,$ORIGIN"));
    let ran =
        project.build("loader", "loader.c", "").run("loader open:a open:b assemble:a assemble:b");
    assert_eq!((&*ran.stdout, ran.report().get("work", "calls")), ("2052\n2052\n", 272));
    assert!(paths_of_work(&ran).iter().all(|path| path == "solve > region > work: 16"));
}

fn check_waits(flags: &str) {
    let project = Project::new();
    project.build("waits", "waits.c", flags);
    let report = |how: &str| {
        let ran = project.compare(&format!("TIMED_STATE_REPORT=json $RUN ./waits {how}"));
        assert_eq!(ran.warnings(), [""; 0]);
        ran.report()
    };
    let waits = [
        ("single", "omp barrier"),
        ("critical", "omp critical (wait)"),
        ("taskwait", "omp taskwait"),
        ("taskgroup", "omp taskwait"),
    ];
    for (how, state) in waits {
        let report = report(how);
        let regions = report.0["tree"].as_array().unwrap();
        assert!(regions.len() == 1 && regions[0]["calls"] == 5, "{how}: {:?}", report.paths());
        assert!(regions[0]["name"].as_str().unwrap().ends_with(" in main"), "{:?}", report.paths());
        assert!(report.get(state, "self_ns") > 40 * MS, "{how}: {}", report.state(state));
        assert!(
            regions[0]["self_ns"].as_u64().unwrap() + regions[0]["helper_ns"].as_u64().unwrap()
                >= 99 * MS,
            "{how}: {}",
            regions[0]
        );
    }
    assert!(report("end").0["counters"]["workers_idle_ns"].as_u64() > Some(40 * MS));
}

#[test]
#[ignore = "needs GCC"]
fn every_way_of_waiting_is_timed_in_gcc_s_code() {
    check_waits("-O1 -fopenmp");
}

#[test]
#[ignore = "needs Clang and libomp"]
fn every_way_of_waiting_is_timed_in_clang_s_code() {
    check_waits("CLANG -O1 -fopenmp");
}

#[test]
#[ignore = "needs GCC"]
fn a_scaling_study_counts_the_whole_team_and_has_its_factors() {
    let project = Project::new();
    project.build("sleepers", "sleepers.c", "-fopenmp");
    let runs = "for n in 1 2 4 8; do OMP_WAIT_POLICY=passive OMP_NUM_THREADS=$n TIMED_STATE_DIR=study $RUN ./sleepers; done";
    project.shell(runs).ok();
    let mut scale = timed_state_tests::command(env!("CARGO_BIN_EXE_command"));
    scale.args(["scale", "study", "--by=threads", "--format=json"]).current_dir(project.0.path());
    let study = timed_state_tests::Ran::of(&mut scale).ok().report().0;
    let runs = study["runs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["threads"])), [1, 2, 4, 8]);
    let figure = |key: &str| runs[3][key].as_f64().unwrap();
    assert!(
        figure("global_efficiency") <= figure("efficiency") + 1e-9 && figure("load_balance") > 0.0,
        "{study}"
    );
}

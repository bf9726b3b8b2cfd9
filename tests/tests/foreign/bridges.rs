//! The annotations that programs have for NVTX and Kokkos. PETSc's need an MPI, and are tested with the wrappers.

use serde_json::json;
use timed_state_tests::{Ran, command, nvtx_flags};

use crate::{MS, Project};

const KOKKOS: &str = "-O1 -isystem /usr/include/trilinos -ltrilinos_kokkoscore";

fn with_ranges() -> Project {
    let project = Project::new();
    project.build("ranges", "ranges.c", &nvtx_flags());
    project
}

fn compare(project: &Project, line: &str) -> Ran {
    project.compare(&format!("TIMED_STATE_REPORT=json $RUN {line}"))
}

#[test]
#[ignore = "needs GCC, and NVTX's headers"]
fn ranges_from_c_are_states() {
    let ran = compare(&with_ranges(), "./ranges");
    let report = ran.report();
    assert_eq!(ran.warnings(), [""; 0]);
    for name in ["step", "left", "right", "Δt", "by attributes", "registered", "started"] {
        assert_eq!(
            json!([report.state(name)["group"], report.get(name, "calls")]),
            json!(["NVTX", 10])
        );
    }
    assert_eq!(report.path("step > left")["calls"], 10);
    let total = |name| report.get(name, "total_ns");
    assert!(total("started") >= 20 * MS && total("step") >= total("started") + 40 * MS);
}

#[test]
#[ignore = "needs GCC, and NVTX's headers"]
fn a_mistake_in_ranges_costs_one_warning() {
    let project = with_ranges();
    for (mistake, words) in [
        ("null", "has no name"),
        ("handle", "has no name"),
        ("version", "unknown version 99"),
        ("pop", "has not begun"),
        ("push", "never ended"),
        ("elsewhere", "by another thread"),
    ] {
        let ran = compare(&project, &format!("./ranges {mistake}"));
        assert!(
            matches!(ran.warnings()[..], [one] if one.contains(words)),
            "{mistake}: {}",
            ran.stderr
        );
        assert!(mistake == "push" || ran.report().path("last")["calls"] == 1);
    }
    for harmless in ["threads", "fork"] {
        let ran = compare(&project, &format!("./ranges {harmless}"));
        assert_eq!((ran.warnings(), ran.report().get("last", "calls")), (vec![], 1));
    }
}

#[test]
#[ignore = "needs GCC, and NVTX's headers"]
fn a_name_for_each_step_leaves_room_for_later_names() {
    let report = compare(&with_ranges(), "./ranges names").report();
    assert_eq!(
        ["step 0", "step #", "last"].map(|name| report.get(name, "calls")),
        [1, 10_000 - 2048, 1]
    );
}

#[test]
#[ignore = "needs GCC, and NVTX's headers"]
fn another_tool_keeps_the_ranges() {
    let project = with_ranges();
    project.build("listener.so", "listener.c", &format!("-shared -fPIC {}", nvtx_flags()));
    let ran = project.compare("NVTX_INJECTION64_PATH=$PWD/listener.so $RUN ./ranges");
    assert!(
        ran.stdout.contains("[by attributes ]") && !ran.stderr.contains("last"),
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "needs Python with nvtx"]
fn ranges_from_python_are_states_and_the_budget_applies() {
    let script = "import nvtx
@nvtx.annotate()
def sweep():
    with nvtx.annotate('halo', domain='solver'): pass
for _ in range(300_000): sweep()
nvtx.end_range(nvtx.start_range('output'))";
    let python = std::env::var("PYTHON").unwrap();
    Ran::of(command(&python).args(["-c", "import nvtx"])).ok();
    let ran = compare(&Project::new(), &format!("{python} -c \"{script}\""));
    let report = ran.report();
    assert_eq!(
        ["sweep", "halo", "output"].map(|name| report.get(name, "calls")),
        [300_000, 300_000, 1]
    );
    assert!(
        report.state("halo")["estimated"] == true || report.state("halo")["calls_only"] == true
    );
    assert_eq!(ran.warnings(), [""; 0]);
}

#[test]
#[ignore = "needs g++ and Trilinos's Kokkos"]
fn kokkos_s_kernels_regions_and_copies_are_states_with_readable_names() {
    let project = Project::new();
    project.build("kernels", "kokkos.cpp", KOKKOS);
    let ran = compare(&project, "./kernels");
    let report = ran.report();
    assert_eq!(ran.warnings(), [""; 0]);
    for name in [
        "fill",
        "heat::Scale",
        "main::{lambda#2}",
        "deep_copy Host to Host",
        "Kokkos::View::initialization",
    ] {
        assert_eq!(report.path(&format!("step > {name}"))["calls"], 50, "{name}");
    }
    assert_eq!(report.state("deep_copy Host to Host")["counters"]["copied"], 50 * 800_000);
    let states = report.0["states"].as_array().unwrap().iter();
    assert!(states.filter(|state| state["group"] == "Kokkos").count() < 10);

    assert_eq!(compare(&project, "./kernels unbalanced").warnings().len(), 1);
    // Kokkos fails if its argument and its variable name two libraries.
    assert_eq!(compare(&project, "./kernels --kokkos-tools-library=libm.so.6").code, Some(0));
}

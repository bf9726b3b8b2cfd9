//! Time is charged to the program that spent it, and findings name code that the user can change.

use timed_state_tests::{Ran, Report, line_of, sum_for};

use crate::{MS, Project};

fn report(what: &str) -> Report {
    let project = Project::new();
    project.build("charged", "charged.c", "-g -O1 SHARED");
    let mut program = project.command(&format!("charged {what}"));
    Ran::of(program.env("TIMED_STATE_STACKS", "signal,1000Hz")).ok().report()
}

fn about_untimed(report: &Report) -> &serde_json::Value {
    report.0["findings"].as_array().unwrap().iter().find(|it| it["kind"] == "untimed").unwrap()
}

#[test]
#[ignore = "needs GCC"]
fn what_the_process_did_before_exec_is_left_out() {
    let project = Project::new();
    project.build("charged", "charged.c", "-g -O1 SHARED");
    let report = project.run_cleanly("charged launches").report();
    let count = |name: &str| report.0["counters"][name].as_u64().unwrap();
    assert!((200 * MS..400 * MS).contains(&count("cpu_ns")), "{}", report.0);
    assert!(count("page_faults") < 10_000, "{}", report.0);
}

#[test]
#[ignore = "needs GCC"]
fn a_finding_names_the_caller_of_the_c_library() {
    let report = report("dumps");
    let finding = about_untimed(&report);
    assert_eq!(finding["function"], "write_dump", "{finding}");
    let text = finding["text"].as_str().unwrap();
    assert!(
        text.starts_with("Hot spot: ") && text.contains("write_dump (mostly in callees"),
        "{text}"
    );
    assert!(finding["advice"].as_str().unwrap().contains("charged.c:"), "{finding}");
}

#[test]
#[ignore = "needs GCC"]
fn no_function_is_charged_with_a_pause() {
    let report = report("pauses");
    let samples = |function| sum_for(&report.0["untimed_code"], function, "samples");
    assert_eq!(samples("warm_up"), 0);
    assert!(samples("solve") > 10 && samples("(recording paused)") > samples("solve"));
    assert_eq!(about_untimed(&report)["function"], "solve");
}

#[test]
#[ignore = "needs GCC"]
fn each_inlined_lambda_is_a_function_with_the_name_of_its_holder() {
    let project = Project::new();
    project.build("lambdas", "lambdas.cpp", "-g -O2 SHARED");
    let mut program = project.command("lambdas");
    let report = Ran::of(program.env("TIMED_STATE_STACKS", "signal,1000Hz")).ok().report();
    let code = &report.state("all")["code"];
    let [advects, diffuses] = ["// advects", "// diffuses"].map(|comment| {
        let line = line_of(include_str!("c/lambdas.cpp"), comment);
        sum_for(code, &format!("Solver::step::(lambda at line {line})"), "samples")
    });
    assert!(advects > diffuses && diffuses > 3, "{code}");
}

#[test]
#[ignore = "needs GCC"]
fn overloads_static_functions_and_plug_ins_at_one_address_stay_apart() {
    let project = Project::new();
    project.build("fluid.so", "namesakes.cpp", "-O1 -shared -fPIC -DPLUGIN=fluid");
    project.build("solid.so", "namesakes.cpp", "-O1 -shared -fPIC -DPLUGIN=solid");
    project.build("other.o", "other.cpp", "-O1 -c");
    project.build("namesakes", "namesakes.cpp", "-O1 other.o SHARED");
    let report = Ran::of(project.command("namesakes").env("TIMED_STATE_STACKS", "signal,1000Hz"))
        .ok()
        .report();
    let samples =
        |state: &str, function: &str| sum_for(&report.state(state)["code"], function, "samples");
    for function in ["solve(int)", "solve(double)", "sweep (namesakes.cpp)", "sweep (other.cpp)"] {
        assert!(samples("all", function) > 5, "{function}: {}", report.state("all")["code"]);
    }
    for (own, other) in [("fluid", "solid"), ("solid", "fluid")] {
        let wrong = samples(own, other) + samples(own, "[unloaded library]");
        assert!(samples(own, own) > 10 && wrong == 0, "{}", report.state(own)["code"]);
    }
}

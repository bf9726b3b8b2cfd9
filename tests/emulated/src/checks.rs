//! What the reports of the subjects must say.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

macro_rules! checks {
    ($($name:ident),* $(,)?) => {
        pub const ALL: &[(&str, fn())] = &[$((stringify!($name), $name)),*];
    };
}

checks!(
    an_ordinary_user_gets_each_state_s_instructions_and_cycles,
    an_event_that_the_processor_lacks_costs_one_line_and_the_others_go_on,
    a_paranoid_kernel_costs_one_line_that_names_the_setting,
    a_container_s_filter_costs_one_line_that_names_it,
    counters_that_another_tool_takes_are_never_scaled_or_shown_as_whole,
    a_descriptor_that_the_program_reuses_is_left_alone,
    many_threads_leave_the_program_its_descriptors,
    an_ordinary_user_s_stacks_are_unwound_and_a_paranoid_kernel_leaves_the_signal,
    threads_past_the_limit_on_locked_memory_cost_one_line,
);

struct Ran {
    warnings: Vec<String>,
    report: Value,
}

impl Ran {
    fn state(&self, name: &str) -> &Value {
        self.report["states"]
            .as_array()
            .unwrap()
            .iter()
            .find(|state| state["name"] == name)
            .unwrap()
    }

    /// A state's own count is that of its loops, and at most `slack` for our work around its calls.
    #[track_caller]
    fn assert_counted(&self, name: &str, metric: &str, expected: u64, slack: u64) {
        let counted = self.state(name)["counters"][metric].as_u64().unwrap_or(0);
        println!("  {name}: {counted} {metric} for {expected}");
        assert!((expected..=expected + slack).contains(&counted), "{}", self.state(name));
    }

    #[track_caller]
    fn assert_one_warning(&self, parts: [&str; 2]) {
        let names_all = |line: &String| parts.iter().all(|part| line.contains(part));
        assert!(matches!(&self.warnings[..], [line] if names_all(line)), "{:?}", self.warnings);
    }

    #[track_caller]
    fn assert_only_the_system_counted(&self) {
        let counters = &self.state("inner")["counters"];
        assert!(
            counters["instructions"].is_null() && counters["cpu_ns"].as_u64() > Some(0),
            "{counters}"
        );
    }
}

fn subject(name: &str, counters: &str, paranoia: u32) -> Command {
    std::fs::write("/proc/sys/kernel/perf_event_paranoid", paranoia.to_string()).unwrap();
    let mut command = Command::new("/init");
    command.arg(name).env("TIMED_STATE_COUNTERS", counters).env("TIMED_STATE_REPORT", "json");
    command.uid(1000).stdin(Stdio::inherit());
    command
}

fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{text}");
    let (warnings, report) = text.split_at(text.find("{\"format\"").unwrap());
    Ran { warnings: warnings.lines().map(String::from).collect(), report: report.parse().unwrap() }
}

fn an_ordinary_user_gets_each_state_s_instructions_and_cycles() {
    let ran = run(&mut subject("loops", "instructions,cycles", 2));
    assert_eq!(ran.warnings, [""; 0]);
    ran.assert_counted("inner", "instructions", 10_000_000, 10_000);
    ran.assert_counted("worker", "instructions", 7_000_000, 2000);
    ran.assert_counted("outer", "instructions", 3_000_000, 100_000);
    // The emulated processor takes one cycle for each instruction.
    let per_cycle = ran.state("inner")["derived"]["instructions_per_cycle"].as_f64().unwrap();
    assert!((per_cycle - 1.0).abs() < 0.001, "{per_cycle}");
    assert!(ran.state("outer")["counters_total"]["instructions"].as_u64() > Some(20_000_000));
    assert!(ran.report["counters"]["instructions"].as_u64() > Some(20_000_000));
}

fn an_event_that_the_processor_lacks_costs_one_line_and_the_others_go_on() {
    let ran = run(&mut subject("loops", "cache_misses,instructions", 2));
    ran.assert_one_warning(["without cache_misses:", "no such event"]);
    ran.assert_counted("inner", "instructions", 10_000_000, 10_000);
    assert!(ran.state("inner")["counters"]["cache_misses"].is_null());
}

fn a_paranoid_kernel_costs_one_line_that_names_the_setting() {
    let ran = run(&mut subject("loops", "instructions,cycles,cpu_ns", 3));
    ran.assert_one_warning(["without cycles, instructions:", "perf_event_paranoid is 3"]);
    ran.assert_only_the_system_counted();
}

/// Has `perf_event_open` fail as Docker's default profile does.
fn forbid_perf() -> std::io::Result<()> {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::SYS_perf_event_open as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: 4, filter: steps.as_mut_ptr() };
    // SAFETY: the program and its steps outlive the call, which copies them.
    let failed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) != 0
            || libc::prctl(
                libc::PR_SET_SECCOMP,
                u64::from(libc::SECCOMP_MODE_FILTER),
                &raw const program,
            ) != 0
    };
    if failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
}

fn a_container_s_filter_costs_one_line_that_names_it() {
    let mut command = subject("loops", "instructions,cpu_ns", 2);
    // SAFETY: the hook makes only system calls.
    let ran = run(unsafe { command.pre_exec(forbid_perf) });
    ran.assert_one_warning(["without instructions:", "in a container"]);
    ran.assert_only_the_system_counted();
}

fn assert_stopped(ran: &Ran) {
    ran.assert_one_warning(["have stopped", "another tool"]);
    ran.assert_counted("before", "instructions", 2_000_000, 2000);
    ran.assert_counted("after", "instructions", 0, 0);
    assert_eq!(ran.report["incidents"]["threads_missing_counters"], 1);
}

fn counters_that_another_tool_takes_are_never_scaled_or_shown_as_whole() {
    assert_stopped(&run(subject("loses-the-counters", "instructions", 2).uid(0)));
}

fn a_descriptor_that_the_program_reuses_is_left_alone() {
    assert_stopped(&run(&mut subject("reuses-the-descriptors", "instructions", 2)));
}

fn many_threads_leave_the_program_its_descriptors() {
    let ran = run(&mut subject("many-threads", "instructions", 2));
    assert!(ran.report["incidents"]["threads_missing_counters"].as_u64() >= Some(24));
    ran.assert_one_warning(["without instructions:", "ulimit -n"]);
}

fn sampled(name: &str, how: &str, paranoia: u32) -> Command {
    let mut command = subject(name, "", paranoia);
    command.env("TIMED_STATE_STACKS", how);
    command
}

fn an_ordinary_user_s_stacks_are_unwound_and_a_paranoid_kernel_leaves_the_signal() {
    run(&mut sampled("loops", "1", 3)).assert_one_warning(["paranoid is 3", "STACKS=signal"]);
    for (how, paranoia) in [("1", 2), ("signal", 3)] {
        let ran = run(&mut sampled("long-call", how, paranoia));
        assert_eq!(ran.warnings, [""; 0]);
        let first = &ran.state("long")["code"][0];
        println!("  {how}: {first}");
        // The emulated processor takes a nanosecond for each instruction.
        assert!(first["function"].as_str().unwrap().ends_with("subjects::execute"));
        assert!((180_000_000..=220_000_000).contains(&first["self_ns"].as_u64().unwrap()));
        assert_eq!(ran.report["metadata"]["callers"], "long_call > call_execute > execute");
    }
}

fn threads_past_the_limit_on_locked_memory_cost_one_line() {
    let mut command = sampled("many-threads", "1", 2);
    // SAFETY: the hook makes only a system call, with a pointer to a live value.
    let ran = run(unsafe {
        command.pre_exec(|| {
            libc::setrlimit(libc::RLIMIT_MEMLOCK, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            Ok(())
        })
    });
    ran.assert_one_warning(["some threads get no stack samples", "ulimit -l"]);
    assert!(ran.report["incidents"]["threads_without_stack_samples"].as_u64() > Some(0));
}

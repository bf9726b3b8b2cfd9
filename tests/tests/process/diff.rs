//! `timed-state diff`, on runs whose every duration is given.

use std::sync::Arc;

use serde_json::{Value, json};
use timed_state_profile::{
    Build, Ending, MetricId, Profile, StateInfo, StateTable, Stats, Thread, Tree, file,
};
use timed_state_tests::Ran;

use crate::{Folder, MS, cli};

/// A run in which `step` calls each state with these durations.
pub fn saved(states: &[(&str, Vec<u64>)], change: impl FnOnce(&mut Profile)) -> Folder {
    let (mut table, mut tree) = (StateTable::default(), Tree::<Stats>::default());
    let step = tree.child(None, table.insert(StateInfo::new("app", "step")));
    tree[step] = Stats { calls: 1, total_ns: MS, self_ns: MS, ..Stats::default() };
    for (name, durations) in states {
        let (path, sum) = (
            tree.child(Some(step), table.insert(StateInfo::new("app", name))),
            durations.iter().sum(),
        );
        tree[path] = Stats {
            calls: durations.len() as u64,
            total_ns: sum,
            self_ns: sum,
            ..Stats::default()
        };
        durations.iter().for_each(|&ns| tree[path].durations.record(ns, 1));
        tree[step].total_ns += sum;
    }
    let mut profile = Profile {
        states: Arc::new(table.as_slice().to_vec()),
        threads: vec![Thread { tree, ..Thread::default() }],
        ending: Ending::Finished,
        ..Profile::default()
    };
    profile.clock.call_cost_ps = 20_000;
    change(&mut profile);
    let folder = Folder::new();
    std::fs::write(folder.0.path().join("run.tsp"), file::encode(&profile)).unwrap();
    folder
}

/// 100 calls of about `percent` of a millisecond.
fn calls(percent: u64) -> Vec<u64> {
    (0..100).map(|call| (MS + call * 100) * percent / 100).collect()
}

fn usual() -> Folder {
    saved(&[("a", calls(100)), ("b", calls(100))], |_| ())
}

fn diff(old: &Folder, new: &Folder, options: &[&str]) -> Ran {
    Ran::of(cli().args(["diff", old.path(), new.path()]).args(options))
}

/// The exit status at 10%, and the first state with its verdict.
fn gate(new: &Folder) -> (Option<i32>, String) {
    let ran = diff(&usual(), new, &["--fail-above", "10%", "--format", "json"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let first = &report["comparisons"][0]["states"][0];
    (
        ran.code,
        format!("{} {}", first["name"].as_str().unwrap(), first["verdict"].as_str().unwrap()),
    )
}

#[test]
fn the_state_whose_own_time_moved_comes_first_and_fails_the_gate() {
    let slower = saved(&[("b", calls(120)), ("a", calls(100))], |_| ());
    assert_eq!(gate(&slower), (Some(1), "b slower".into()));
    assert!(diff(&usual(), &slower, &[]).ok().stdout.contains("By state: b +20.1 ms (+20.0%)."));
    assert_eq!(
        gate(&saved(&[("a", calls(100)), ("b", calls(105))], |_| ())),
        (Some(0), "b unchanged".into())
    );
    assert_eq!(
        gate(&saved(&[("a", calls(50)), ("b", calls(100))], |_| ())),
        (Some(0), "a faster".into())
    );
    assert_eq!(
        gate(&saved(&[("a", calls(100).repeat(2)), ("b", calls(100))], |_| ())),
        (Some(1), "a slower".into())
    );
    assert_eq!(gate(&saved(&[("a", calls(130)), ("b", calls(130))], |_| ())).0, Some(1));
}

#[test]
fn calls_of_several_lengths_count_with_all_their_time() {
    let run = |large| saved(&[("a", [calls(100), calls(large)].concat())], |_| ());
    let ran = diff(&run(180), &run(288), &["--fail-above=10%"]);
    assert!(
        ran.stdout.starts_with("Slower: wall time 282 ms to 391 ms, +38.4% (+24% to +53%)."),
        "{}",
        ran.stdout
    );
    assert_eq!(ran.code, Some(1));
}

#[test]
fn work_that_has_moved_is_no_change() {
    for other in ["b", "new"] {
        let mut states = vec![("a", calls(100)[..1].to_vec()), ("b", calls(100))];
        states.retain(|&(name, _)| name != other);
        states.push((other, calls(if other == "b" { 199 } else { 99 })));
        let text = diff(&usual(), &saved(&states, |_| ()), &["--fail-above=10%"]).ok().stdout;
        assert!(
            text.starts_with("Unchanged: ") && text.contains(&format!("{other} +99.5 ms")),
            "{text}"
        );
    }
}

#[test]
fn the_wait_for_a_core_excuses_a_run_unless_its_own_threads_are_too_many() {
    let waiting = |threads: u32| {
        saved(&[("a", calls(200)), ("b", calls(200))], |profile| {
            let lead = &mut profile.threads[0];
            profile.wall_ns = lead.tree.timed_ns();
            (lead.span_ns, lead.cores) = (profile.wall_ns, [0].into_iter().collect());
            let half = u128::from(profile.wall_ns / 2);
            lead.counters =
                [(MetricId::CPU_TIME, half), (MetricId::CORE_WAIT, half)].into_iter().collect();
            let others =
                Vec::from_iter((1..threads).map(|number| Thread { number, ..lead.clone() }));
            profile.threads.extend(others);
        })
    };
    let text = diff(&usual(), &waiting(1), &["--fail-above=10%"]).ok().stdout.replace('\n', " ");
    assert!(text.starts_with("Unchanged: wall time 202 ms to 403 ms, +99.5%"), "{text}");
    assert!(text.contains("without that: 202 ms to 201 ms"), "{text}");
    assert_eq!(diff(&usual(), &waiting(2), &["--fail-above=10%"]).code, Some(1));
}

#[test]
fn a_few_very_slow_calls_are_not_their_own_noise() {
    for (count, ms) in [(8, 500), (1, 3000)] {
        let slow = [vec![ms * MS; count], calls(100)[count..].to_vec()].concat();
        assert_eq!(
            gate(&saved(&[("a", slow), ("b", calls(100))], |_| ())),
            (Some(1), "a slower".into())
        );
    }
}

/// The verdict of each row at 10%, by name, and the exit status.
fn verdicts(arguments: &[&str]) -> (Option<i32>, Value) {
    let ran =
        Ran::of(cli().arg("diff").args(arguments).args(["--fail-above=10%", "--format=json"]));
    let comparison = &serde_json::from_str::<Value>(&ran.stdout).unwrap()["comparisons"][0];
    let rows = comparison["states"].as_array().unwrap().iter().chain([&comparison["wall"]]);
    let rows = rows.filter_map(|row| Some((row["name"].as_str()?, row["verdict"].clone())));
    (ran.code, rows.collect())
}

/// Gives the run so much time in no state.
fn with_untimed(ms: u64) -> impl FnOnce(&mut Profile) {
    move |profile| {
        profile.wall_ns = profile.threads[0].tree.timed_ns() + ms * MS;
        profile.threads[0].span_ns = profile.wall_ns;
    }
}

#[test]
fn time_in_no_state_fails_the_gate_though_every_state_got_faster() {
    let old = saved(&[("a", calls(100))], with_untimed(2000));
    let new = saved(&[("a", calls(50))], with_untimed(17_000));
    let (code, rows) = verdicts(&[old.path(), new.path()]);
    assert_eq!(code, Some(1));
    assert_eq!(
        [&rows["a"], &rows["(untimed)"], &rows["(wall time)"]],
        ["faster", "slower", "slower"]
    );
}

#[test]
fn a_change_of_under_a_hundredth_of_the_run_passes() {
    let run = |ns| saved(&[("a", calls(100)), ("tiny", vec![ns; 10])], |_| ());
    let (code, rows) = verdicts(&[run(10_000).path(), run(50_000).path()]);
    assert_eq!((code, &rows["tiny"]), (Some(0), &"unchanged".into()));
}

#[test]
fn waiting_is_no_state_s_own_time() {
    let job = |late| {
        let folder = Folder::new();
        let cost = move |rank, _| if rank == 1 { late } else { 1e6 };
        timed_state_tests::simulated::Job::new(2, 100).with("sweep", cost).save(folder.0.path());
        folder
    };
    let text = diff(&job(1e6), &job(2e6), &[]).ok().stdout;
    let explained = "By state: sweep +50.0 ms (+50.0%).\nBy kind of time: ";
    assert!(
        text.starts_with("Slower: wall time 100 ms to 200 ms") && text.contains(explained),
        "{text}"
    );
    assert!(text.contains("waiting in MPI +50.0 ms"), "{text}");
}

/// The comparison of runs that took these percentages of the usual time. They took turns, or else all old ones came first.
fn of_runs(old: &[u64], new: &[u64], in_turn: bool) -> Value {
    let [old, new] = [(0, old), (1, new)].map(|(side, runs)| {
        let began = |at: u64| if in_turn { 2 * at + side } else { 100 * side + at };
        let run = |(at, &percent)| {
            saved(&[("a", calls(percent))], |profile| profile.process.started_unix_ns = began(at))
        };
        Vec::from_iter((0..).zip(runs).map(run))
    });
    let mut command = cli();
    command.args(["diff", "--fail-above=10%", "--format=json"]).args(old.iter().map(Folder::path));
    Ran::of(command.arg("--new").args(new.iter().map(Folder::path))).report().0["comparisons"][0]
        .take()
}

#[test]
fn runs_that_took_turns_are_paired_so_that_a_drifting_machine_hides_nothing() {
    let old = [100, 180, 120, 250, 90, 140, 300, 110, 160];
    let new = [78, 130, 95, 170, 70, 100, 230, 80, 125];
    let [paired, apart] = [true, false].map(|in_turn| of_runs(&old, &new, in_turn));
    assert_eq!(json!([paired["paired"], paired["wall"]["verdict"]]), json!([true, "faster"]));
    assert_eq!(json!([apart["paired"], apart["wall"]["verdict"]]), json!([false, "cannot tell"]));
}

#[test]
fn noisy_runs_get_their_measured_change_and_the_runs_that_would_settle_it() {
    let unsure = of_runs(&[100, 101, 140], &[150, 145, 115], false);
    let text = "Cannot tell: wall time 115 ms to 138 ms, +20.1% (-15% to +55%). About 7 runs of each side would settle it.";
    assert_eq!(
        json!([unsure["text"], unsure["runs_needed"], unsure["regression"]]),
        json!([text, 7, false])
    );
    assert_eq!(of_runs(&[100, 101, 103], &[121, 120, 124], false)["regression"], true);
}

#[test]
fn a_single_run_has_the_scatter_of_its_steps() {
    let job = |slow_step_ns: f64| {
        let folder = Folder::new();
        let cost = move |_, step| if step == 50 { slow_step_ns } else { 1e6 };
        timed_state_tests::simulated::Job::new(1, 100).with("sweep", cost).save(folder.0.path());
        folder
    };
    let text = diff(&job(1e6), &job(21e6), &["--fail-above=10%"]).ok().stdout;
    assert!(text.starts_with("Cannot tell: wall time 100 ms to 120 ms, +20.0%"), "{text}");
}

#[test]
fn compare_runs_two_programs_in_turn_and_keeps_the_runs() {
    let folder = Folder::new();
    let program = |name: &str| {
        format!(
            "echo {name} >> order; {} plain",
            crate::scenario("plain", &[]).get_program().display()
        )
    };
    let compare = |old: &str, new: &str| {
        Ran::of(
            cli()
                .args(["compare", old, new, "--max-runs=2", "--format=json"])
                .current_dir(folder.path()),
        )
    };
    let ran = compare(&program("old"), &program("new")).ok();
    let order = std::fs::read_to_string(folder.0.path().join("order")).unwrap();
    assert_eq!(order, "old\nnew\nnew\nold\n");
    assert!(ran.stderr.contains("pair 2 of at most 2: "), "{}", ran.stderr);
    let comparison = ran.report().0["comparisons"][0].take();
    assert_eq!(comparison["paired"], true);

    let again = ran.stderr.trim_end().rsplit_once("timed-state diff").unwrap().1;
    let mut shell = timed_state_tests::command("sh");
    shell.arg("-c").arg(format!("\"$0\" diff --format=json {again}")).arg(cli().get_program());
    let repeated = Ran::of(shell.current_dir(folder.path())).ok().report().0;
    assert_eq!(repeated["comparisons"][0]["wall"], comparison["wall"]);

    for (new, cause) in [("echo no mesh; exit 3", "no mesh"), ("true", "has saved no run")] {
        let ran = compare(&program("old"), new);
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn runs_on_different_numbers_of_ranks_are_compared_rank_by_rank() {
    let job = |size: u32, percent| {
        let folder = Folder::new();
        for rank in 0..size {
            let one = saved(&[("a", calls(percent))], |profile| {
                (profile.process.rank, profile.process.size) = (rank, Some(size));
            });
            std::fs::copy(&one.files()[0], folder.0.path().join(format!("{rank}.tsp"))).unwrap();
        }
        folder
    };
    for (percent, verdict) in [(50, "faster"), (100, "unchanged"), (130, "slower")] {
        assert_eq!(verdicts(&[job(2, 100).path(), job(4, percent).path()]).1["a"], verdict);
    }
}

#[test]
fn a_benchmark_that_has_vanished_does_not_pass_unless_that_is_allowed() {
    let baseline = |names: &[&str]| {
        let (folder, run) = (Folder::new(), usual());
        for place in names.iter().map(|name| folder.0.path().join(name)) {
            std::fs::create_dir(&place).unwrap();
            std::fs::copy(&run.files()[0], place.join("run.tsp")).unwrap();
        }
        folder
    };
    let (old, new) = (baseline(&["solve", "assemble"]), baseline(&["solve"]));
    let ran = diff(&old, &new, &["--fail-above=10%"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("has assemble"), "{}", ran.stderr);
    diff(&old, &new, &["--fail-above=10%", "--allow-missing"]).ok();
    diff(&new, &old, &["--fail-above=10%"]).ok();
}

#[test]
fn the_time_that_mpi_takes_to_start_is_no_regression() {
    let run = |ms| {
        saved(&[("a", calls(100)), ("MPI_Init", vec![ms * MS])], |profile| {
            Arc::make_mut(&mut profile.states)[2].group = "MPI".into();
        })
    };
    diff(&run(100), &run(900), &["--fail-above", "10%"]).ok();
}

#[test]
fn a_benchmark_that_cannot_be_compared_hides_no_other() {
    let baseline = |percent, odd: &Folder| {
        let folder = Folder::new();
        for (name, run) in [("solve", &saved(&[("a", calls(percent))], |_| ())), ("odd", odd)] {
            let place = folder.0.path().join(name);
            std::fs::create_dir(&place).unwrap();
            std::fs::copy(&run.files()[0], place.join("run.tsp")).unwrap();
        }
        folder
    };
    let empty = saved(&[], |profile| profile.threads.clear());
    for (odd, code) in [(&empty, 1), (&usual(), 2)] {
        let ran = diff(&baseline(100, odd), &baseline(200, &empty), &["--fail-above", "10%"]);
        assert!(ran.code == Some(code) && ran.stdout.contains("By state: a +"), "{}", ran.stderr);
    }
}

#[test]
fn a_killed_run_is_compared_and_does_not_pass() {
    let killed = saved(&[("a", calls(50))], |profile| profile.ending = Ending::Running);
    assert!(diff(&usual(), &killed, &[]).ok().stdout.contains("The new run is incomplete"));
    let ran = diff(&usual(), &killed, &["--fail-above", "10%"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("is incomplete"), "{}", ran.stderr);
}

#[test]
fn the_error_of_a_sampled_state_counts_as_noise() {
    let unsure = |profile: &mut Profile| {
        profile.threads[0].tree.values_mut().last().unwrap().estimate.self_variance =
            u128::from(20 * MS).pow(2)
    };
    let new = saved(&[("a", calls(100)), ("b", calls(115))], unsure);
    assert_eq!(gate(&new), (Some(0), "b cannot tell".into()));
}

#[test]
fn states_that_came_or_went_and_other_conditions_are_pointed_out() {
    let other = saved(&[("a", calls(100)), ("<c>|*", calls(200))], |profile| {
        (profile.process.host, profile.process.build) = ("far".into(), Build::Debug)
    });
    assert_eq!(gate(&other), (Some(1), "<c>|* added".into()));
    let text = diff(&usual(), &other, &["--format", "markdown"]).ok().stdout;
    for expected in [
        "| \\<c\\>\\|\\* | added |",
        "| b | removed |",
        "The host differs",
        "The build profile differs",
    ] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn nothing_to_compare_is_an_error_and_a_closed_pipe_is_no_pass() {
    let unrelated = Folder::new();
    unrelated.run_ranks(&["plain"]);
    let ran = diff(&usual(), &unrelated, &["--fail-above", "10%"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("no state in common"));
    assert_eq!(diff(&Folder::new(), &usual(), &[]).code, Some(2));
    assert_eq!(diff(&usual(), &usual(), &["--fail-above", "0.1"]).code, Some(2));

    let (old, slower, (reader, writer)) =
        (usual(), saved(&[("a", calls(300))], |_| ()), std::io::pipe().unwrap());
    drop(reader);
    assert_eq!(
        Ran::of(cli().args(["diff", old.path(), slower.path(), "--fail-above=10%"]).stdout(writer))
            .code,
        Some(1)
    );
}

#[test]
fn the_moment_at_which_the_budget_stopped_a_state_is_no_change() {
    let stopped_after = |count: usize| {
        saved(&[("a", calls(100)[..count].to_vec()), ("b", calls(100))], |profile| {
            let mut stats: Vec<_> = profile.threads[0].tree.values_mut().collect();
            let later_ns = calls(100)[count..].iter().sum::<u64>();
            (stats[0].self_ns, stats[0].total_ns) = (MS + later_ns, stats[0].total_ns + later_ns);
            stats[1].stopped = true;
        })
    };
    for (old, new) in [(10, 90), (90, 10)] {
        let ran = diff(&stopped_after(old), &stopped_after(new), &["--fail-above", "10%"]).ok();
        assert!(ran.stdout.contains("The budget stopped states in the new run"), "{}", ran.stdout);
    }
}

#[test]
fn the_overhead_that_an_earlier_release_left_in_its_times_is_no_change() {
    // A call costs 20 ns, of which 10 were in its own time, and 10 in its caller's.
    let earlier = saved(&[("a", vec![60; 100_000])], |profile| {
        profile.overhead_in_times_ns = 2 * MS;
        let step = profile.threads[0].tree.values_mut().next().unwrap();
        (step.self_ns, step.total_ns) = (step.self_ns + MS, step.total_ns + MS);
    });
    let today =
        |ns| saved(&[("a", vec![ns; 100_000])], |profile| profile.threads[0].overhead_ns = 2 * MS);
    let ran = diff(&today(50), &earlier, &["--fail-above", "10%"]).ok();
    assert!(ran.stdout.contains("One run is of an earlier release"), "{}", ran.stdout);
    let ran = diff(&earlier, &today(50), &["--fail-above", "10%"]).ok();
    assert!(
        ran.stdout.starts_with("Unchanged") && ran.stdout.contains(", +0.0% ("),
        "{}",
        ran.stdout
    );
    assert_eq!(diff(&earlier, &today(90), &["--fail-above", "10%"]).code, Some(1));
}

//! Findings on how simulated jobs change over time: what must raise an alarm, and what must not.

use timed_state_profile::{Axis, Summary};
use timed_state_report::{Finding, FindingKind, View, ViewOptions};
use timed_state_tests::simulated::{Job, MS, chance};

fn growing(job: &Job) -> Vec<Finding> {
    let (summary, options) = (job.summary(), ViewOptions::default());
    let findings = View::new(&summary, &options).findings().to_vec();
    findings.into_iter().filter(|finding| finding.kind == FindingKind::Growing).collect()
}

/// A steady state, and `search`, which takes `factor` of a step times as long as usual, give or take `noise`.
fn job(steps: u64, seed: u64, noise: f64, factor: impl Fn(u64) -> f64 + 'static) -> Job {
    let noisy = move |seed, step| 1.0 + noise * (2.0 * chance(seed, 0, step) - 1.0);
    Job::new(1, steps)
        .with("force", move |_, step| 5.0 * MS * noisy(!seed, step))
        .with("search", move |_, step| 5.0 * MS * factor(step) * noisy(seed, step))
}

/// Checks that there is one finding, which blames `state` and begins with `words`, and returns its step.
#[track_caller]
fn onset(findings: &[Finding], state: &str, words: &str) -> u64 {
    let [finding] = findings else { panic!("{findings:#?}") };
    assert_eq!(finding.state.as_ref().unwrap().name, state, "{}", finding.text);
    let rest = finding.text.strip_prefix(words).unwrap_or_else(|| panic!("{}", finding.text));
    rest.split(' ').next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn a_state_that_grows_is_named_with_the_step_at_which_it_began() {
    for (seed, steps) in (0..).zip([60, 200, 1000, 5000].repeat(5)) {
        let began = steps * 2 / 5;
        let growth = move |step: u64| 1.0 + 3.0 * step.saturating_sub(began) as f64 / steps as f64;
        let step = onset(&growing(&job(steps, seed, 0.1, growth)), "search", "Growing: from step ");
        assert!(step.abs_diff(began) <= steps / 12, "{step} of {steps}");
    }
}

#[test]
fn growth_from_the_start_is_found_below_noise_and_after_a_warm_up() {
    for seed in 0..20 {
        let growth = |step: u64| if step < 20 { 6.0 } else { 1.0 + step as f64 / 500.0 };
        let step = onset(&growing(&job(1000, seed, 0.6, growth)), "search", "Growing: from step ");
        assert!(step < 300, "{step}");
    }
}

#[test]
fn a_sudden_change_is_placed_within_its_bin() {
    for (seed, (steps, at)) in
        (0..).zip([(40, 25), (100, 61), (1000, 613), (20_000, 7777)].repeat(3))
    {
        let jump = move |step| if step < at { 1.0 } else { 2.5 };
        let step =
            onset(&growing(&job(steps, seed, 0.1, jump)), "search", "Sudden change: at step ");
        assert!(step.abs_diff(at) <= steps / 400, "{step} for {at}");
    }
}

#[test]
fn growth_in_what_happens_only_now_and_then_is_found() {
    let output = |step: u64| if step % 10 == 9 { 5.0 + step as f64 / 10.0 } else { 0.0 };
    onset(&growing(&job(300, 1, 0.1, output)), "search", "Growing: from step ");
}

#[test]
fn warm_up_noise_spikes_and_rhythms_raise_no_alarm() {
    type Shape = (&'static str, f64, fn(u64, u64, u64) -> f64);
    let shapes: [Shape; 11] = [
        ("a core that slows down", 0.1, |_, step, steps| if step > steps / 2 { 1.4 } else { 1.0 }),
        ("steady", 0.02, |_, _, _| 1.0),
        ("noisy", 0.95, |_, _, _| 1.0),
        ("long tail", 0.1, |seed, step, _| (0.001 + chance(seed, 1, step)).powf(-0.7)),
        ("slow first step", 0.1, |_, step, _| if step == 0 { 500.0 } else { 1.0 }),
        ("long warm-up", 0.1, |_, step, steps| {
            1.0 + 5.0 * (-10.0 * step as f64 / steps as f64).exp()
        }),
        ("quick first steps", 0.1, |_, step, steps| if step < steps / 15 { 0.2 } else { 1.0 }),
        ("getting faster", 0.1, |_, step, steps| 3.0 - 2.0 * step as f64 / steps as f64),
        ("slow last step", 0.1, |_, step, steps| if step + 1 == steps { 500.0 } else { 1.0 }),
        ("checkpoints", 0.1, |seed, step, _| if step % (2 + seed % 37) == 1 { 20.0 } else { 1.0 }),
        ("a passing burst", 0.1, |_, step, steps| if step * 10 / steps == 5 { 4.0 } else { 1.0 }),
    ];
    for (name, noise, shape) in shapes {
        for (seed, steps) in (0..).zip([5, 12, 20, 50, 127, 128, 300, 1000].repeat(12)) {
            let findings = growing(&job(steps, seed, noise, move |step| shape(seed, step, steps)));
            assert!(
                findings.is_empty(),
                "{name}, {steps} steps, seed {seed}: {}",
                findings[0].text
            );
        }
    }
}

#[test]
fn imbalance_that_builds_up_names_its_ranks_and_not_the_waiting() {
    for ranks in [4, 64, 1024] {
        let force = move |rank, step: u64| {
            let extra = if rank == ranks - 2 { step.saturating_sub(40) as f64 / 40.0 } else { 0.0 };
            5.0 * MS * (1.0 + extra + 0.05 * chance(1, rank, step))
        };
        let findings = growing(&Job::new(ranks, 120).with("pack", |_, _| MS).with("force", force));
        let step = onset(&findings, "force", "Imbalance builds up: from step ");
        assert!(step.abs_diff(40) <= 8 && findings[0].ranks == [ranks - 2], "{findings:#?}");
    }
}

#[test]
fn imbalance_that_is_steady_or_moves_about_does_not_build_up() {
    for seed in 0..10 {
        let steady = move |rank, step| MS * (1.0 + f64::from(rank) + chance(seed, rank, step));
        let in_turn = move |rank, step| if chance(seed, rank, step) < 0.1 { 20.0 * MS } else { MS };
        for job in
            [Job::new(8, 300).with("force", steady), Job::new(40, 300).with("force", in_turn)]
        {
            assert!(growing(&job).is_empty(), "{}", growing(&job)[0].text);
        }
    }
}

#[test]
fn a_state_that_grows_on_all_ranks_alike_is_no_imbalance() {
    let force = |rank, step| MS * (1.0 + step as f64 / 50.0 + 0.1 * chance(0, rank, step));
    assert_eq!(
        onset(&growing(&Job::new(16, 200).with("force", force)), "force", "Growing: from step "),
        0
    );
}

#[test]
fn a_long_run_shows_a_rise_that_a_short_one_could_not_tell_from_a_slow_core() {
    let jump = |step| if step < 6000 { 1.0 } else { 1.4 };
    onset(&growing(&job(10_000, 0, 0.1, jump)), "search", "Sudden change: at step ");
    let slow_core = |rank, step| if rank == 1 && step > 150 { 1.4 * MS } else { MS };
    assert!(growing(&Job::new(2, 1000).with("sweep", slow_core)).is_empty());
}

#[test]
fn a_steep_curve_is_growth_even_in_a_few_steps() {
    for steps in [10, 12, 14, 40] {
        let curve = move |step| (5.0 * step as f64 / steps as f64).exp();
        onset(&growing(&job(steps, steps, 0.05, curve)), "search", "Growing: from step ");
    }
}

#[test]
fn a_jump_near_the_end_has_its_own_step() {
    let jump = |step| if step < 184 { 1.0 } else { 3.0 };
    assert_eq!(onset(&growing(&job(200, 0, 0.02, jump)), "search", "Sudden change: at step "), 184);
}

#[test]
fn a_late_burst_does_not_move_the_start_of_a_steady_rise() {
    for seed in 0..10 {
        let growth = |step: u64| {
            1.0 + step as f64 / 100.0 + if step > 104 { (step - 104) as f64 / 3.0 } else { 0.0 }
        };
        let step = onset(&growing(&job(128, seed, 0.05, growth)), "search", "Growing: from step ");
        assert!(step < 25, "{step}");
    }
}

#[test]
fn the_end_of_set_up_is_no_sudden_imbalance() {
    let in_bins_of_time = |meets_in_set_up: bool| {
        let force = |rank, step| MS * if step >= 40 && rank == 1 { 9.0 } else { 1.0 };
        let mut summary = Summary::default();
        for mut rank in Job::new(2, 100).with("force", force).profiles() {
            rank.series.grid.axis = Axis::Time;
            let allreduce = rank.series.paths.values_mut().nth(1).unwrap();
            let calls =
                |bin| if bin < 40 && !meets_in_set_up { 0 } else { allreduce.calls.get(bin) };
            allreduce.calls = (0..100).map(calls).collect();
            summary.add(&rank);
        }
        let options = ViewOptions::default();
        View::new(&summary, &options)
            .findings()
            .iter()
            .any(|it| it.text.starts_with("Sudden imbalance"))
    };
    assert_eq!([true, false].map(in_bins_of_time), [true, false]);
}

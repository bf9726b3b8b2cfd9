//! The account and the first finding of simulated jobs, whose true cause is known exactly.

use timed_state_profile::{
    CoreSet, Gap, Location, MetricId, OtherThread, Owner, Phase, Profile, StateId, StateInfo,
    Summary, Thread, Weight,
};
use timed_state_report::{Account, Finding, FindingKind, View, ViewOptions};
use timed_state_tests::simulated::{Job, MS, chance};

fn judge(summary: &Summary) -> (Account, Vec<Finding>) {
    let options = ViewOptions::default();
    let view = View::new(summary, &options);
    let shares = view.account().rows().map(|(.., row)| row.share);
    assert!((shares.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{shares:?}");
    assert!(view.findings().is_sorted_by(|first, second| first.saving_ns >= second.saving_ns));
    (*view.account(), view.findings().to_vec())
}

#[track_caller]
fn assert_is(finding: &Finding, kind: FindingKind, state: &str, share: f64) {
    let name = finding.state.as_ref().map(|state| &*state.name);
    assert!(
        (finding.kind, name) == (kind, Some(state)) && (finding.share - share).abs() < 0.01,
        "{finding:#?}"
    );
}

#[test]
fn a_small_loss_does_not_hide_a_large_hot_spot() {
    let job = Job::new(4, 20)
        .with("force", |_, _| 85.0 * MS)
        .with("output", |rank, _| MS * if rank == 2 { 15.0 } else { 1.0 });
    let (account, findings) = judge(&job.summary());
    assert_is(&findings[0], FindingKind::HotSpot, "force", 0.85);
    assert_is(&findings[1], FindingKind::LoadImbalance, "output", 0.105);
    assert!(findings[1].saving_ns.abs_diff(210_000_000) < 1_000_000, "{findings:#?}");
    assert!(account.mpi_waiting.high - account.mpi_waiting.low < 0.01, "{account:?}");
}

#[test]
fn the_cost_of_counting_is_not_added_to_what_stack_samples_found() {
    let overhead = |has_samples: bool| {
        let mut profile =
            Job::new(1, 10).with("force", |_, _| 100.0 * MS).profiles().next().unwrap();
        profile.clock.tally_cost_ps = 1000;
        let stats = profile.threads[0].tree.values_mut().next().unwrap();
        (stats.calls_only.calls, stats.calls_only.at_run_time) = (500_000_000, 500_000_000);
        stats.calls += 500_000_000;
        if has_samples {
            let weight = Weight { samples: 1, ns: 1 };
            profile.stacks.add(Owner::Path(Vec::new()), &[Location::named("main")], weight);
        }
        judge(&Summary::of(&profile)).0.overhead.share
    };
    assert!((overhead(false) - 0.5).abs() < 0.01 && overhead(true) < 0.01);
}

#[test]
fn without_line_tables_a_hot_spot_is_not_put_down_to_the_function_that_it_is_inlined_into() {
    let function = |stack: &[&str]| {
        let mut profile =
            Job::new(1, 10).with("force", |_, _| 100.0 * MS).profiles().next().unwrap();
        let mut states = profile.states.as_slice().to_vec();
        states.iter_mut().for_each(|state| (state.file, state.line) = ("src/main.rs".into(), 7));
        profile.states = std::sync::Arc::new(states.into_iter().collect());
        let owner = Owner::Path(vec![
            profile
                .states
                .as_slice()
                .iter()
                .find(|it| it.name == "force")
                .map(|it| StateId(it.id))
                .unwrap(),
        ]);
        let frames =
            stack.iter().map(|name| Location { gap: Gap::NoRustLines, ..Location::named(name) });
        profile.stacks.add(
            owner,
            &Vec::from_iter(frames),
            Weight { samples: 100, ns: 1_000_000_000 },
        );
        judge(&Summary::of(&profile)).1.remove(0).function
    };
    assert_eq!(function(&["app::main"]), None);
    assert_eq!(function(&["app::force", "app::pull"]).as_deref(), Some("app::pull"));
}

#[test]
fn the_noise_of_the_cpu_clocks_is_no_second_thread() {
    let mut profile = Job::new(1, 1).with("force", |_, _| 0.3 * MS).profiles().next().unwrap();
    profile.crew.others_cpu_ns = 100_000;
    assert_eq!(Summary::of(&profile).account.lanes, 1);
}

#[test]
fn a_rank_that_is_late_in_every_step_is_named_among_300_noisy_ones() {
    let noisy = |late: f64| {
        let force = move |rank, step| {
            let noise = if chance(7, rank, step) < 0.01 { 8.0 } else { chance(8, rank, step) };
            MS * (10.0 + noise + if rank == 217 { late } else { 0.0 })
        };
        judge(&Job::new(300, 200).with("force", force).summary()).1.remove(0)
    };
    let (with, without) = (noisy(1.0), noisy(0.0));
    assert!(with.ranks == [217] && with.text.contains("Rank 217 is late throughout"), "{with:#?}");
    assert!(
        without.kind == FindingKind::Waiting && !without.text.contains("throughout"),
        "{without:#?}"
    );
}

#[test]
fn ranks_that_run_different_code_are_told_how_to_divide_themselves() {
    let job = Job::new(8, 10)
        .with("short range", |rank, _| if rank < 6 { 10.0 * MS } else { 0.0 })
        .with("long range", |rank, _| if rank < 6 { 0.0 } else { 30.0 * MS });
    let finding = judge(&job.summary()).1.remove(0);
    assert_is(&finding, FindingKind::LoadImbalance, "long range", 0.5);
    assert!(
        finding.text.contains(
            "long range takes 300 ms on ranks 6-7, and short range takes 100 ms on ranks 0-5"
        ),
        "{}",
        finding.text
    );
    assert_eq!(finding.advice, "Give the first 4 ranks of those 8.");
}

#[test]
fn code_that_one_rank_runs_alone_is_a_serial_section() {
    let job = Job::new(4, 10)
        .with("force", |_, _| 10.0 * MS)
        .with("partition", |rank, _| if rank == 0 { 10.0 * MS } else { 0.0 });
    let finding = judge(&job.summary()).1.remove(0);
    assert_is(&finding, FindingKind::Serial, "partition", 0.375);
    assert!(finding.text.contains("a speed-up of 1.60"), "{}", finding.text);
}

/// One state of a process with four cores and four workers that enter no state. Its times are in milliseconds.
struct Stage {
    name: &'static str,
    wall: u64,
    /// The CPU time of the lead, and that of all workers.
    own: u64,
    others: u64,
}

fn process(stages: &[Stage], core_wait_ms: u64) -> Summary {
    let (ns, cores) = (|ms: u64| ms * 1_000_000, CoreSet::from_iter(0..4));
    let (mut profile, mut lead) =
        (Profile::default(), Thread { cores: cores.clone(), ..Thread::default() });
    let mut pool = Thread { number: Thread::POOL, ..Thread::default() };
    for (id, &Stage { wall, own, others, .. }) in (0..).map(StateId).zip(stages) {
        let path = lead.tree.child(None, id);
        (lead.tree[path].calls, lead.tree[path].total_ns, lead.tree[path].self_ns) =
            (1, ns(wall), ns(wall));
        lead.counters.add(MetricId::CPU_TIME, ns(own).into());
        pool.help(&[id], ns(others));
        let (wall_ns, own_cpu_ns, others_cpu_ns) = (ns(wall), ns(own), ns(others));
        let waited_ns = others_cpu_ns.min(wall_ns - own_cpu_ns);
        let phase =
            Phase { wall_ns, own_cpu_ns, others_cpu_ns, waited_ns, helped_ns: others_cpu_ns };
        profile.crew.phases.insert(vec![id], phase);
        profile.crew.others_cpu_ns += others_cpu_ns;
        profile.wall_ns += wall_ns;
    }
    let (cpu_ns, core_wait_ns) = (profile.crew.others_cpu_ns / 4, ns(core_wait_ms));
    profile.crew.others =
        (0..4).map(|id| OtherThread { id, cpu_ns, core_wait_ns, cores: cores.clone() }).collect();
    profile.states =
        Vec::from_iter(stages.iter().map(|stage| StateInfo::new("app", stage.name))).into();
    (lead.span_ns, profile.ending) = (profile.wall_ns, timed_state_profile::Ending::Finished);
    profile.threads = vec![lead, pool];
    Summary::of(&profile)
}

const PARALLEL: Stage = Stage { name: "sweep", wall: 400, own: 0, others: 1600 };

#[test]
fn a_caller_that_sleeps_while_its_pool_works_loses_nothing() {
    let (account, findings) = judge(&process(&[PARALLEL], 0));
    assert_eq!((account.compute.share, findings.len()), (1.0, 1));
    assert_is(&findings[0], FindingKind::HotSpot, "sweep", 1.0);
}

#[test]
fn an_idle_pool_is_put_down_to_what_its_caller_does_meanwhile() {
    let with = |own, others| {
        judge(&process(&[PARALLEL, Stage { name: "other", wall: 600, own, others }], 0))
    };
    let (account, findings) = with(600, 0);
    assert_is(&findings[0], FindingKind::Serial, "other", 0.45);
    assert!(
        findings[0].text.contains("for 60.0% of the wall time")
            && account.thread_waiting.high == 0.0
    );
    assert_is(&with(0, 800).1[0], FindingKind::LoadImbalance, "other", 0.4);
    let (account, findings) = with(0, 0);
    assert_is(&findings[0], FindingKind::HotSpot, "other", 0.6);
    assert!(
        findings[0].text.contains("blocked for 100.0%") && account.blocked.share == 0.6,
        "{findings:#?}"
    );
}

#[test]
fn a_sleeping_caller_is_not_a_thread_too_many() {
    let slowed = Stage { wall: 600, ..PARALLEL };
    let finding = judge(&process(&[slowed], 200)).1.remove(0);
    assert!(
        finding.kind == FindingKind::Descheduled && finding.advice.contains("other processes"),
        "{finding:#?}"
    );
}

#[test]
fn a_thread_that_has_spun_and_ended_is_one_too_many_if_the_lead_waited_for_the_core() {
    let with = |core_wait_ms: u64| {
        let mut profile =
            Job::new(1, 1).with("solve", |_, _| 1000.0 * MS).profiles().next().unwrap();
        let lead = &mut profile.threads[0];
        lead.cores = CoreSet::from_iter(0..if core_wait_ms > 0 { 1 } else { 2 });
        lead.counters.set(MetricId::CPU_TIME, ((1000 - core_wait_ms) * 1_000_000).into());
        lead.counters.set(MetricId::CORE_WAIT, (core_wait_ms * 1_000_000).into());
        profile.crew.others_cpu_ns = 500_000_000;
        let spinning =
            Location { binary: "libopenblas.so".into(), ..Location::named(Location::SPINNING) };
        let weight = Weight { samples: 75, ns: 500_000_000 };
        profile.stacks.add(Owner::OtherThreads, &[Location::named("worker"), spinning], weight);
        judge(&Summary::of(&profile)).1.remove(0)
    };
    assert!(with(500).advice.starts_with("Set OPENBLAS_NUM_THREADS=1"), "{:#?}", with(500));
    assert_is(&with(0), FindingKind::HotSpot, "solve", 1.0);
}

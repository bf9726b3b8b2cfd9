//! Seeded random profiles: files round-trip, damage is noticed, and merging is associative.

use std::sync::Arc;

use fastrand::Rng;
use timed_state_diff::{self as diff, Diff, DiffFormat, Run};
use timed_state_profile::file::wire::{Input, Wire};
use timed_state_profile::file::{Reader, encode};
use timed_state_profile::*;
use timed_state_report::{Format, View, ViewOptions, render};

static ADDED: [Metric; 4] = [
    Metric::new("flops", "flops", Topic::Work).in_unit("FLOP"),
    Metric::new("cells \u{1b}", "cells \u{1b}", Topic::Work),
    Metric::new("cycles", "cycles", Topic::Processor),
    Metric::new("instructions", "instructions", Topic::Processor).with_ratios(&IPC),
];
static IPC: [Ratio; 1] = [Ratio::new("instructions_per_cycle", "IPC", "cycles", 1)];

fn random_profile(rng: &mut Rng, rank: u32) -> Profile {
    let mut names: Vec<_> = (0..8).map(|number| format!("state {number} \u{1b}é")).collect();
    rng.shuffle(&mut names);
    let mut table = StateTable::default();
    names
        .iter()
        .take(rng.usize(4..9))
        .for_each(|name| _ = table.insert(StateInfo::new(MPI_GROUP, name)));
    let number = |rng: &mut Rng| rng.u64(..) >> rng.u32(20..64);
    let (mut metrics, mut added) = (MetricTable::default(), ADDED.to_vec());
    rng.shuffle(&mut added);
    let mut sums = vec![MetricId::ALLOCS, MetricId::CPU_TIME, MetricId::CORE_WAIT];
    sums.extend(added.iter().take(rng.usize(..5)).map(|metric| metrics.insert(metric)));
    let amounts = |rng: &mut Rng, metrics: &[MetricId]| -> Amounts {
        let some = rng.usize(..=metrics.len());
        let chosen = rng.choose_multiple(metrics, some);
        chosen.into_iter().map(|&metric| (metric, number(rng).into())).collect()
    };
    let location = |rng: &mut Rng| Location {
        function: format!("function {} \u{1b}", rng.u8(..3)).into(),
        file: (*rng.choice(&["", "src/\u{1b}.rs"]).unwrap()).into(),
        line: rng.u32(..3),
        binary: "a.out \u{1b}".into(),
        gap: *rng.choice(&[Gap::None, Gap::NoRustLines, Gap::Stripped, Gap::Replaced]).unwrap(),
    };
    let (mut threads, mut stacks) = (Vec::new(), Stacks::default());
    for thread in 0..rng.u32(0..3) {
        let (mut tree, mut paths) = (Tree::<Stats>::default(), vec![None]);
        for _ in 0..rng.usize(0..12) {
            let path = tree.child(*rng.choice(&paths).unwrap(), StateId(rng.u32(0..4)));
            paths.push(Some(path));
            let stats = &mut tree[path];
            (0..rng.usize(0..9)).for_each(|_| stats.durations.record(number(rng), rng.u64(1..4)));
            (stats.calls, stats.total_ns, stats.self_ns) = (number(rng), number(rng), number(rng));
            (stats.overhead_ns, stats.stopped) = (number(rng), rng.u8(..4) == 0);
            (stats.counters, stats.counters_in_caller) = (amounts(rng, &sums), rng.u8(..4) == 0);
            stats.estimate.total_variance = rng.u128(..) >> 20;
            let site = LocationId(rng.u32(..3));
            stats.by_site.extend([SiteCalls { site, calls: number(rng), total_ns: number(rng) }]);
            let states = tree.states_to(path);
            let owner = [Owner::Path(states), Owner::Path(Vec::new()), Owner::OtherThreads];
            let frames: Vec<_> = (0..rng.usize(..3)).map(|_| location(rng)).collect();
            let weight = Weight { samples: rng.u64(1..100), ns: number(rng) };
            stacks.add(rng.choice(owner).unwrap(), &frames, weight);
        }
        let site = rng.bool().then_some(LocationId(0));
        let open = vec![OpenState { state: StateId(1), open_ns: number(rng), site }];
        threads.push(Thread {
            number: thread,
            name: "t".into(),
            status: ThreadStatus::Folded(rng.u64(1..4)),
            started_ns: number(rng),
            span_ns: number(rng),
            overhead_ns: number(rng),
            counters: amounts(rng, &sums),
            cores: CoreSet::from_iter([rng.u32(0..2)]),
            tree,
            open,
            latest: rng.bool().then(|| EndedCall { state: StateId(2), ago_ns: number(rng), site }),
        });
    }
    let mut profile = Profile {
        states: Arc::new(table.as_slice().to_vec()),
        threads,
        stacks,
        call_sites: (0..3).map(|_| location(rng)).collect(),
        metrics,
        counters: amounts(rng, &[MetricId::PEAK_HEAP, MetricId::CPU_TIME]),
        state_counters: [(StateId(1), amounts(rng, &[MetricId::HELD_AT_PEAK]))].into(),
        wall_ns: number(rng),
        parallel_ns: number(rng),
        ending: *rng.choice(&Ending::ALL).unwrap(),
        ..Profile::default()
    };
    profile.process = Process {
        rank,
        size: Some(9),
        host: format!("h{rank}"),
        command: vec!["a b".into()],
        ..Process::default()
    };
    profile.metadata.insert(format!("key {}", rng.u8(0..3)), rank.to_string());
    profile.peers.insert(rng.u32(0..9), Messages { count: 1, bytes: number(rng) });
    profile
        .files
        .insert("f".into(), FileIo { calls: 1, bytes_read: number(rng), ..FileIo::default() });
    profile.incidents.add(*rng.choice(&Incident::ALL).unwrap(), 1);
    profile.series = random_series(rng, &sums);
    profile.crew = random_crew(rng, number);
    profile
}

fn random_crew(rng: &mut Rng, number: impl Fn(&mut Rng) -> u64) -> Crew {
    let phase = |rng: &mut Rng| {
        let [wall_ns, own_cpu_ns, others_cpu_ns, waited_ns, helped_ns] =
            [(); 5].map(|()| number(rng));
        Phase { wall_ns, own_cpu_ns, others_cpu_ns, waited_ns, helped_ns }
    };
    let path = |rng: &mut Rng| (0..rng.usize(..3)).map(|_| StateId(rng.u32(0..4))).collect();
    let other = |rng: &mut Rng, id| OtherThread {
        id,
        cpu_ns: number(rng),
        core_wait_ns: number(rng),
        cores: CoreSet::from_iter([rng.u32(0..2)]),
    };
    Crew {
        phases: (0..rng.usize(..4)).map(|_| (path(rng), phase(rng))).collect(),
        pause: if rng.u8(..4) == 0 { phase(rng) } else { Phase::default() },
        others: (0..rng.u32(..3)).map(|id| other(rng, id)).collect(),
        others_cpu_ns: number(rng),
        closing_ns: number(rng) / 100,
    }
}

/// By step or by time, of any length, or none at all.
fn random_series(rng: &mut Rng, metrics: &[MetricId]) -> Series {
    let Some(&axis) = [Axis::Time, Axis::Time, Axis::Steps].get(rng.usize(..4)) else {
        return Series::default();
    };
    let start = if axis == Axis::Time { rng.u64(..300) } else { 0 };
    let grid = Grid { axis, shift: rng.u32(..3), start, end: start + rng.u64(1..600) }
        .limited_to(rng.usize(3..20));
    let least_shift = if rng.u8(..4) == 0 { 0 } else { 42 };
    let track = |rng: &mut Rng| -> Track {
        grid.bins().map(|_| rng.u64(..) >> rng.u32(least_shift..64)).collect()
    };
    let (mut paths, mut parent) = (Tree::<Tracks>::default(), None);
    for _ in 0..rng.usize(..3) {
        let path = paths.child(parent.filter(|_| rng.bool()), StateId(rng.u32(0..4)));
        let amounts = grid.bins().map(|_| rng.u128(..1000)).collect();
        let counters = [(*rng.choice(metrics).unwrap(), amounts)].into();
        paths[path] =
            Tracks { calls: track(rng), self_ns: track(rng), helper_ns: track(rng), counters };
        parent = Some(path);
    }
    Series {
        grid,
        ranks: 1,
        common_start: grid.start,
        common_end: grid.end,
        steps: track(rng),
        most_steps: rng.u64(..1000),
        wall_ns: track(rng),
        untimed_ns: track(rng),
        paths,
        ..Series::default()
    }
}

/// Everything that a report says, apart from ids, which follow the order of merging.
fn content(summary: &Summary) -> serde_json::Value {
    let mut report: serde_json::Value =
        serde_json::from_str(&render(summary, Format::Json)).unwrap();
    let states = report["states"].as_array_mut().unwrap();
    states.iter_mut().for_each(|state| state["id"] = 0.into());
    states.sort_by_key(|state| state["name"].to_string());
    let Series { grid, ranks, common_start, common_end, steps, wall_ns, busiest, .. } =
        &summary.series;
    let busiest: Vec<_> = busiest.iter().map(|rank| (rank.rank, &rank.useful_ns)).collect();
    report["series"] =
        format!("{:?}", (grid, ranks, common_start, common_end, steps, wall_ns, busiest)).into();
    for (state, own) in summary.series.by_state() {
        let name = &summary.states[state].name;
        report[name] = format!("{:?}", (own.calls, own.self_ns, own.helper_ns)).into();
        for (metric, track) in own.counters {
            report[format!("{name} {}", summary.metrics[metric].name)] =
                format!("{track:?}").into();
        }
    }
    report
}

#[test]
fn files_round_trip() {
    let (mut rng, mut reader) = (Rng::with_seed(1), Reader::default());
    for rank in (0..9).cycle().take(200) {
        let profile = random_profile(&mut rng, rank);
        assert_eq!(reader.read(&encode(&profile)[..]).unwrap(), profile);
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_noticed() {
    let bytes = encode(&random_profile(&mut Rng::with_seed(2), 0));
    for at in 0..bytes.len() {
        assert!(Reader::default().read(&bytes[..at]).is_err(), "cut at {at}");
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(Reader::default().read(&flipped[..]).is_err(), "flipped at {at}");
    }
}

/// A checksum is no defence against a file that was written wrong.
#[test]
fn nonsense_with_a_right_checksum_is_refused_or_reported() {
    let (mut rng, mut accepted) = (Rng::with_seed(3), 0);
    for _ in 0..3000 {
        let whole = encode(&random_profile(&mut rng, 0));
        let (mut rest, mut bytes, mut content) = (&whole[12..], whole[..12].to_vec(), Vec::new());
        while file::read_section(&mut rest, usize::MAX, &mut content).is_ok() {
            let at = rng.usize(..content.len() * 2);
            content.get_mut(at).into_iter().for_each(|byte| *byte = rng.u8(..));
            file::write_section(&mut bytes, |out| out.extend(&content));
        }
        if let Ok(profile) = Reader::default().read(&bytes[..]) {
            let text =
                View::new(&Summary::of(&profile), &ViewOptions::default()).render(Format::Tree);
            assert!(!text.contains('\u{1b}'));
            accepted += 1;
        }
    }
    assert!((300..2700).contains(&accepted), "{accepted}");
}

/// Changing bytes seldom makes a number vast and leaves the rest readable, so this changes numbers.
#[test]
fn vast_numbers_overflow_nothing() {
    let (mut rng, mut accepted) = (Rng::with_seed(5), 0);
    for _ in 0..3000 {
        let whole = encode(&random_profile(&mut rng, 0));
        let (mut rest, mut bytes, mut content) = (&whole[12..], whole[..12].to_vec(), Vec::new());
        while file::read_section(&mut rest, usize::MAX, &mut content).is_ok() {
            let mut input = Input(&content);
            let mut numbers: Vec<u128> = std::iter::from_fn(|| input.get().ok()).collect();
            if rest.is_empty() {
                // Large numbers are figures, not lengths or ids, so they can all change at once.
                for figure in numbers.iter_mut().filter(|number| **number > 1 << 24) {
                    *figure = *rng.choice(&[*figure, 0, u64::MAX.into()]).unwrap();
                }
                let at = rng.usize(..numbers.len());
                numbers[at] = u128::MAX >> rng.choice([0, 64, 64, 65, 96]).unwrap();
            }
            file::write_section(&mut bytes, |out| {
                numbers.iter().for_each(|number| number.put(out))
            });
        }
        let Ok(mut profile) = Reader::default().read(&bytes[..]) else { continue };
        let one = Summary::of(&profile);
        assert!(is_json(&render(&Summary::of(&profile.part(1..200)), Format::Json)));
        _ = timed_state_report::Pace::of(&profile.series);
        profile.process.rank = 1;
        let mut both = Summary::of(&profile);
        both.merge(&Summary::decode(&one.encode()).unwrap());
        assert!(is_json(&render(&both, Format::Json)));
        assert!(!render(&both, Format::Tree).contains("NaN"));
        assert!(!render(&one, Format::Flat).contains("NaN"));
        let run = |summary| [Run::new(summary, None)];
        let diffs = Vec::from_iter(Diff::new(&run(one), &run(both), None));
        assert!(is_json(&diff::render(&diffs, &[], DiffFormat::Json)));
        assert!(!diff::render(&diffs, &[], DiffFormat::Text).contains("NaN"));
        accepted += 1;
    }
    assert!(accepted > 200, "{accepted}");
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(text).is_ok()
}

#[test]
fn claims_beyond_the_limits_are_refused() {
    let refusal = |change: fn(&mut Profile)| {
        let mut profile = random_profile(&mut Rng::with_seed(4), 0);
        profile.threads = vec![Thread::default()];
        change(&mut profile);
        Reader::default().read(&encode(&profile)[..]).unwrap_err().to_string()
    };
    assert!(refusal(|profile| profile.process.size = Some(u32::MAX)).contains("4294967295 ranks"));
    assert!(
        refusal(|profile| _ = profile.threads[0].tree.child(None, StateId(99)))
            .contains("not described")
    );
    assert!(
        refusal(|profile| _ = (0..300)
            .fold(None, |parent, _| Some(profile.threads[0].tree.child(parent, StateId(0)))))
        .contains("257 levels")
    );
}

#[test]
fn merging_in_any_order_and_grouping_gives_one_result() {
    for seed in 0..50 {
        let mut rng = Rng::with_seed(seed);
        let profiles: Vec<_> = (0..7).map(|rank| random_profile(&mut rng, rank)).collect();
        let mut in_order = Summary::default();
        profiles.iter().for_each(|profile| in_order.add(profile));
        let mut parts: Vec<_> = profiles.iter().map(Summary::of).collect();
        while parts.len() > 1 {
            let sent = parts.swap_remove(rng.usize(..parts.len())).encode();
            let receiver = rng.usize(..parts.len());
            parts[receiver].merge(&Summary::decode(&sent).unwrap());
        }
        assert_eq!(content(&parts[0]), content(&in_order), "seed {seed}");
    }
}

#[test]
fn mpi_s_share_sums_threads_that_follow_each_other_and_not_those_that_overlap() {
    let share = |rounds: u64, at_once: u64, span_ns: u64| {
        let mut tree = Tree::<Stats>::default();
        let path = tree.child(None, StateId(0));
        tree[path].self_ns = span_ns / 2;
        let thread = |at| Thread {
            status: ThreadStatus::Ended,
            started_ns: at / at_once * span_ns,
            span_ns,
            tree: tree.clone(),
            ..Thread::default()
        };
        let profile = Profile {
            parallel_ns: 1000,
            states: Arc::new(vec![StateInfo::new(MPI_GROUP, "MPI_Barrier")]),
            threads: (0..rounds * at_once).map(thread).collect(),
            ..Profile::default()
        };
        timed_state_report::View::new(&Summary::of(&profile), &Default::default())
            .efficiency()
            .unwrap()
            .mpi_share
    };
    assert_eq!(
        [share(50, 1, 20), share(1, 4, 1000), share(50, 4, 20), share(1, 8, 500)],
        [0.5, 0.5, 0.5, 0.25]
    );
}

#[test]
fn imbalance_between_ranks_is_none_between_threads() {
    let imbalance = |ranks: [[u64; 2]; 2]| {
        let mut summary = Summary::default();
        for (rank, times) in (0..).zip(ranks) {
            let thread = |ns| {
                let mut thread = Thread::default();
                let path = thread.tree.child(None, StateId(0));
                (thread.tree[path].self_ns, thread.tree[path].total_ns) = (ns, ns);
                thread
            };
            summary.add(&Profile {
                process: Process { rank, ..Process::default() },
                states: Arc::new(vec![StateInfo::new("app", "sweep")]),
                threads: times.map(thread).into(),
                ..Profile::default()
            });
        }
        summary.by_state()[0].threads.imbalance()
    };
    assert_eq!([imbalance([[300, 300], [20, 20]]), imbalance([[300, 100], [10, 30]])], [1.0, 1.5]);
}

#[test]
fn a_summary_of_another_release_is_refused_with_the_cure() {
    for version in [1_u32, 3] {
        let mut bytes = Summary::default().encode();
        bytes[8..12].copy_from_slice(&version.to_le_bytes());
        let message = Summary::decode(&bytes).unwrap_err().to_string();
        assert!(
            message.contains("another release") && message.contains("build all ranks"),
            "{message}"
        );
    }
}

/// A rank whose threads each do 1,000 flops in 10 ns of one state. `starts` tells when each thread began.
fn working(rank: u32, starts: &[u64]) -> Profile {
    let mut profile =
        Profile { states: Arc::new(vec![StateInfo::new("", "sweep")]), ..Profile::default() };
    profile.process.rank = rank;
    let mut tree = Tree::<Stats>::default();
    let path = tree.child(None, StateId(0));
    tree[path] = Stats { calls: 1, total_ns: 10, self_ns: 10, ..Stats::default() };
    tree[path].counters.add(profile.metrics.insert(&ADDED[0]), 1000);
    let thread =
        |&started_ns| Thread { started_ns, span_ns: 10, tree: tree.clone(), ..Thread::default() };
    Profile { threads: starts.iter().map(thread).collect(), ..profile }
}

#[test]
fn threads_that_overlap_add_their_rates_and_those_that_follow_each_other_do_not() {
    let mut summary = Summary::of(&working(0, &[0, 0, 0]));
    summary.add(&working(1, &[0, 10]));
    let rates = &content(&summary)["states"][0]["rates"]["flops"];
    let figures = ["max_per_second", "min_per_second", "slowest_rank", "max", "min", "imbalance"];
    let figures = figures.map(|key| rates["by_rank"][key].as_f64().unwrap());
    assert_eq!(figures, [300e9, 100e9, 1.0, 3000.0, 2000.0, 1.2]);
    assert_eq!(rates["per_second"].as_f64(), Some(250e9));
}

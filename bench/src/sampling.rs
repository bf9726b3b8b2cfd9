//! Running a benchmark in many short samples. A sample is the difference of two snapshots, so it has
//! every thread's work in between, and nothing from before or after.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use timed_state::__companion::Results;
use timed_state::snapshot;
use timed_state_profile::benchmark::Benchmark;
use timed_state_profile::{Ending, MetricId, Profile, StateId, Thread};

/// Long beside the snapshots around it, and short enough for a benchmark to have thousands.
const SAMPLE: Duration = Duration::from_millis(1);
const MIN_SAMPLES: usize = 10;
const MAX_SAMPLES: usize = 4000;
/// A sample's inputs and results are all held at once.
const MAX_HELD: usize = 4096;

/// The most iterations in a sample, where the user has set no limit.
pub(crate) fn most_held<I, O>() -> usize {
    if size_of::<(I, O)>() == 0 { usize::MAX / 2 } else { MAX_HELD }
}

pub(crate) fn measure<I, O>(
    name: &str,
    time: Duration,
    most_held: usize,
    mut setup: impl FnMut() -> I,
    mut routine: impl FnMut(I) -> O,
) -> Profile {
    let mut sample = |iterations: usize| {
        let (mut inputs, mut results): (Vec<I>, Vec<O>) =
            ((0..iterations).map(|_| setup()).collect(), Vec::with_capacity(iterations));
        let (before, began) = (snapshot(), Instant::now());
        results.extend(inputs.drain(..).map(|input| black_box(routine(black_box(input)))));
        let (taken, after) = (began.elapsed(), snapshot());
        (taken, after - before)
    };

    let (mut iterations, began) = (1, Instant::now());
    loop {
        // The quicker of two, so that one interruption does not fix the size too low.
        let has_room = |_| {
            let with_set_up = Instant::now();
            sample(iterations).0 < SAMPLE / 2 && with_set_up.elapsed() < (time / 20).max(4 * SAMPLE)
        };
        if (0..2).any(has_room) && iterations < most_held {
            iterations = most_held.min(iterations * 2);
        } else if began.elapsed() >= time / 5 {
            break;
        }
    }

    let (mut sum, began) = (Sum::default(), Instant::now());
    while sum.samples() < MIN_SAMPLES || (began.elapsed() < time && sum.samples() < MAX_SAMPLES) {
        let (taken, snapshot) = sample(iterations);
        sum.add(Results::profile(&snapshot), taken.as_nanos() as u64, iterations as u64);
    }
    let samples = sum.samples();
    let own_ps = sum.own_ps.into_iter().map(|(state, mut all)| {
        all.resize(samples, 0);
        (state, all)
    });
    let benchmark = Benchmark { name: name.to_owned(), own_ps: own_ps.collect(), ..sum.benchmark };
    let mut profile = Profile {
        ending: Ending::Finished,
        threads: sum.threads.into_values().collect(),
        benchmark: Some(benchmark),
        // Those of the whole process would include the harness and the other benchmarks.
        counters: Default::default(),
        state_counters: Default::default(),
        ..sum.profile
    };
    profile.fill_in_counters();
    profile
}

/// The picoseconds that some fixed work takes now. It is stores that depend on nothing, so it needs
/// the whole core: while the core's twin is busy, it slows down by as much as any code does.
fn reference_ps() -> u64 {
    let attempt = |_| {
        let began = Instant::now();
        for value in 0..8192_u64 {
            _ = [
                black_box(value),
                black_box(value ^ 1),
                black_box(value ^ 2),
                black_box(value ^ 3),
            ];
        }
        began.elapsed().as_nanos() as u64 * 1000
    };
    (0..2).map(attempt).min().unwrap_or(0)
}

#[derive(Default)]
struct Sum {
    /// Each ends with the latest sample in which its state ran.
    own_ps: BTreeMap<StateId, Vec<u64>>,
    profile: Profile,
    threads: BTreeMap<u32, Thread>,
    benchmark: Benchmark,
}

impl Sum {
    fn samples(&self) -> usize {
        self.benchmark.reference_ps.len()
    }

    fn add(&mut self, mut sample: Profile, taken_ns: u64, iterations: u64) {
        let (at, each_ps) = (self.samples(), |ns: u64| ns.saturating_mul(1000) / iterations);
        for thread in std::mem::take(&mut sample.threads) {
            for node in thread.tree.nodes() {
                let own_ps = self.own_ps.entry(node.state).or_default();
                own_ps.resize(at + 1, 0);
                own_ps[at] += each_ps(node.value.own_ns());
            }
            let sum = self.threads.entry(thread.number).or_insert_with(|| Thread {
                number: thread.number,
                name: thread.name.clone(),
                status: thread.status,
                ..Thread::default()
            });
            // The time of the snapshots themselves is no part of the benchmark.
            let span_ns = thread.span_ns.min(taken_ns.saturating_mul(thread.count()));
            sum.overhead_ns += thread.overhead_ns.saturating_sub(thread.span_ns - span_ns);
            sum.span_ns += span_ns;
            let wait_ns = thread.counters.narrow(MetricId::CORE_WAIT);
            let wait_ns = wait_ns.saturating_sub(thread.span_ns - span_ns).min(span_ns);
            let cpu_ns = thread.counters.narrow(MetricId::CPU_TIME).min(span_ns - wait_ns);
            sum.counters.add(MetricId::CORE_WAIT, wait_ns.into());
            sum.counters.add(MetricId::CPU_TIME, cpu_ns.into());
            sum.tree.merge(&thread.tree);
        }
        self.benchmark.wall_ps.push(each_ps(taken_ns));
        self.benchmark.reference_ps.push(reference_ps());
        self.benchmark.iterations += iterations;
        sample.incidents.merge(&self.profile.incidents);
        self.profile = Profile { wall_ns: self.profile.wall_ns + taken_ns, ..sample };
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn a_state_that_runs_now_and_then_has_no_time_in_the_other_samples() {
        Results::begin_benchmarks();
        let mut iteration = 0;
        let routine = |()| {
            iteration += 1;
            if iteration % 5 == 0 {
                timed_state::timed!("rare", std::thread::sleep(Duration::from_millis(1)));
            }
        };
        let profile = measure("rare", Duration::ZERO, 1, || (), routine);
        let samples: Vec<_> = profile.benchmark.unwrap().own_ps.into_values().flatten().collect();
        let with_time = |least_ps| samples.iter().filter(|&&ps| ps >= least_ps).count();
        assert_eq!([0, 1, 999_000_000].map(with_time), [MIN_SAMPLES, 2, 2], "{samples:?}");
    }

    #[test]
    fn a_slow_set_up_keeps_the_samples_small() {
        let setup = || std::thread::sleep(Duration::from_millis(1));
        let profile = measure("slow", Duration::ZERO, MAX_HELD, setup, |()| ());
        assert!(profile.benchmark.unwrap().iterations <= 4 * MIN_SAMPLES as u64);
    }

    #[test]
    fn no_more_inputs_are_alive_than_allowed() {
        let input = Rc::new(());
        let routine = |held: Rc<()>| assert!(Rc::strong_count(&held) <= 1 + 3);
        measure("held", Duration::ZERO, 3, || Rc::clone(&input), routine);
    }
}

//! Speed-ups and efficiencies, of the job and of each state, against the smallest size.

use std::collections::{BTreeMap, BTreeSet};

use timed_state_report::Efficiency;

use super::By;
use super::checks::Repeats;
use super::trial::{Lateness, Spent, Subject, Trial};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scaling {
    /// The problem stays the same, so the time would ideally fall as the size grows.
    Strong,
    /// The problem grows with the size, so the time would ideally stay the same.
    Weak,
}

impl Scaling {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Strong => "strong",
            Self::Weak => "weak",
        }
    }
}

/// A figure over the repeats of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Spread {
    pub(super) median: f64,
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Spread {
    /// There is at least one value.
    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted = Vec::from_iter(values);
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        Self {
            median: sorted[last / 2].midpoint(sorted[last.div_ceil(2)]),
            min: sorted[0],
            max: sorted[last],
        }
    }

    pub(super) fn exactly(value: f64) -> Self {
        Self { median: value, min: value, max: value }
    }

    /// `dividend` over this figure, unless either is zero.
    fn dividing(self, dividend: f64) -> Option<Self> {
        (dividend > 0.0 && self.median > 0.0).then(|| Self {
            median: dividend / self.median,
            min: dividend / self.max,
            max: dividend / self.min,
        })
    }
}

/// A time at one size, beside what it would be if it scaled ideally from the smallest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scaled {
    pub(super) ns: Spread,
    pub(super) ideal_ns: f64,
    /// How many times as large this size is as the smallest.
    pub(super) growth: f64,
}

impl Scaled {
    pub(super) fn efficiency(&self) -> Option<Spread> {
        self.ns.dividing(self.ideal_ns)
    }

    /// In weak scaling, this is the scaled speed-up: how many times as much work is done in the same time.
    pub(super) fn speed_up(&self) -> Option<Spread> {
        self.ns.dividing(self.ideal_ns * self.growth)
    }

    /// It is negative where the scaling is better than ideal.
    pub(super) fn lost_ns(&self) -> f64 {
        self.ns.median - self.ideal_ns
    }
}

/// The factors of the POP project at one size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Factors {
    load_balance: f64,
    serialisation: f64,
    transfer: f64,
    /// The efficiency of the time in which cores were at work.
    computation: f64,
}

/// One of POP's factors. Each is the product of those that stand one level below it.
pub(super) struct Factor {
    pub(super) key: &'static str,
    pub(super) label: &'static str,
    pub(super) depth: usize,
    pub(super) of: fn(&Factors) -> f64,
}

impl Factors {
    pub(super) const ALL: [Factor; 7] = [
        Factor {
            key: "global_efficiency",
            label: "global efficiency",
            depth: 0,
            of: |own| own.parallel() * own.computation,
        },
        Factor {
            key: "parallel_efficiency",
            label: "parallel efficiency",
            depth: 1,
            of: Self::parallel,
        },
        Factor { key: "load_balance", label: "load balance", depth: 2, of: |own| own.load_balance },
        Factor {
            key: "communication_efficiency",
            label: "communication",
            depth: 2,
            of: Self::communication,
        },
        Factor {
            key: "serialisation_efficiency",
            label: "serialisation",
            depth: 3,
            of: |own| own.serialisation,
        },
        Factor { key: "transfer_efficiency", label: "transfer", depth: 3, of: |own| own.transfer },
        Factor {
            key: "computation_scaling",
            label: "computation scaling",
            depth: 1,
            of: |own| own.computation,
        },
    ];

    fn communication(&self) -> f64 {
        self.serialisation * self.transfer
    }

    pub(super) fn parallel(&self) -> f64 {
        self.load_balance * self.communication()
    }

    /// Those that need no other size.
    fn within(trials: &[Trial]) -> Option<Self> {
        let all: Vec<_> = trials.iter().map(|trial| trial.efficiency).collect::<Option<_>>()?;
        let median = |factor: fn(&Efficiency) -> f64| Spread::of(all.iter().map(factor)).median;
        Some(Self {
            load_balance: median(|own| own.load_balance),
            serialisation: median(|own| own.serialisation),
            transfer: median(|own| own.transfer),
            computation: 1.0,
        })
    }

    /// The time at work is the run's time multiplied by its parallel efficiency.
    fn of(trials: &[Trial], time: Scaled, smallest: &[Trial]) -> Option<Self> {
        let (own, first) = (Self::within(trials)?, Self::within(smallest)?);
        let computation = time.efficiency()?.median * first.parallel() / own.parallel();
        computation.is_finite().then_some(Self { computation, ..own })
    }
}

/// The job at one size.
pub(super) struct Size {
    pub(super) size: f64,
    pub(super) ranks: u64,
    pub(super) threads: u64,
    pub(super) repeats: usize,
    /// Without recording, and without the start and the end of MPI.
    pub(super) time: Scaled,
    pub(super) start_up_ns: f64,
    pub(super) factors: Option<Factors>,
}

/// A state at one size.
#[derive(Clone, Copy)]
pub(super) struct StateAtSize {
    pub(super) self_time: Scaled,
    pub(super) total_time: Scaled,
}

pub(super) struct State {
    pub(super) subject: Subject,
    /// Its name, with its group if another state has the same name.
    pub(super) label: String,
    /// As the study's sizes.
    pub(super) sizes: Vec<StateAtSize>,
    /// How it was in the typical run of the largest size.
    pub(super) spent: Spent,
    /// Its self time at the largest size, summed over the ranks.
    pub(super) sum_ns: f64,
    /// The function in it that loses most by the stack samples, if that is a good part of its loss.
    pub(super) function: Option<String>,
}

impl State {
    /// Its self time at the largest size.
    pub(super) fn last(&self) -> &Scaled {
        &self.sizes[self.sizes.len() - 1].self_time
    }
}

pub(super) struct Study {
    pub(super) program: String,
    pub(super) by: By,
    pub(super) scaling: Scaling,
    /// Ascending. There are at least two.
    pub(super) sizes: Vec<Size>,
    /// Those that lose most at the largest size come first.
    pub(super) states: Vec<State>,
    /// In the typical run of the largest size.
    pub(super) lateness: Option<Lateness>,
    pub(super) remarks: Vec<String>,
}

impl Study {
    pub(super) fn new(runs: &[Repeats], by: By, scaling: Scaling, remarks: Vec<String>) -> Self {
        let scaled = |at: &Repeats, time_ns: &dyn Fn(&Trial) -> u64| {
            let spread = |repeats: &Repeats| {
                Spread::of(repeats.trials.iter().map(|trial| time_ns(trial) as f64))
            };
            let growth = at.size / runs[0].size;
            let ideal_ns =
                spread(&runs[0]).median / if scaling == Scaling::Strong { growth } else { 1.0 };
            Scaled { ns: spread(at), ideal_ns, growth }
        };
        let trials = || runs.iter().flat_map(|repeats| &repeats.trials);
        let is_parallel = trials().any(|trial| trial.threads > 1);
        let size = |at: &Repeats| Size {
            size: at.size,
            ranks: at.trials[0].ranks,
            threads: if by == By::Threads { at.size as u64 } else { at.trials[0].threads },
            repeats: at.trials.len(),
            time: scaled(at, &|trial| trial.run_ns),
            start_up_ns: scaled(at, &|trial| trial.start_up_ns).ns.median,
            factors: Factors::of(&at.trials, scaled(at, &|trial| trial.run_ns), &runs[0].trials)
                .filter(|_| is_parallel),
        };
        let sizes = runs.iter().map(size).collect();

        let mut largest = Vec::from_iter(&runs[runs.len() - 1].trials);
        largest.sort_by_key(|trial| trial.run_ns);
        let typical = largest[largest.len() / 2];
        let subjects: BTreeSet<_> = trials().flat_map(|trial| trial.spent.keys()).collect();
        let mut namesakes = BTreeMap::<&str, u32>::new();
        subjects.iter().for_each(|subject| *namesakes.entry(subject.name()).or_default() += 1);
        let state = |&subject: &&Subject| {
            let spent = |trial: &Trial| trial.spent.get(subject).copied().unwrap_or_default();
            let at_size = |at| StateAtSize {
                self_time: scaled(at, &|trial| spent(trial).self_ns),
                total_time: scaled(at, &|trial| spent(trial).total_ns),
            };
            let label = match namesakes[subject.name()] {
                1 => subject.name().to_owned(),
                _ => format!("{} [{}]", subject.name(), subject.group()),
            };
            let (last, sizes) = (&runs[runs.len() - 1], Vec::from_iter(runs.iter().map(at_size)));
            let lost_ns = |name: &String| {
                let time = |it: &Trial| it.functions.get(subject)?.get(name).copied();
                scaled(last, &|trial| time(trial).unwrap_or(0)).lost_ns()
            };
            let functions = typical.functions.get(subject).into_iter().flat_map(BTreeMap::keys);
            let worst =
                functions.map(|name| (name, lost_ns(name))).max_by(|a, b| a.1.total_cmp(&b.1));
            let least_ns = sizes[sizes.len() - 1].self_time.lost_ns().max(0.0) / 3.0;
            State {
                subject: subject.clone(),
                label,
                function: worst.filter(|&(_, ns)| ns > least_ns).map(|(name, _)| name.clone()),
                sizes,
                spent: spent(typical),
                sum_ns: scaled(last, &|trial| spent(trial).sum_ns).ns.median,
            }
        };
        let mut states: Vec<_> = subjects.iter().map(state).collect();
        states.sort_by(|first, second| second.last().lost_ns().total_cmp(&first.last().lost_ns()));
        let (program, lateness) = (typical.process.program().to_owned(), typical.lateness.clone());
        Self { program, by, scaling, sizes, states, lateness, remarks }
    }

    pub(super) fn largest(&self) -> &Size {
        &self.sizes[self.sizes.len() - 1]
    }

    /// How much of the time that is lost at the largest size `state` accounts for, if any is lost.
    pub(super) fn share_of_loss(&self, state: &State) -> Option<f64> {
        let lost_ns = self.largest().time.lost_ns();
        (lost_ns > 0.0).then(|| state.last().lost_ns() / lost_ns)
    }
}

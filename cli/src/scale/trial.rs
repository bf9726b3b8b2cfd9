//! One run of a scaling study, reduced to what is compared.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use timed_state_profile::{Merged, MetricId, Process, StateId, StateInfo, Summary, Topic};
use timed_state_report::{Efficiency, FindingKind, UNTIMED, View, shortcomings};

use super::rank::{InState, Rank};
use crate::load::Loaded;
use crate::metadata::{self, Metadata};
use crate::part::Part;
use crate::runs::{Source, entries, has_run};

/// What time is spent in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    State { name: String, group: String },
    Untimed,
}

impl Subject {
    fn of(info: &StateInfo) -> Self {
        Self::State { name: info.name.clone(), group: info.group.clone() }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::State { name, .. } => name,
            Self::Untimed => UNTIMED,
        }
    }

    pub(super) fn group(&self) -> &str {
        match self {
            Self::State { group, .. } => group,
            Self::Untimed => "",
        }
    }
}

/// How much of a run's wall time a subject accounts for.
///
/// Work takes as long as its slowest rank needs. That would make every victim of a late rank look guilty, so a state
/// in which ranks wait for each other counts with its time on the busiest rank, which waits least.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spent {
    pub(super) self_ns: u64,
    /// With all that it calls, on the slowest rank.
    pub(super) total_ns: u64,
    /// The self time of each rank's mean thread, summed over the ranks.
    pub(super) sum_ns: u64,
    /// The rank that `self_ns` is of.
    pub(super) rank: u32,
    pub(super) can_wait: bool,
    pub(super) is_on_one_thread: bool,
}

/// The time in which ranks wait for whichever is late, and what makes them late.
#[derive(Clone, Debug)]
pub(super) struct Lateness {
    pub(super) ns: f64,
    pub(super) cause: Subject,
}

pub(super) struct Trial {
    /// How messages call it.
    pub(super) name: String,
    /// Its lowest rank.
    pub(super) process: Process,
    pub(super) ranks: u64,
    /// Of all ranks together.
    pub(super) threads: u64,
    pub(super) metadata: Metadata,
    /// The work that it declared, by the metric's name.
    pub(super) work: BTreeMap<String, u128>,
    pub(super) steps: Option<u64>,
    /// What is missing of it, in sentences.
    pub(super) shortcomings: Vec<String>,
    /// Whether states were turned on or off in the middle of it.
    pub(super) is_switched: bool,
    /// Which part of it was read, unless all was.
    pub(super) part: Option<String>,
    /// The share of the time in which its threads waited for a core, if that is large.
    pub(super) descheduled: Option<f64>,
    /// The longest that a rank took, without recording and without the start and the end of MPI.
    pub(super) run_ns: u64,
    pub(super) start_up_ns: u64,
    pub(super) overhead_ns: u64,
    pub(super) efficiency: Option<Efficiency>,
    pub(super) spent: BTreeMap<Subject, Spent>,
    pub(super) lateness: Option<Lateness>,
    /// The wall time of each function that stack samples name, on the rank where it is longest.
    pub(super) functions: BTreeMap<Subject, BTreeMap<String, u64>>,
}

/// Every run in the folders `given`, and in their sub-folders. A run that is named twice counts once.
pub(super) fn read_all(given: &[PathBuf], part: &Part) -> Result<Vec<Trial>> {
    let (mut trials, mut seen) = (Vec::new(), HashSet::new());
    for dir in given.iter().flat_map(|given| folders(given)) {
        let sources = Source::all(&dir)?;
        for source in &sources {
            let name = match source.run.filter(|_| sources.len() > 1) {
                None => dir.display().to_string(),
                Some(number) => format!("run {number} of {}", dir.display()),
            };
            let loaded = part
                .load_with_whole(source, Rank::of, Rank::of_part)
                .with_context(|| name.clone())?;
            let Process { host, pid, started_unix_ns, size, .. } = &loaded.summary.origin.process;
            if seen.insert((host.clone(), *pid, *started_unix_ns, *size)) {
                trials.push(Trial::new(name, &loaded));
            }
        }
    }
    Ok(trials)
}

fn folders(given: &Path) -> Vec<PathBuf> {
    let mut inside: Vec<_> = entries(given).filter(|folder| has_run(folder)).collect();
    // A large job has folders of its own for its ranks.
    inside.retain(|folder| {
        !folder.file_name().is_some_and(timed_state_profile::file::is_folder_of_ranks)
    });
    inside.sort();
    if inside.is_empty() || has_run(given) {
        inside.insert(0, given.to_owned());
    }
    inside
}

impl Trial {
    fn new(name: String, loaded: &Loaded<Rank>) -> Self {
        let (summary, ranks) = (&loaded.summary, &loaded.ranks);
        let view = View::new(summary, &loaded.options);
        let most = |figure: fn(&Rank) -> u64| ranks.iter().map(figure).max().unwrap_or(0);
        let threads = most(|rank| rank.threads).saturating_mul(summary.size.into());
        // Waiting would pass for work if no MPI call was timed, and in a part of a run, which has its threads summed.
        let knows_waiting = (summary.size == 1 || summary.useful.ranks > 0)
            && (loaded.part.is_none() || threads == summary.size.into());
        let mut shortcomings = shortcomings(summary);
        if loaded.options.incomplete {
            shortcomings.push("Some of its files cannot be read.".to_owned());
        }
        Self {
            name,
            process: summary.origin.process.clone(),
            ranks: summary.size.into(),
            threads,
            metadata: metadata::of(summary),
            work: declared_work(summary),
            steps: view.steps(),
            shortcomings,
            is_switched: summary.series.switches.sum_of(summary.series.inner_bins()) > 0,
            part: loaded.part.clone(),
            descheduled: summary.scheduling.wait_share(),
            run_ns: most(|rank| rank.run_ns),
            start_up_ns: most(|rank| rank.start_up_ns),
            overhead_ns: most(|rank| rank.overhead_ns),
            efficiency: knows_waiting.then(|| view.account().efficiency()),
            spent: spent(summary, ranks),
            lateness: lateness(&view),
            functions: functions(&view),
        }
    }
}

fn declared_work(summary: &Summary) -> BTreeMap<String, u128> {
    let of_work = |&(metric, _): &(MetricId, u128)| summary.metrics[metric].topic == Topic::Work;
    let named =
        |(metric, amount): (MetricId, u128)| (summary.metrics[metric].name.to_string(), amount);
    summary.counters.iter().filter(of_work).map(named).collect()
}

fn functions(view: &View<'_>) -> BTreeMap<Subject, BTreeMap<String, u64>> {
    let summary = view.summary;
    let states = view.all_entered().filter(|&(id, _)| !summary.states[id].is_wrapped_call());
    let of_state = |(state, threads): (Option<StateId>, u64)| {
        let sampled = summary.functions.of(state).filter(|(name, _)| !name.starts_with('('));
        let times = sampled.map(|(name, spread)| (name.to_owned(), spread.max_ns / threads.max(1)));
        (state.map_or(Subject::Untimed, |id| Subject::of(&summary.states[id])), times.collect())
    };
    let threads = |state: &Merged| state.threads.threads / u64::from(state.ranks.ranks);
    states.map(|(id, state)| (Some(id), threads(state))).chain([(None, 1)]).map(of_state).collect()
}

fn lateness(view: &View<'_>) -> Option<Lateness> {
    let finding = view.findings().iter().find(|finding| finding.kind == FindingKind::Waiting)?;
    let cause = finding.state.as_ref()?.id;
    Some(Lateness {
        ns: finding.share * view.summary.parallel.max_ns as f64,
        cause: cause.map_or(Subject::Untimed, |state| Subject::of(&view.summary.states[state])),
    })
}

impl Spent {
    /// Adds a state's figures on a rank. If they are decisive, they stand for the run.
    fn add(&mut self, rank: u32, own: &InState, is_decisive: bool) {
        if is_decisive {
            (self.self_ns, self.rank, self.is_on_one_thread) =
                (own.self_ns, rank, own.is_on_one_thread);
        }
        self.can_wait = own.can_wait;
        self.total_ns = self.total_ns.max(own.total_ns);
        self.sum_ns = self.sum_ns.saturating_add(own.mean_ns);
    }
}

fn spent(summary: &Summary, ranks: &[Rank]) -> BTreeMap<Subject, Spent> {
    let work_ns = |rank: &&Rank| {
        let waits = rank.states.iter().filter(|own| own.can_wait);
        waits.map(|own| own.self_ns).fold(rank.run_ns, u64::saturating_sub)
    };
    let busiest = ranks.iter().rev().max_by_key(work_ns).map(|rank| rank.number);
    let (mut states, mut untimed) = (BTreeMap::new(), Spent::default());
    for rank in ranks {
        for own in &rank.states {
            let info = &rank.infos[own.state.index()];
            let Some(id) = summary.states.find(&info.group, &info.name) else { continue };
            let spent: &mut Spent = states.entry(id).or_default();
            let is_decisive = if own.can_wait {
                busiest == Some(rank.number)
            } else {
                own.self_ns > spent.self_ns
            };
            spent.add(rank.number, own, is_decisive);
        }
        let ns = rank.untimed_ns;
        let own = InState { self_ns: ns, total_ns: ns, mean_ns: ns, ..InState::default() };
        untimed.add(rank.number, &own, ns > untimed.self_ns);
    }
    let states = states.into_iter().map(|(id, spent)| (Subject::of(&summary.states[id]), spent));
    states.chain((untimed.self_ns > 0).then_some((Subject::Untimed, untimed))).collect()
}

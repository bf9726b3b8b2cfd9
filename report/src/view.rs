use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;

use timed_state_profile::{
    Amounts, Arrange, Axis, Filter, Merged, MetricId, MpiKind, PathId, StateId, Summary,
};

use crate::mpi_times::MpiTimes;
use crate::scopes::{self, Scope, Stack};
use crate::waiting::{self, Wait};
use crate::{Account, Finding};

/// What rows are ordered by: names upward, figures downward.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// Thread time with everything below in a tree, and self time in a list.
    #[default]
    Share,
    /// Total time.
    Total,
    /// Self time.
    SelfTime,
    /// The number of calls.
    Calls,
    /// The 99th percentile of a call.
    P99,
    /// The longest call.
    Max,
    /// The slowest rank's time over the mean.
    Imbalance,
    /// The name.
    Name,
}

/// Which part of a summary to show, and how.
#[derive(Clone, Debug, Default)]
pub struct ViewOptions {
    /// The order of rows.
    pub sort: Sort,
    /// The states to show. A tree also keeps the paths that lead to them.
    pub filter: Filter,
    /// The number of levels of a tree to show.
    pub depth: Option<usize>,
    /// Whether to show the states that were never entered, in place of those that were.
    pub never_entered: bool,
    /// Whether the summary's states stand for groups.
    pub of_groups: bool,
    /// Whether to use a terminal's colours.
    pub color: bool,
    /// Sentences for the heading, which say what the summary cannot know.
    pub remarks: Vec<String>,
    /// Whether something that the summary cannot know makes it incomplete.
    pub incomplete: bool,
    /// Whether the heading leaves out the missing and unfinished ranks, as a remark covers them.
    pub quiet_about_ranks: bool,
    /// Whether the summary is of a part of the run, and so knows nothing of single calls or messages.
    pub is_part: bool,
    /// For a benchmark, its iterations. Tables of metrics then give the amounts of one.
    pub iterations: Option<u64>,
    /// If the report is to fit one screen: what shows all of it, such as `--all`.
    pub unfolded_by: Option<&'static str>,
    /// The folder of the saved run, as one word for a shell.
    pub run: Option<String>,
}

/// A summary, selected and ordered for display.
pub struct View<'a> {
    /// What is shown.
    pub summary: &'a Summary,
    /// Each state's figures, by id.
    pub states: Vec<Merged>,
    pub(super) options: &'a ViewOptions,
    children: HashMap<Option<PathId>, Vec<PathId>>,
    ambiguous: Vec<bool>,
    /// Whether any thread adopted another's call path.
    pub is_pooled: bool,
    /// The metrics of which any state has an amount.
    pub metrics: Vec<MetricId>,
    /// The amounts of each path with all below it.
    pub(super) below_paths: Vec<Amounts>,
    /// The same for each state.
    pub(super) below_states: Vec<Amounts>,
    /// The overhead that was taken out of each path's total, and out of each state's.
    pub(super) overhead_within: Vec<u64>,
    pub(super) overhead_within_states: Vec<u64>,
    /// By state id.
    kinds: Vec<Option<MpiKind>>,
    /// The thread time without our overhead, and without the time that MPI took to start and to end.
    pub(super) program_ns: u64,
    /// The waiting on each path.
    pub(super) waits: Vec<Wait>,
    pub(super) stacks: HashMap<Scope, Vec<Stack<'a>>>,
    mpi_times: OnceCell<MpiTimes>,
    pub(crate) account: OnceCell<Account>,
    pub(crate) findings: OnceCell<Vec<Finding>>,
    /// The view that judges the run, if this one's summary cannot.
    whole: Option<&'a View<'a>>,
}

impl<'a> View<'a> {
    /// Selects and orders.
    #[must_use]
    pub fn new(summary: &'a Summary, options: &'a ViewOptions) -> Self {
        let states = summary.by_state();
        let infos = summary.states.as_slice();
        let mut uses: HashMap<&str, u32> = HashMap::new();
        for (info, _) in infos.iter().zip(&states).filter(|(_, state)| state.was_entered()) {
            *uses.entry(&info.name).or_default() += 1;
        }
        let ambiguous =
            infos.iter().map(|info| uses.get(&*info.name).is_some_and(|&uses| uses > 1)).collect();
        // A worker that is always in a state of its own adds to its caller's thread time, and to no `helper_ns`.
        let has_more_below = |it: &Merged| it.threads.sum_ns / 11 > it.stats.total_ns / 10;
        let is_pooled =
            states.iter().any(|state| state.stats.helper_ns > 0)
                || summary.tree.nodes().iter().any(|node| {
                    node.value.stats.calls_only.calls == 0 && has_more_below(&node.value)
                });
        let below_paths = summary.tree.inclusive_amounts(|merged| &merged.stats.counters);
        let kinds: Vec<_> = infos.iter().map(MpiKind::of).collect();
        let set_up = kinds.iter().zip(&states).filter(|(kind, _)| **kind == Some(MpiKind::SetUp));
        let program_ns = set_up
            .map(|(_, state)| state.stats.own_ns())
            .fold(summary.thread_ns.saturating_sub(summary.overhead_ns), u64::saturating_sub);
        let overhead_within = summary.tree.inclusive(|node| node.value.stats.overhead_ns);
        let mut overhead_within_states = vec![0_u64; states.len()];
        for (node, &ns) in summary.tree.nodes().iter().zip(&overhead_within) {
            let sum = &mut overhead_within_states[node.state.index()];
            *sum = sum.saturating_add(ns);
        }
        let mut view = Self {
            overhead_within,
            overhead_within_states,
            summary,
            program_ns,
            waits: waiting::by_path(summary, &kinds),
            kinds,
            stacks: scopes::by_scope(summary),
            mpi_times: OnceCell::new(),
            account: OnceCell::new(),
            findings: OnceCell::new(),
            whole: None,
            is_pooled,
            metrics: metrics_in_use(&states),
            below_states: below_states(summary, &states, &below_paths),
            below_paths,
            states,
            options,
            children: HashMap::new(),
            ambiguous,
        };

        let nodes = summary.tree.nodes();
        let wanted = summary.tree.inclusive(|node| view.shows(node.state).into());
        let mut depths = Vec::with_capacity(nodes.len());
        for node in nodes {
            depths.push(node.parent.map_or(1, |parent| depths[parent.index()] + 1));
        }
        let mut shown: Vec<usize> = (0..nodes.len())
            .filter(|&at| wanted[at] > 0 && options.depth.is_none_or(|limit| depths[at] <= limit))
            .collect();
        shown.arrange_by_cached_key(|&at| {
            view.order(nodes[at].state, &nodes[at].value, nodes[at].value.threads.sum_ns)
        });
        for at in shown {
            view.children.entry(nodes[at].parent).or_default().push(PathId(at as u32));
        }
        view
    }

    fn order(&self, state: StateId, merged: &Merged, share: u64) -> impl Ord + use<'a> {
        let stats = &merged.stats;
        let figure = match self.options.sort {
            Sort::Share => share,
            Sort::Total => stats.total_ns,
            Sort::SelfTime => stats.own_ns(),
            Sort::Calls => stats.calls,
            Sort::P99 => stats.durations.quantile(0.99),
            Sort::Max => stats.durations.max(),
            Sort::Imbalance => merged.ranks.imbalance(self.summary.ranks.len()).to_bits(),
            Sort::Name => 0,
        };
        let info = &self.summary.states[state];
        (Reverse(figure), info.name.as_str(), info.group.as_str())
    }

    /// For a summary that was made from another, as of groups: takes the findings and the job's efficiency from
    /// the view of that.
    #[must_use]
    pub fn judged_by(self, whole: &'a View<'a>) -> Self {
        Self { whole: Some(whole), ..self }
    }

    pub(super) fn whole(&self) -> &View<'a> {
        self.whole.unwrap_or(self)
    }

    pub(super) fn mpi_times(&self) -> &MpiTimes {
        self.mpi_times.get_or_init(|| MpiTimes::of(self.summary, &self.kinds, &self.waits))
    }

    /// Where the time of the job's cores went. It covers all states, whatever the filter shows.
    #[must_use]
    pub fn account(&self) -> &Account {
        self.account.get_or_init(|| Account::of(self.whole().summary, self.whole().mpi_times().job))
    }

    /// The wall time that the account divides: that of the longest rank, without MPI's start and end.
    #[must_use]
    pub fn run_ns(&self) -> u64 {
        self.whole().summary.account.run.max_ns
    }

    /// `None` for a state of the program's own.
    #[must_use]
    pub fn kind(&self, state: StateId) -> Option<MpiKind> {
        self.kinds[state.index()]
    }

    /// The most that can be waiting in each state, by id.
    #[must_use]
    pub fn wait_by_state(&self) -> Vec<u64> {
        let mut sums = vec![0_u64; self.states.len()];
        for (node, wait) in self.summary.tree.nodes().iter().zip(&self.waits) {
            sums[node.state.index()] = sums[node.state.index()].saturating_add(wait.most_ns);
        }
        sums
    }

    /// `ns` as a share of the summed thread time.
    pub(super) fn share_of(&self, ns: u64) -> f64 {
        ns as f64 / self.summary.thread_ns.max(1) as f64
    }

    /// Whether nothing of the run is missing.
    #[must_use]
    pub fn is_complete(&self) -> bool {
        self.summary.is_complete() && !self.options.incomplete
    }

    /// Whether the lengths of single calls and the sizes of single messages are known.
    #[must_use]
    pub fn has_histograms(&self) -> bool {
        !self.options.is_part
    }

    /// The most steps that any rank has ended, if the program counts them.
    #[must_use]
    pub fn steps(&self) -> Option<u64> {
        let series = &self.whole().summary.series;
        (series.grid.axis == Axis::Steps).then_some(series.most_steps)
    }

    /// Whether the reader has not asked for certain states.
    #[must_use]
    pub fn is_whole(&self) -> bool {
        self.options.filter.rules().is_empty() && !self.options.never_entered
    }

    /// Whether the filter shows `state`.
    #[must_use]
    pub fn shows(&self, state: StateId) -> bool {
        self.options.filter.shows(&self.summary.states[state])
            && !(self.options.never_entered && self.states[state.index()].was_entered())
    }

    /// The shown paths directly below `parent`, in order.
    fn children(&self, parent: Option<PathId>) -> &[PathId] {
        self.children.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// The shown paths, each before those below it, with their depths from 0.
    #[must_use]
    pub fn paths(&self) -> Vec<(PathId, usize)> {
        let mut paths = Vec::new();
        let mut pending: Vec<_> = self.children(None).iter().rev().map(|&path| (path, 0)).collect();
        while let Some((path, depth)) = pending.pop() {
            paths.push((path, depth));
            pending.extend(self.children(Some(path)).iter().rev().map(|&child| (child, depth + 1)));
        }
        paths
    }

    /// The shown states, entered or not, by id.
    pub fn listed(&self) -> impl Iterator<Item = (StateId, &Merged)> {
        (0..).map(StateId).zip(&self.states).filter(|&(id, _)| self.shows(id))
    }

    /// The states that were entered, shown or not, by id.
    pub fn all_entered(&self) -> impl Iterator<Item = (StateId, &Merged)> {
        (0..).map(StateId).zip(&self.states).filter(|(_, state)| state.was_entered())
    }

    /// The shown states that were entered, in order.
    #[must_use]
    pub fn entered(&self) -> Vec<(StateId, &Merged)> {
        let mut states: Vec<_> = self.listed().filter(|(_, state)| state.was_entered()).collect();
        states.arrange_by_cached_key(|&(id, state)| self.order(id, state, state.stats.own_ns()));
        states
    }

    /// A state's name, with its group where another entered state has the same name.
    #[must_use]
    pub fn label(&self, state: StateId) -> String {
        let info = &self.summary.states[state];
        if self.ambiguous[state.index()] {
            format!("{} [{}]", info.name, info.group)
        } else {
            info.name.clone()
        }
    }

    /// Decides between states with equal figures. Ids cannot, as they depend on the order in which ranks merged.
    pub(super) fn tie_break(
        &self,
        state: impl Into<Option<StateId>>,
    ) -> Option<(&'a str, &'a str)> {
        let info = &self.summary.states[state.into()?];
        Some((&info.name, &info.group))
    }

    pub(super) fn label_or_untimed(&self, state: Option<StateId>) -> String {
        state.map_or(crate::UNTIMED.to_owned(), |state| self.label(state))
    }

    /// A path's last two states, such as `halo > MPI_Wait`.
    #[must_use]
    pub fn path_label(&self, path: PathId) -> String {
        let nodes = self.summary.tree.nodes();
        let node = &nodes[path.index()];
        let caller = node.parent.map(|parent| self.label(nodes[parent.index()].state) + " > ");
        caller.unwrap_or_default() + &self.label(node.state)
    }
}

/// The metrics of which any of `states` has an amount.
#[must_use]
pub fn metrics_in_use(states: &[Merged]) -> Vec<MetricId> {
    let all: Amounts = states.iter().flat_map(|state| state.stats.counters.iter()).collect();
    all.iter().map(|(metric, _)| metric).collect()
}

/// Each state's amounts with all below it, given those of each path.
fn below_states(summary: &Summary, states: &[Merged], below_paths: &[Amounts]) -> Vec<Amounts> {
    let mut sums = vec![Amounts::default(); states.len()];
    // A state is on a path only once, so nothing counts twice.
    for (node, below) in summary.tree.nodes().iter().zip(below_paths) {
        sums[node.state.index()].extend(below.iter());
    }
    sums.iter_mut().zip(states).for_each(|(sum, state)| sum.fill_from(&state.stats.counters));
    sums
}

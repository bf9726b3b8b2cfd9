//! What a thread has lately spent its time on, and which of that explains another's wait.
//!
//! A thread is late because, since it last met the one that waits, it spent more time on something.
//! So the wait is shared among its states by how much longer each took than on the waiting thread:
//!
//! ```text
//! late      | compute 30 ms                 | log 25 ms |send
//! waiting   | compute 10 ms | log 25 ms | receive.......|      all 20 ms are due to compute
//! ```
//!
//! Time that the late thread itself spent waiting stays on record under its own causes, so the
//! blame passes along a chain of ranks to where it began.

use std::collections::VecDeque;

use timed_state_profile::StateId;

/// How many stretches are kept. A wait's cause lies just before the event that ends it.
const STRETCHES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Cause {
    pub(super) rank: u32,
    /// `None` for time in no state.
    pub(super) state: Option<StateId>,
}

/// Nanoseconds by cause. There are few, so a list is quickest.
#[derive(Default)]
pub(super) struct Spent(pub(super) Vec<(Cause, u64)>);

impl Spent {
    #[inline]
    fn add(&mut self, cause: Cause, ns: u64) {
        match self.0.iter_mut().rev().find(|(own, _)| *own == cause) {
            Some((_, sum)) => *sum += ns,
            None => self.0.push((cause, ns)),
        }
    }

    fn get(&self, cause: Cause) -> u64 {
        self.0.iter().find(|(own, _)| *own == cause).map_or(0, |&(_, ns)| ns)
    }
}

/// The time between two steps of communication.
struct Stretch {
    start_ns: u64,
    end_ns: u64,
    spent: Spent,
}

pub(super) struct History {
    rank: u32,
    past: VecDeque<Stretch>,
    start_ns: u64,
    /// The open stretch's time, by state id plus one, and the places in it that are not zero.
    own: Vec<u64>,
    touched: Vec<usize>,
}

impl History {
    pub(super) fn new(rank: u32, start_ns: u64) -> Self {
        Self { rank, past: VecDeque::new(), start_ns, own: Vec::new(), touched: Vec::new() }
    }

    #[inline]
    pub(super) fn spend(&mut self, state: Option<StateId>, ns: u64) {
        let at = state.map_or(0, |state| state.index() + 1);
        if at >= self.own.len() {
            self.own.resize(at + 1, 0);
        }
        if self.own[at] == 0 && ns > 0 {
            self.touched.push(at);
        }
        self.own[at] += ns;
    }

    /// Ends the open stretch.
    pub(super) fn cut(&mut self, end_ns: u64) {
        if self.touched.is_empty() {
            return;
        }
        let mut spent = if self.past.len() == STRETCHES {
            self.past.pop_front().map(|old| old.spent).unwrap_or_default()
        } else {
            Spent::default()
        };
        spent.0.clear();
        let cause = |at: usize| Cause {
            rank: self.rank,
            state: at.checked_sub(1).map(|id| StateId(id as u32)),
        };
        spent.0.extend(
            self.touched.drain(..).map(|at| (cause(at), std::mem::take(&mut self.own[at]))),
        );
        self.past.push_back(Stretch {
            start_ns: std::mem::replace(&mut self.start_ns, end_ns),
            end_ns,
            spent,
        });
    }

    /// Puts the wait in `state` that ended at `ended_ns` down to its causes.
    pub(super) fn pass_on(&mut self, state: StateId, ended_ns: u64, causes: &Spent) {
        let latest = self.past.iter_mut().rev().find(|stretch| stretch.start_ns < ended_ns);
        let Some(latest) = latest else { return };
        let waited: u64 = causes.0.iter().map(|&(_, ns)| ns).sum();
        let own = Cause { rank: self.rank, state: Some(state) };
        latest
            .spent
            .0
            .iter_mut()
            .filter(|(cause, _)| *cause == own)
            .for_each(|(_, ns)| *ns = ns.saturating_sub(waited));
        causes.0.iter().for_each(|&(cause, ns)| latest.spent.add(cause, ns));
    }

    /// A stretch that lies partly within the interval counts in proportion.
    fn between(&self, from_ns: u64, to_ns: u64) -> Spent {
        let mut sum = Spent::default();
        for stretch in self
            .past
            .iter()
            .rev()
            .take_while(|stretch| stretch.end_ns > from_ns)
            .filter(|stretch| stretch.start_ns < to_ns)
        {
            let share = stretch.end_ns.min(to_ns).saturating_sub(stretch.start_ns.max(from_ns))
                as f64
                / (stretch.end_ns - stretch.start_ns).max(1) as f64;
            stretch
                .spent
                .0
                .iter()
                .for_each(|&(cause, ns)| sum.add(cause, (ns as f64 * share) as u64));
        }
        sum
    }

    /// Shares out the wait that `waiter` had for this thread from `began_ns` to `ended_ns`. The two
    /// last met at `met_ns`.
    pub(super) fn explain(
        &self,
        waiter: &History,
        met_ns: u64,
        began_ns: u64,
        ended_ns: u64,
    ) -> Spent {
        // Compare only what both still remember.
        let remembered = |history: &History| {
            history
                .past
                .front()
                .filter(|_| history.past.len() == STRETCHES)
                .map_or(0, |oldest| oldest.start_ns)
        };
        let from_ns = met_ns.max(remembered(self)).max(remembered(waiter)).min(began_ns);
        let (mut excess, theirs) =
            (self.between(from_ns, ended_ns), waiter.between(from_ns, ended_ns));
        for (cause, ns) in &mut excess.0 {
            let counterpart = if cause.rank == self.rank {
                Cause { rank: waiter.rank, ..*cause }
            } else {
                *cause
            };
            *ns = ns.saturating_sub(theirs.get(counterpart));
        }
        excess.0.retain(|&(_, ns)| ns > 0);
        // Blame that has passed through many ranks would otherwise grow into a list of them all.
        if excess.0.len() > 8 {
            excess.0.sort_unstable_by_key(|&(_, ns)| std::cmp::Reverse(ns));
            excess.0.truncate(8);
        }
        if excess.0.is_empty() {
            excess.0.push((Cause { rank: self.rank, state: None }, 1));
        }
        let (mut wait, mut rest): (u64, u64) =
            (ended_ns - began_ns, excess.0.iter().map(|&(_, ns)| ns).sum());
        for (_, ns) in &mut excess.0 {
            let part = (u128::from(wait) * u128::from(*ns) / u128::from(rest)) as u64;
            (wait, rest, *ns) = (wait - part, rest - *ns, part);
        }
        excess
    }
}

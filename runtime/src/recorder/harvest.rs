//! From a recorder's working form to the profile's, still in ticks.

use std::collections::{BTreeMap, HashMap};

use timed_state_profile::{Estimate, OpenState, PathId, StateId, Stats, Tree};

use super::paths::{ADOPTED, FOLDED, Path, ROOT};
use super::replay::Recorder;
use super::samples::{Guess, Samples};

/// Each state's timed calls. They serve for the paths on which calls were counted and none happened
/// to be timed.
#[derive(Clone, Default)]
pub(crate) struct Means(HashMap<StateId, Measured>);

#[derive(Clone, Copy, Default)]
struct Measured {
    ticks: u64,
    timed: u64,
    calls: u64,
}

/// What harvesting needs from outside the thread.
pub(crate) struct Context<'a> {
    pub(crate) means: &'a Means,
    /// Ticks that a timed call seems to take when it does nothing. Untimed calls do not take them.
    pub(crate) empty_call: f64,
    /// The time that the thread has had, which its calls cannot exceed.
    pub(crate) span: u64,
    /// Gives the state that names the row of folded paths.
    pub(crate) folded: &'a mut dyn FnMut() -> StateId,
}

/// How many calls of each kind a thread has made, for the estimate of overhead.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub(crate) timed: u64,
    pub(crate) untimed: u64,
}

impl Path {
    pub(super) fn work(&self) -> Work {
        let untimed = self.untimed + self.extra.as_ref().map_or(0, |extra| extra.untimed_inner);
        Work { timed: self.calls.saturating_sub(untimed), untimed }
    }

    fn has_recursed(&self) -> bool {
        self.extra.as_ref().is_some_and(|extra| extra.recursed)
    }

    /// The length of an outermost call, for where no sample tells it.
    fn outermost_call(&self, means: &Means) -> f64 {
        let elsewhere = || means.0.get(&self.state).copied().unwrap_or_default();
        let over = |sum: u64, count: u64| sum as f64 / count.max(1) as f64;
        match (self.total > 0, self.has_recursed()) {
            (true, false) => over(self.total as u64, self.work().timed),
            // In a recursion, the outermost calls are the few long ones.
            (true, true) => self.durations.max().min(self.total as u64) as f64,
            (false, false) => over(elsewhere().ticks, elsewhere().timed),
            (false, true) => {
                over(elsewhere().ticks, elsewhere().calls) * over(self.calls, self.untimed)
            }
        }
    }

    fn guess(&self, context: &Context<'_>) -> Guess {
        if self.work().untimed == 0 {
            return Guess::default();
        }
        let fallback = self.outermost_call(context.means);
        let guess = self
            .extra
            .as_ref()
            .map_or(&Samples::default(), |extra| &extra.samples)
            .guess(self.untimed, fallback);
        // Reading the clock is all of an empty call's sample, and overlaps with a longer call's work.
        let empty = context.empty_call * self.untimed as f64;
        Guess {
            ticks: if guess.ticks > empty {
                guess.ticks - empty * empty / guess.ticks
            } else {
                0.0
            },
            ..guess
        }
    }
}

/// A path's times, with estimates included.
#[derive(Clone, Copy, Default)]
struct Times {
    total: i64,
    own: i64,
    guess: Guess,
    /// The summed variance of the children's guesses.
    variance_below: f64,
}

impl Recorder {
    pub(crate) fn has_untimed_calls(&self) -> bool {
        self.paths.all.iter().any(|path| path.work().untimed > 0)
    }

    pub(crate) fn add_means(&self, means: &mut Means) {
        for path in self.paths.all.iter().filter(|path| path.work().timed > 0 && path.total > 0) {
            let sum = means.0.entry(path.state).or_default();
            sum.ticks = sum.ticks.saturating_add(path.total as u64);
            (sum.timed, sum.calls) = (sum.timed + path.work().timed, sum.calls + path.calls);
        }
    }

    /// The tree as of the last `advance`.
    pub(crate) fn harvest(&self, context: &mut Context<'_>) -> Tree<Stats> {
        let times = self.times(context);
        let mut tree = Tree::<Stats>::default();
        let mut places: Vec<Option<PathId>> = vec![None];
        for (path, times) in self.paths.all.iter().zip(&times).skip(1) {
            let parent = places[path.parent as usize];
            let mut stats = stats(path, times);
            let place = match path.state {
                ADOPTED => {
                    stats = Stats {
                        helper_ns: stats.self_ns,
                        counters: stats.counters,
                        message_sizes: stats.message_sizes,
                        ..Stats::default()
                    };
                    parent
                }
                FOLDED => Some(tree.child(parent, (context.folded)())),
                state => Some(tree.child(parent, state)),
            };
            if let Some(place) = place {
                tree[place].merge(&stats);
            }
            places.push(place);
        }
        tree.prune(|stats| !stats.is_empty());
        tree
    }

    /// The time that each path is known to have taken: calls that were not timed still lasted as long
    /// as the timed calls inside them.
    fn least_totals(&self) -> Vec<i64> {
        let mut least = vec![0_i64; self.paths.all.len()];
        for (at, path) in self.paths.all.iter().enumerate().skip(1).rev() {
            let below = least[at].saturating_sub(path.adjustment.max(0));
            let has_untimed = path.untimed > 0 || path.open_at != 0;
            least[at] = if has_untimed { path.total.max(below) } else { path.total };
            // In a recursion, one callee can run inside another.
            let overlap = self.paths.all[path.parent as usize].has_recursed();
            let (own, sum) = (least[at], &mut least[path.parent as usize]);
            *sum = if overlap { own.max(*sum) } else { own.saturating_add(*sum) };
        }
        least[ROOT as usize] = 0;
        least
    }

    fn times(&self, context: &Context<'_>) -> Vec<Times> {
        let all = &self.paths.all;
        let mut times: Vec<Times> = Vec::with_capacity(all.len());
        for (at, (path, least)) in all.iter().zip(self.least_totals()).enumerate() {
            let mut guess = path.guess(context);
            let total = path.total.saturating_add(guess.ticks as i64);
            if total < least {
                // The samples missed what the callees took, and may have missed more.
                guess.variance += guess.ticks * guess.ticks;
            }
            // Only what lies above the measured time can give way.
            let total = total.max(least);
            guess.ticks = (total - least) as f64;
            times.push(Times {
                total,
                own: total.saturating_add(path.adjustment),
                guess,
                variance_below: 0.0,
            });
            if at != ROOT as usize {
                let parent = &mut times[path.parent as usize];
                parent.own = parent.own.saturating_sub(total);
                parent.variance_below += guess.variance;
            }
        }
        times[ROOT as usize].own = times[ROOT as usize].own.saturating_add_unsigned(context.span);
        // Parents come first, so what one gives up is then made good by its own children.
        let mut guessed: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for (at, path) in
            all.iter().enumerate().skip(1).filter(|&(at, _)| times[at].guess.ticks > 0.0)
        {
            guessed.entry(path.parent).or_default().push(at);
        }
        for (parent, children) in guessed {
            let excess = times[parent as usize].own.min(0).unsigned_abs() as f64;
            give_way(&mut times, &children, excess);
        }
        if let Some(row) = all.iter().position(|path| path.state == FOLDED) {
            let rows = all.iter().zip(&times).filter(|(path, _)| path.parent as usize == row);
            times[row] = Times {
                total: rows.fold(0, |sum, (_, times)| times.own.max(0).saturating_add(sum)),
                ..Times::default()
            };
        }
        times
    }

    /// The open states as of the last `advance`, each once, outermost first.
    pub(crate) fn open_states(&self) -> Vec<OpenState> {
        let mut open = Vec::new();
        for (at, frame) in self.stack.iter().enumerate() {
            let path = &self.paths.all[frame.path as usize];
            let open_ns = frame.ticks();
            if path.state == ADOPTED {
                let adopted = self
                    .paths
                    .chain(path.parent, |path| path.parent)
                    .map(|path| self.paths.all[path as usize].state);
                open = adopted
                    .filter(|&state| state != FOLDED)
                    .map(|state| OpenState { state, open_ns })
                    .collect();
                open.reverse();
            } else if path.open_at as usize == at + 1 && open.len() < Tree::<Stats>::MAX_DEPTH {
                open.push(OpenState { state: path.state, open_ns });
            }
        }
        open
    }
}

/// Calls cannot take longer than their caller, so estimates that say so lose `excess` between them.
/// The least certain lose first: one outlier among a state's samples must not shorten its siblings.
fn give_way(times: &mut [Times], paths: &[usize], mut excess: f64) {
    let by_doubt: fn(Guess) -> f64 = |guess| guess.variance;
    for weight in [by_doubt, |guess| guess.ticks] {
        let sum: f64 = paths.iter().map(|&at| weight(times[at].guess)).sum();
        let each = if excess > 0.0 && sum > 0.0 { excess / sum } else { 0.0 };
        for &at in paths {
            let path = &mut times[at];
            let cut = (each * weight(path.guess)).ceil().min(path.guess.ticks.floor());
            (path.total, path.own) = (path.total - cut as i64, path.own.saturating_sub(cut as i64));
            path.guess = Guess {
                ticks: path.guess.ticks - cut,
                variance: path.guess.variance.max(cut * cut / 4.0),
            };
            excess -= cut;
        }
    }
}

fn stats(path: &Path, times: &Times) -> Stats {
    let self_ns = times.own.max(0) as u64;
    let mut stats = Stats {
        calls: path.calls,
        // A thread that adopted a recursive path has self time there before it has any total.
        total_ns: (times.total.max(0) as u64).max(self_ns),
        self_ns,
        durations: path.durations.to_histogram(None),
        estimate: Estimate {
            untimed_calls: path.work().untimed,
            total_variance: times.guess.variance as u128,
            self_variance: (times.guess.variance + times.variance_below) as u128,
        },
        ..Stats::default()
    };
    if let Some(extra) = &path.extra {
        stats.counters = extra.counters;
        stats.elapsed = extra.elapsed.to_histogram(Some(extra.elapsed_sum));
        stats.message_sizes = extra.message_sizes.to_histogram(Some(
            extra.counters.bytes_sent.saturating_add(extra.counters.bytes_received),
        ));
    }
    stats
}

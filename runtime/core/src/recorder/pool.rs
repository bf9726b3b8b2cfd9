//! Whose work the threads of a pool do, where nobody has told us.
//!
//! A worker of rayon runs jobs for whichever thread has called into the pool. So a call that a worker makes in no
//! state goes below the call path of that *caller*, as if the worker had adopted it:
//!
//! ```text
//! the caller   [ solve                      ]      asleep in `par_iter`
//! a worker        [ item ] [ item ] [ item ]       solve > item
//! ```
//!
//! The caller is the one thread outside the pool that is in a state. Under `install`, a worker runs the calling code
//! itself, and is the *driver*. Its states differ from those of jobs in that no two workers are ever in one at once.
//! It also runs some of its jobs itself, so another worker's call is the driver's only if the driver makes that call too.
//!
//! Only [watched](super::watching) calls count. Each counts up `VERSION` when it begins or ends, and the first
//! worker to see a new version looks at all threads again.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use timed_state_os::task::Task;
use timed_state_profile::StateId;

use super::ledger::Ledger;
use super::local::{Slot, Suspension};
use super::paths::Step;
use super::route::Route;
use super::seat::{Seat, Standing};
use crate::boundary;
use crate::fork::is_forked;
use crate::key::Extent;
use crate::times::PathIndex;

static VERSION: AtomicU64 = AtomicU64::new(1);
static HAS_WORKERS: AtomicBool = AtomicBool::new(false);
static WAS_SHARED: AtomicBool = AtomicBool::new(false);
static BOARD: Mutex<Board> =
    Mutex::new(Board { members: Vec::new(), jobs: Vec::new(), seen: None });

struct Member {
    slot: &'static Slot,
    task: Task,
    is_worker: bool,
}

struct Board {
    /// The live threads, oldest first.
    members: Vec<Member>,
    /// The states that two workers have been in at once.
    jobs: Vec<StateId>,
    /// The latest look, and its version.
    seen: Option<(u64, Outlook)>,
}

/// A thread, and the innermost of its open calls that others may work for.
#[derive(Clone)]
pub struct Whereabouts {
    pub task: Task,
    pub route: Arc<Route>,
    slot: &'static Slot,
    path: PathIndex,
}

/// Where the threads stand that others may work for.
#[derive(Clone, Default)]
pub struct Outlook {
    pub lead: Option<Whereabouts>,
    pub driver: Option<Whereabouts>,
    /// The threads outside the pool that are in a state.
    pub callers: usize,
    /// The call path of the only one of those.
    caller: Option<Arc<Route>>,
}

/// The caller is suspended, and holds no ledger.
fn board() -> MutexGuard<'static, Board> {
    BOARD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lists the calling thread, whose slot this is. A forked child has no board, since its lock may be held for good.
pub(super) fn join(slot: &'static Slot, is_worker: bool) {
    if is_forked() {
        return slot.seat.standing.set(Standing::Unwatched);
    }
    let mut board = board();
    let has_lead = board.members.iter().any(|member| !member.is_worker);
    let outside = if has_lead { Standing::Outside } else { Standing::Lead };
    slot.seat.standing.set(if is_worker { Standing::Worker } else { outside });
    slot.seat.version.set(0);
    board.members.push(Member { slot, task: Task::current(), is_worker });
    HAS_WORKERS.fetch_or(is_worker, Relaxed);
    note_change();
}

pub(super) fn leave(slot: &'static Slot) {
    if slot.seat.standing.take() != Standing::Unwatched && !is_forked() {
        board().members.retain(|member| !std::ptr::eq(member.slot, slot));
        note_change();
    }
}

/// For after a watched call has begun or ended.
#[inline]
pub(super) fn note_change() {
    if HAS_WORKERS.load(Relaxed) {
        VERSION.fetch_add(1, Release);
    }
}

/// Whether a worker has ever found several callers, and so could not tell whose work it did.
pub fn was_shared() -> bool {
    WAS_SHARED.load(Relaxed)
}

/// Where the threads stand now. The caller is suspended, and holds no ledger.
pub fn outlook() -> Outlook {
    if is_forked() { Outlook::default() } else { board().look() }
}

/// Whether two workers have been in `state` at once. The caller is suspended, and holds no ledger.
pub(super) fn is_job(state: StateId) -> bool {
    !is_forked() && board().jobs.contains(&state)
}

/// One open call of a thread.
struct OpenCall {
    /// `None` for an adopted path.
    state: Option<StateId>,
    path: PathIndex,
    is_watched: bool,
}

/// Outermost first.
fn open_calls(slot: &Slot) -> Vec<OpenCall> {
    let read = |ledger: &mut Ledger| {
        let nodes = slot.stack.top.read(ledger.cache.lease()).filter(|it| it.caller().is_some());
        Vec::from_iter(nodes.map(|node| OpenCall {
            state: (node.key.extent() != Extent::Adoption).then(|| node.key.state()),
            path: node.path,
            is_watched: node.is_watched.get(),
        }))
    };
    let mut calls = slot.read(read).unwrap_or_default();
    calls.reverse();
    calls
}

impl Whereabouts {
    /// The innermost of the thread's own open calls from which it has called `state`.
    fn caller_of(&self, state: StateId) -> Option<Arc<Route>> {
        self.slot.read(|Ledger { paths, .. }| {
            // The slot may have passed to another thread.
            let open = paths.upward(Some(self.path).filter(|it| it.index() < paths.len())?);
            let mut own = open.take_while(|&path| paths.state(path).is_some());
            let path = own.find(|&path| paths.find(path, Step::State(state)).is_some())?;
            Some(Arc::new(Route::new(paths.states_to(path))))
        })?
    }
}

impl Member {
    fn at(&self, path: PathIndex) -> Whereabouts {
        let states = self.slot.read(|ledger| ledger.paths.states_to(path)).unwrap_or_default();
        Whereabouts { task: self.task, route: Arc::new(Route::new(states)), slot: self.slot, path }
    }
}

impl Board {
    fn look(&mut self) -> Outlook {
        let calls: Vec<_> = self.members.iter().map(|member| open_calls(member.slot)).collect();
        let all = || self.members.iter().zip(&calls);
        let mut open = Vec::new();
        for (_, calls) in all().filter(|(member, _)| member.is_worker) {
            let states = || calls.iter().filter_map(|call| call.state);
            for state in states().filter(|state| open.contains(state)) {
                self.jobs.extend((!self.jobs.contains(&state)).then_some(state));
            }
            open.extend(Vec::from_iter(states().filter(|state| !open.contains(state))));
        }
        // A thread whose outermost call is an adoption works for another.
        let innermost = |member: &Member, calls: &[OpenCall]| {
            let is_own = |call: &&OpenCall| {
                !member.is_worker || call.state.is_some_and(|state| !self.jobs.contains(&state))
            };
            calls
                .first()
                .filter(|it| it.state.is_some() && (it.is_watched || !member.is_worker))?;
            calls.iter().take_while(is_own).filter(|call| call.is_watched).last().map(|it| it.path)
        };
        let in_states = |are_workers: bool| {
            let members = all().filter(move |(member, _)| member.is_worker == are_workers);
            Vec::from_iter(members.filter_map(|(it, calls)| Some((it, innermost(it, calls)?))))
        };
        let only = |found: &[(&Member, PathIndex)]| match found {
            [(member, path)] => Some(member.at(*path)),
            _ => None,
        };
        let (callers, lead) = (in_states(false), all().find(|(member, _)| !member.is_worker));
        Outlook {
            lead: lead.map(|(it, calls)| it.at(innermost(it, calls).unwrap_or(PathIndex::ROOT))),
            driver: only(&in_states(true)),
            callers: callers.len(),
            caller: only(&callers).map(|caller| caller.route),
        }
    }

    fn current(&mut self, version: u64) -> Outlook {
        match &self.seen {
            Some((seen, outlook)) if *seen == version => outlook.clone(),
            _ => {
                let outlook = self.look();
                self.seen.insert((version, outlook)).1.clone()
            }
        }
    }
}

impl Seat {
    /// For a worker in no state: gives `work` the call path that it works for, which may be the root.
    #[inline]
    pub(super) fn with_route<R>(&self, work: impl FnOnce(&Route) -> R) -> R {
        if self.version.get() != VERSION.load(Acquire) {
            self.look_again(None);
        }
        self.with_known_route(work)
    }

    /// The same for the first call of `state` on the present route. If that is the driver's, it may be the wrong one.
    pub(super) fn with_route_for<R>(&self, state: StateId, work: impl FnOnce(&Route) -> R) -> R {
        if self.is_driven.get() {
            self.look_again(Some(state));
        }
        self.with_known_route(work)
    }

    #[inline]
    fn with_known_route<R>(&self, work: impl FnOnce(&Route) -> R) -> R {
        let route = self.route.take();
        let result = work(route.as_deref().unwrap_or(Route::root()));
        // A signal's handler that has come meanwhile has found none, and has left none.
        self.route.set(route);
        result
    }

    #[cold]
    fn look_again(&self, entering: Option<StateId>) {
        let Some(_suspension) = Suspension::outside_handler().filter(|_| !is_forked()) else {
            return;
        };
        boundary::enter(|| {
            let version = VERSION.load(Acquire);
            let Outlook { driver, callers, caller, .. } = board().current(version);
            let driven = driver.and_then(|driver| match entering {
                Some(state) => driver.caller_of(state),
                None => Some(driver.route),
            });
            WAS_SHARED.fetch_or(driven.is_none() && callers > 1, Relaxed);
            self.is_driven.set(driven.is_some());
            self.route.set(driven.or(caller));
            self.version.set(version);
        });
    }
}

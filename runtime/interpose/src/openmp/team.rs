//! What happens around a parallel region, a barrier and a task.
//!
//! ```text
//! the thread that opens it   [ omp parallel    its share of the body    [ omp barrier ] ]
//! a worker                      [ adopts that path    its share of the body ]   idle
//! ```

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::{Arc, OnceLock};

use timed_state_core::boundary::{self, uncounted};
use timed_state_core::key::Extent;
use timed_state_core::mix::Map;
use timed_state_core::probe::{Guarded, Lexical};
use timed_state_core::recorder::local;
use timed_state_core::site::Site;
use timed_state_os::per_thread::PerThread;
use timed_state_profile::Role;

use super::idle::Idle;
use super::stand_ins::{Arguments, Function, Kind};
use super::timer::{Adopt, Timer};

static TIMER: OnceLock<&dyn Timer> = OnceLock::new();

/// The state of each region that this thread has opened, by its body.
static STATES: PerThread<RefCell<Map<Function, &'static Site>>> = PerThread::new();
/// The team of the innermost region. A worker keeps it after its share, when it may still run that region's tasks.
static TEAM: PerThread<RefCell<Option<Arc<Team>>>> = PerThread::new();
/// The regions that this thread has opened and that have yet to end, outermost first.
static OPENED: PerThread<RefCell<Vec<Opened>>> = PerThread::new();

thread_local! {
    static PHASE: Cell<Phase> = const { Cell::new(Phase::Working) };
}

#[derive(Clone, Copy)]
enum Phase {
    /// In a region's or a task's body, or in no region.
    Working,
    /// In the state `omp barrier`.
    Waiting,
    /// For a worker: after its share.
    Idle,
}

/// What a region's threads get in place of its body's argument.
#[repr(C)]
struct Team {
    /// A copy of the argument's first word, for the one function of libgomp that reads it.
    first_word: usize,
    body: Function,
    argument: usize,
    adopt: Adopt,
    opener: libc::pthread_t,
    idle: Idle,
}

impl Team {
    /// Runs `work` below the region's state.
    fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _adopted = (self.adopt)();
        work()
    }
}

/// What the opener holds while a region lasts.
struct Opened {
    kind: Kind,
    /// Its wait for the others, after its share.
    last_wait: Option<Guarded>,
    region: Guarded,
    team: Arc<Team>,
    outer_team: Option<Arc<Team>>,
    outer_phase: Phase,
}

/// This must come before any call is redirected here.
pub(super) fn set_timer(timer: &'static dyn Timer) {
    _ = TIMER.set(timer);
}

fn timer() -> &'static dyn Timer {
    *TIMER.wait()
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// GCC calls a region's body `FUNCTION._omp_fn.NUMBER`.
fn name_of(body: Function) -> String {
    let Some(symbol) = timer().symbol_at(body.0) else { return "omp parallel".to_owned() };
    match symbol.split_once("._omp_fn.") {
        Some((function, rest)) => {
            let number = rest.split('.').next().unwrap_or(rest);
            format!("omp parallel {number} in {}", timer().demangle(function))
        }
        None => format!("omp parallel {symbol}"),
    }
}

fn state_of(body: Function) -> &'static Site {
    let known = STATES.with(|states| states.try_borrow().ok()?.get(&body).copied());
    known.flatten().unwrap_or_else(|| {
        uncounted(|| {
            let name = local::unrecorded(|| boundary::enter(|| name_of(body))).unwrap_or_default();
            let state = timer().define(&name, Role::Code, "A parallel region of OpenMP.");
            STATES.with(|states| states.borrow_mut().insert(body, state));
            state
        })
    })
}

fn barrier() -> &'static Site {
    static STATE: OnceLock<&Site> = OnceLock::new();
    // Not inside the `OnceLock`, where a backend that hears of the state would keep the other threads waiting.
    STATE.get().copied().unwrap_or_else(|| {
        let description = "Waiting for the other threads of an OpenMP team.";
        let state = uncounted(|| timer().define("omp barrier", Role::Barrier, description));
        *STATE.get_or_init(|| state)
    })
}

fn replace_team(team: Option<Arc<Team>>) -> Option<Arc<Team>> {
    TEAM.with(|own| own.replace(team)).flatten()
}

fn with_opened<R>(work: impl FnOnce(&mut Vec<Opened>) -> R) -> Option<R> {
    OPENED.with(|opened| work(&mut opened.borrow_mut()))
}

fn in_phase<R>(phase: Phase, work: impl FnOnce() -> R) -> R {
    let before = PHASE.replace(phase);
    let result = work();
    PHASE.set(before);
    result
}

/// Enters a region, and returns the arguments with which libgomp runs `share` in place of the program's body. They
/// are the program's own if there is no memory for the region.
///
/// # Safety
///
/// `arguments` are those of a call of a function of this `kind`.
pub(super) unsafe fn open(kind: Kind, mut arguments: Arguments) -> Arguments {
    let (body, argument) = (Function(arguments[0]), arguments[1]);
    let region = Guarded::enter(state_of(body), Extent::Guard);
    let first_word = match kind {
        // SAFETY: the function would read this word too.
        Kind::RegionWithReductions => unsafe { *ptr::with_exposed_provenance(argument) },
        _ => 0,
    };
    let keep = |opened: &mut Vec<Opened>| {
        let (adopt, opener, idle) = (timer().current_path(), this_thread(), Idle::default());
        let team = Arc::new(Team { first_word, body, argument, adopt, opener, idle });
        arguments[0] = (share as *const ()).expose_provenance();
        arguments[1] = Arc::as_ptr(&team).expose_provenance();
        let (outer_team, outer_phase) =
            (replace_team(Some(Arc::clone(&team))), PHASE.replace(Phase::Working));
        opened.push(Opened { kind, last_wait: None, region, team, outer_team, outer_phase });
    };
    uncounted(|| with_opened(keep));
    arguments
}

/// Leaves the region that was opened last, all of whose threads have finished. It is of this `kind`, unless it was
/// started before its library's imports were redirected.
pub(super) fn close(kind: Kind) {
    let last = with_opened(|opened| opened.pop_if(|last| last.kind == kind));
    let Some(opened) = last.flatten() else { return };
    drop(opened.last_wait);
    if opened.region.is_recorded() {
        timer().add_idle(opened.team.idle.total_ns());
    }
    drop(opened.region);
    PHASE.set(opened.outer_phase);
    uncounted(|| drop((replace_team(opened.outer_team), opened.team)));
}

/// One thread's share of a region.
unsafe extern "C-unwind" fn share(team: *const Team) {
    // SAFETY: the pointer is from an `Arc`, which the opener holds until all threads have finished.
    let team = ManuallyDrop::new(unsafe { Arc::from_raw(team) });
    let mut arguments = Arguments::default();
    arguments[0] = team.argument;
    // SAFETY: the body gets the argument that the program gave for it.
    let body = || unsafe { team.body.call(arguments) };
    if this_thread() == team.opener {
        body();
        let wait = Guarded::enter(barrier(), Extent::Guard);
        with_opened(|opened| opened.last_mut().map(|innermost| innermost.last_wait = Some(wait)));
        PHASE.set(Phase::Waiting);
    } else {
        uncounted(|| drop(replace_team(Some(Arc::clone(&team)))));
        PHASE.set(Phase::Working);
        team.run(body);
        PHASE.set(Phase::Idle);
        team.idle.begin();
    }
}

pub(super) fn wait(for_others: impl FnOnce() -> usize) -> usize {
    let _barrier = Lexical::enter(barrier());
    in_phase(Phase::Waiting, for_others)
}

/// Threads run tasks while they wait. That time is the region's.
pub(super) fn run_task(body: impl FnOnce()) {
    let team = || TEAM.with(|team| team.borrow().clone()).flatten();
    let body = || in_phase(Phase::Working, body);
    let phase = PHASE.get();
    match (phase, (!matches!(phase, Phase::Working)).then(team).flatten()) {
        (Phase::Idle, Some(team)) => team.idle.interrupt(|| team.run(body)),
        (_, Some(team)) => team.run(body),
        (_, None) => body(),
    }
}

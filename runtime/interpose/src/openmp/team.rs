//! What happens around a parallel region, a barrier and a task.
//!
//! ```text
//! the thread that opens it   [ omp parallel    its share of the body    [ omp barrier ] ]
//! a worker                      [ adopts that path    its share of the body ]   idle
//! ```

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use timed_state_core::boundary::uncounted;
use timed_state_core::key::Extent;
use timed_state_core::probe::{Guarded, Lexical};
use timed_state_os::per_thread::PerThread;

use super::idle::Idle;
use super::stand_ins::{Arguments, Function, Kind};
use super::states::{self, Wait, timer};
use super::timer::Adopt;

/// The team of the innermost region. A worker keeps it after its share, when it may still run that region's tasks.
static TEAM: PerThread<RefCell<Option<Arc<Team>>>> = PerThread::new();
/// The regions that this thread has opened and that have yet to end, outermost first.
static OPENED: PerThread<RefCell<Vec<Opened>>> = PerThread::new();

thread_local! {
    static PHASE: Cell<Phase> = const { Cell::new(Phase::Working) };
    /// Whether the thread has called for a region, whose body has yet to begin.
    static IS_OPENING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
enum Phase {
    /// In a region's or a task's body, or in no region.
    Working,
    /// In a state of waiting, such as `omp barrier`.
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

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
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
    let region = Guarded::enter(states::of_region(body.0), Extent::Guard);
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
    IS_OPENING.set(true);
    arguments
}

/// Leaves the region that was opened last, all of whose threads have finished. It is of this `kind`, unless it was
/// started before its library's imports were redirected.
pub(super) fn close(kind: Kind) {
    IS_OPENING.set(false);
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
        IS_OPENING.set(false);
        body();
        let wait = Guarded::enter(states::of_wait(Wait::Barrier), Extent::Guard);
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

pub(super) fn wait(wait: Wait, for_others: impl FnOnce() -> usize) -> usize {
    let _waiting = Lexical::enter(states::of_wait(wait));
    in_phase(Phase::Waiting, for_others)
}

/// Whether a region that begins now is timed here already. LLVM's library has GCC's functions too.
pub(super) fn is_opening() -> bool {
    IS_OPENING.take()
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

//! One thread's open calls, as the search for waits sees them.

use timed_state_profile::{MpiKind, OWN_GROUP, PathId, Role, StateId, StateInfo, Tree};

use super::history::History;

/// A longer gap between two polls is work of the thread's own, unless the loop has already lasted longer than the
/// gap. That allows for interruptions, such as the recorder's.
const MAX_POLL_GAP_NS: u64 = 5000;

/// What a state is to the analysis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Program,
    /// Writing the trace.
    Flush,
    Mpi(MpiKind),
}

impl Class {
    pub(super) fn of(state: &StateInfo) -> Self {
        match MpiKind::of(state) {
            // A flush or an unlock may wait for its target.
            Some(MpiKind::Local) if state.role == Role::Rma => Self::Mpi(MpiKind::Collective),
            Some(kind) => Self::Mpi(kind),
            None if state.group == OWN_GROUP => Self::Flush,
            None => Self::Program,
        }
    }

    pub(super) fn may_hide_waiting(self) -> bool {
        matches!(self, Self::Mpi(kind) if kind.can_wait() || kind == MpiKind::File)
    }
}

/// The call that a wait is put down to.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) state: StateId,
    pub(super) path: PathId,
}

pub(super) struct Frame {
    pub(super) state: StateId,
    /// Looked up only if something below waits.
    path: Option<PathId>,
    /// The first poll of the loop that this call continues.
    polled: Option<Site>,
    /// The entry of the call or of that loop, and later the end of the waiting that is accounted for.
    pub(super) since_ns: u64,
    pub(super) entered_ns: u64,
    /// Whether it has been held against a partner.
    pub(super) examined: bool,
}

/// Polls that have found nothing so far.
#[derive(Clone, Copy)]
pub(super) struct PollingLoop {
    pub(super) site: Site,
    pub(super) since_ns: u64,
    pub(super) until_ns: u64,
}

impl PollingLoop {
    fn goes_on_at(&self, time_ns: u64) -> bool {
        time_ns.saturating_sub(self.until_ns) <= MAX_POLL_GAP_NS.max(self.until_ns - self.since_ns)
    }
}

pub(super) struct Thread {
    pub(super) stack: Vec<Frame>,
    pub(super) history: History,
    pub(super) polling: Option<PollingLoop>,
    /// The messages whose sends the open MPI call completes.
    pub(super) sends: Vec<u64>,
    /// The ranks that the neighbourhood collective which completes next has needed.
    pub(super) sources: Vec<u32>,
    pub(super) last_ns: u64,
    /// The time so far in which MPI could make no progress.
    pub(super) outside_mpi_ns: u64,
    pub(super) communicates: bool,
    first_ns: u64,
    set_up_ns: u64,
}

impl Thread {
    pub(super) fn new(rank: u32, time_ns: u64) -> Self {
        Self {
            stack: Vec::new(),
            history: History::new(rank, time_ns),
            polling: None,
            sends: Vec::new(),
            sources: Vec::new(),
            last_ns: time_ns,
            outside_mpi_ns: 0,
            communicates: false,
            first_ns: time_ns,
            set_up_ns: 0,
        }
    }

    /// Accounts for the time until the next event. `classes` is by state id.
    #[inline]
    pub(super) fn advance(&mut self, time_ns: u64, classes: &[Class]) {
        let innermost = self.stack.last().map(|frame| frame.state);
        let passed = time_ns - std::mem::replace(&mut self.last_ns, time_ns);
        self.history.spend(innermost, passed);
        match innermost.map_or(Class::Program, |state| classes[state.index()]) {
            Class::Mpi(MpiKind::SetUp) => self.set_up_ns += passed,
            Class::Mpi(_) => {}
            Class::Program => self.outside_mpi_ns += passed,
            Class::Flush => {
                self.outside_mpi_ns += passed;
                self.polling.iter_mut().for_each(|polling| polling.until_ns += passed);
            }
        }
    }

    /// Opens a call. Returns the polling loop that it shows to have ended with nothing found.
    #[inline]
    pub(super) fn enter(&mut self, state: StateId, class: Class) -> Option<PollingLoop> {
        let now = self.last_ns;
        let mut continued = None;
        if let Class::Mpi(MpiKind::Message | MpiKind::Poll) = class {
            continued = self.polling.take_if(|polling| polling.goes_on_at(now));
        }
        if class == Class::Mpi(MpiKind::Message) {
            self.history.cut(now);
        }
        let since_ns = continued.map_or(now, |polling| polling.since_ns);
        let polled = continued.map(|polling| polling.site);
        self.stack.push(Frame {
            state,
            path: None,
            polled,
            since_ns,
            entered_ns: now,
            examined: false,
        });
        self.polling.take_if(|_| class.may_hide_waiting())
    }

    /// The site of the innermost call. As in a profile, recursion does not lengthen its path.
    pub(super) fn site(&mut self, paths: &mut Tree<()>) -> Option<Site> {
        let stack = &mut self.stack;
        if let polled @ Some(_) = stack.last()?.polled {
            return polled;
        }
        let known = stack.iter().rposition(|frame| frame.path.is_some());
        for at in known.map_or(0, |at| at + 1)..stack.len() {
            let open = stack[..at].iter().rev().filter_map(|frame| frame.path);
            stack[at].path = Some(paths.enter(open, stack[at].state));
        }
        stack.last().and_then(|frame| Some(Site { state: frame.state, path: frame.path? }))
    }
}

/// The time of one rank in which there can be waiting.
pub(super) fn run_ns(threads: &[&Thread]) -> u64 {
    let (mut first, mut last, mut set_up, mut communicating) = (u64::MAX, 0, 0_u64, 0_u64);
    for thread in threads {
        (first, last) = (first.min(thread.first_ns), last.max(thread.last_ns));
        set_up = set_up.saturating_add(thread.set_up_ns);
        if thread.communicates {
            communicating =
                communicating.saturating_add(thread.last_ns - thread.first_ns - thread.set_up_ns);
        }
    }
    last.saturating_sub(first).saturating_sub(set_up).max(communicating)
}

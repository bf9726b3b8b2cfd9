//! Finding the waits in a timeline.
//!
//! A call waits from its entry until the partner that it needs has entered its own: the sender of a
//! message, the root of a broadcast, or the last rank to join any other collective.

use anyhow::Result;
use rustc_hash::FxHashMap;
use timed_state_profile::trace::{Collective, CommId, Mark, Operation};
use timed_state_profile::{MPI_GROUP, PathId, RankSet, StateId, StateInfo, Tree};

use super::history::{Cause, History};
use crate::timeline::{Event, Timeline, What, Window};

/// A collective that some rank never completes is forgotten once this many more have begun.
const MAX_OPEN_COLLECTIVES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Kind {
    LateSender,
    Collective,
}

/// The waits of one kind at one call path.
#[derive(Default)]
pub(super) struct Waits {
    pub(super) ns: u64,
    pub(super) count: u64,
    pub(super) ranks: RankSet,
    pub(super) causes: FxHashMap<Cause, u64>,
}

pub(super) struct Findings {
    pub(super) paths: Tree<()>,
    pub(super) waits: FxHashMap<(PathId, Kind), Waits>,
    /// The ranks' summed time, without `MPI_Init` and `MPI_Finalize`; where more, that of the threads
    /// that communicate.
    pub(super) run_ns: u64,
    /// Receives whose sends are not in the trace.
    pub(super) unmatched: u64,
    /// By state: time in MPI calls that have no partner to be held against.
    pub(super) unexamined: FxHashMap<StateId, u64>,
}

struct Frame {
    state: StateId,
    /// Looked up only if something below waits.
    path: Option<PathId>,
    /// The call's entry, and later the end of the waiting that is accounted for.
    since_ns: u64,
    /// Whether it has been held against a partner.
    examined: bool,
}

struct Thread {
    stack: Vec<Frame>,
    history: History,
    first_ns: u64,
    last_ns: u64,
    set_up_ns: u64,
    communicates: bool,
}

/// What a state is to the analysis.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Program,
    SetUp,
    Mpi,
}

impl Class {
    fn of(state: &StateInfo) -> Self {
        match state.group == MPI_GROUP {
            false => Class::Program,
            true if state.is_mpi_set_up() => Class::SetUp,
            true => Class::Mpi,
        }
    }
}

#[derive(Clone, Copy)]
struct Arrival {
    track: usize,
    time_ns: u64,
}

#[derive(Default)]
struct Meeting {
    last: Option<Arrival>,
    root: Option<Arrival>,
    joined: u32,
    completed: u32,
}

struct Analysis<'a> {
    timeline: &'a Timeline,
    threads: Vec<Option<Thread>>,
    /// By state.
    classes: Vec<Class>,
    meetings: FxHashMap<(CommId, u64), Meeting>,
    /// When each track last got a message from each other, and last completed a collective on each communicator.
    last_message: FxHashMap<(usize, usize), u64>,
    last_collective: FxHashMap<(usize, CommId), u64>,
    findings: Findings,
}

pub(super) fn analyse(timeline: &Timeline) -> Result<Findings> {
    let mut analysis = Analysis {
        timeline,
        threads: timeline.tracks.iter().map(|_| None).collect(),
        classes: timeline.states.as_slice().iter().map(Class::of).collect(),
        meetings: FxHashMap::default(),
        last_message: FxHashMap::default(),
        last_collective: FxHashMap::default(),
        findings: Findings {
            paths: Tree::default(),
            waits: FxHashMap::default(),
            run_ns: 0,
            unmatched: 0,
            unexamined: FxHashMap::default(),
        },
    };
    timeline.for_each(Window::ALL, |event| {
        analysis.step(event);
        Ok(())
    })?;
    let mut ranks: FxHashMap<u32, Vec<&Thread>> = FxHashMap::default();
    for (track, thread) in timeline.tracks.iter().zip(&analysis.threads) {
        ranks.entry(track.rank).or_default().extend(thread);
    }
    let run_ns = ranks.values().fold(0, |sum, threads| run_ns(threads).saturating_add(sum));
    Ok(Findings { run_ns, ..analysis.findings })
}

/// The time of one rank in which there can be waiting.
fn run_ns(threads: &[&Thread]) -> u64 {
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

impl Analysis<'_> {
    #[inline]
    fn step(&mut self, Event { track, time_ns, what }: Event) {
        let new = || Thread {
            stack: Vec::new(),
            history: History::new(self.timeline.tracks[track].rank, time_ns),
            first_ns: time_ns,
            last_ns: time_ns,
            set_up_ns: 0,
            communicates: false,
        };
        let thread = self.threads[track].get_or_insert_with(new);
        let (innermost, passed) = (
            thread.stack.last().map(|frame| frame.state),
            time_ns - std::mem::replace(&mut thread.last_ns, time_ns),
        );
        thread.history.spend(innermost, passed);
        if innermost.is_some_and(|state| self.classes[state.index()] == Class::SetUp) {
            thread.set_up_ns += passed;
        }
        match what {
            What::Enter(state) => {
                thread.stack.push(Frame { state, path: None, since_ns: time_ns, examined: false })
            }
            What::Exit { .. } => {
                if let Some(call) = thread.stack.pop()
                    && !call.examined
                    && self.classes[call.state.index()] == Class::Mpi
                {
                    let sum = self.findings.unexamined.entry(call.state).or_default();
                    *sum = sum.saturating_add(time_ns - call.since_ns);
                }
            }
            What::Mark { mark, link } => {
                thread.history.cut(time_ns);
                thread.communicates = true;
                if let Some(call) = thread.stack.last_mut() {
                    call.examined |= matches!(
                        (mark, link),
                        (Mark::Receive { .. } | Mark::Probe(_), Some(_)) | (Mark::Complete(_), _)
                    );
                }
                match (mark, link) {
                    (Mark::Receive { .. } | Mark::Probe(_), Some(link)) => {
                        let met_ns =
                            self.last_message.insert((track, link.sender), time_ns).unwrap_or(0);
                        self.wait(
                            track,
                            Kind::LateSender,
                            Arrival { track: link.sender, time_ns: link.sent_ns },
                            met_ns,
                        );
                    }
                    (Mark::Receive { .. }, None) => self.findings.unmatched += 1,
                    (Mark::Join(collective), _) => {
                        self.join(collective, Arrival { track, time_ns })
                    }
                    (Mark::Complete(collective), _) => self.complete(collective, track, time_ns),
                    _ => {}
                }
            }
        }
    }

    fn join(&mut self, collective: Collective, arrival: Arrival) {
        if self.meetings.len() == MAX_OPEN_COLLECTIVES {
            self.meetings.retain(|_, meeting| meeting.completed < meeting.joined);
            if self.meetings.len() > MAX_OPEN_COLLECTIVES / 2 {
                self.meetings.clear();
            }
        }
        let meeting = self.meetings.entry((collective.comm, collective.number)).or_default();
        meeting.joined += 1;
        if meeting.last.is_none_or(|last| last.time_ns <= arrival.time_ns) {
            meeting.last = Some(arrival);
        }
        if collective.root == Some(self.timeline.tracks[arrival.track].rank) {
            meeting.root = Some(arrival);
        }
    }

    fn complete(&mut self, collective: Collective, track: usize, time_ns: u64) {
        use Operation::{Bcast, Gather, Gatherv, Reduce, Scatter, Scatterv};
        let key = (collective.comm, collective.number);
        let Some(meeting) = self.meetings.get_mut(&key) else { return };
        let is_root = collective.root == Some(self.timeline.tracks[track].rank);
        let needed = match collective.operation {
            Bcast | Scatter | Scatterv => meeting.root,
            Gather | Gatherv | Reduce if !is_root => None,
            _ => meeting.last,
        };
        meeting.completed += 1;
        if self
            .timeline
            .communicators
            .get(&collective.comm)
            .is_some_and(|comm| comm.members.len() <= meeting.completed as usize)
        {
            self.meetings.remove(&key);
        }
        let met_ns = self.last_collective.insert((track, collective.comm), time_ns).unwrap_or(0);
        if let Some(late) = needed {
            self.wait(track, Kind::Collective, late, met_ns);
        }
    }

    /// Accounts for the time that `track`'s innermost call spent before `late` arrived.
    fn wait(&mut self, track: usize, kind: Kind, late: Arrival, met_ns: u64) {
        let Ok([Some(waiter), Some(cause)]) = self.threads.get_disjoint_mut([track, late.track])
        else {
            return;
        };
        let ended_ns = late.time_ns.min(waiter.last_ns);
        let Some(call) = waiter.stack.last_mut().filter(|call| call.since_ns < ended_ns) else {
            return;
        };
        let (state, began_ns) = (call.state, std::mem::replace(&mut call.since_ns, ended_ns));
        let causes = cause.history.explain(&waiter.history, met_ns, began_ns, ended_ns);
        waiter.history.pass_on(state, &causes);

        let path = path_of(&mut waiter.stack, &mut self.findings.paths);
        let (waits, rank) = (
            self.findings.waits.entry((path, kind)).or_default(),
            self.timeline.tracks[track].rank,
        );
        (waits.ns, waits.count) = (waits.ns.saturating_add(ended_ns - began_ns), waits.count + 1);
        if !waits.ranks.contains(rank) {
            waits.ranks.insert(rank..=rank);
        }
        for (cause, ns) in causes.0 {
            let sum = waits.causes.entry(cause).or_default();
            *sum = sum.saturating_add(ns);
        }
    }
}

/// The call path of a stack that is not empty. As in a profile, recursion does not lengthen it.
fn path_of(stack: &mut [Frame], paths: &mut Tree<()>) -> PathId {
    let known = stack.iter().rposition(|frame| frame.path.is_some());
    for at in known.map_or(0, |at| at + 1)..stack.len() {
        let open = stack[..at].iter().rev().filter_map(|frame| frame.path);
        stack[at].path = Some(paths.enter(open, stack[at].state));
    }
    stack.last().and_then(|frame| frame.path).unwrap_or(PathId(0))
}

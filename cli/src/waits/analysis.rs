//! Finding the waits in a timeline.
//!
//! A call waits from its entry until the partner that it needs has entered its own: the sender of a
//! message, its receiver, the root of a broadcast, or the last rank to join any other collective.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use timed_state_profile::trace::{Collective, CommId, Mark};
use timed_state_profile::{MpiKind, PathId, StateId, Tree};

use super::collectives::{Arrival, Collectives};
use super::history::Cause;
use super::receivers::{self, Moment, Receivers, SendingCall};
use super::thread::{Class, PollingLoop, Site, Thread, run_ns};
use crate::timeline::{Event, EventKind, Link, Timeline, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Kind {
    LateSender,
    LateReceiver,
    Collective,
}

/// The waits of one kind at one call path.
#[derive(Default)]
pub(super) struct Waits {
    pub(super) ns: u64,
    pub(super) count: u64,
    /// The time that each rank waited.
    pub(super) ranks: BTreeMap<u32, u64>,
    pub(super) causes: FxHashMap<Cause, u64>,
}

#[derive(Default)]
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

impl Findings {
    fn leave_unexamined(&mut self, state: StateId, ns: u64) {
        let sum = self.unexamined.entry(state).or_default();
        *sum = sum.saturating_add(ns);
    }

    fn give_up(&mut self, polling: Option<PollingLoop>) {
        if let Some(PollingLoop { site, since_ns, until_ns }) = polling {
            self.leave_unexamined(site.state, until_ns - since_ns);
        }
    }
}

/// One wait.
struct Wait {
    track: usize,
    site: Site,
    kind: Kind,
    /// The thread that was late.
    late: usize,
    /// When the two last met.
    met_ns: u64,
    during: Range<u64>,
}

struct Analysis<'a> {
    timeline: &'a Timeline,
    threads: Vec<Option<Thread>>,
    /// By state.
    classes: Vec<Class>,
    collectives: Collectives,
    receivers: Receivers,
    /// When each track last got a message from each other, and last completed a collective on each communicator.
    last_message: FxHashMap<(usize, usize), u64>,
    last_collective: FxHashMap<(usize, CommId), u64>,
    /// When each track last finished a send that had needed each other.
    last_send: FxHashMap<(usize, usize), u64>,
    findings: Findings,
}

pub(super) fn analyse(timeline: &Timeline) -> Result<Findings> {
    let mut analysis = Analysis {
        timeline,
        threads: timeline.tracks.iter().map(|_| None).collect(),
        classes: timeline.states.as_slice().iter().map(Class::of).collect(),
        collectives: Collectives::default(),
        receivers: Receivers::default(),
        last_message: FxHashMap::default(),
        last_collective: FxHashMap::default(),
        last_send: FxHashMap::default(),
        findings: Findings::default(),
    };
    timeline.for_each(Window::ALL, |event| {
        analysis.step(event);
        Ok(())
    })?;
    let Analysis { threads, mut findings, .. } = analysis;
    threads.iter().flatten().for_each(|thread| findings.give_up(thread.polling));
    let mut ranks: FxHashMap<u32, Vec<&Thread>> = FxHashMap::default();
    for (track, thread) in timeline.tracks.iter().zip(&threads) {
        ranks.entry(track.rank).or_default().extend(thread);
    }
    let run_ns = ranks.values().fold(0, |sum, threads| run_ns(threads).saturating_add(sum));
    Ok(Findings { run_ns, ..findings })
}

impl Analysis<'_> {
    #[inline]
    fn step(&mut self, Event { track, time_ns, kind }: Event) {
        let new = || Thread::new(self.timeline.tracks[track].rank, time_ns);
        let thread = self.threads[track].get_or_insert_with(new);
        thread.advance(time_ns, &self.classes);
        match kind {
            EventKind::Enter(state) => {
                self.findings.give_up(thread.enter(state, self.classes[state.index()]))
            }
            EventKind::Exit { state, .. } if self.classes[state.index()] == Class::Program => {
                _ = thread.stack.pop()
            }
            EventKind::Exit { cut, .. } => _ = self.exit(track, cut),
            EventKind::Mark { mark, link } => _ = self.mark(track, mark, link),
        }
    }

    /// Closes an MPI call. It is `cut` if it never returned.
    fn exit(&mut self, track: usize, cut: bool) -> Option<()> {
        let thread = self.threads[track].as_mut()?;
        let (call, ended_ns) = (thread.stack.last()?, thread.last_ns);
        let (state, since_ns, examined) = (call.state, call.since_ns, call.examined);
        let class = self.classes[state.index()];
        if class == Class::Mpi(MpiKind::Poll) && !examined {
            let site = thread.site(&mut self.findings.paths)?;
            thread.polling = Some(PollingLoop { site, since_ns, until_ns: ended_ns });
        } else if class.may_hide_waiting() && (cut || !examined) {
            self.findings.leave_unexamined(state, ended_ns - since_ns);
        }

        let is_long =
            !cut && class.may_hide_waiting() && ended_ns - since_ns >= receivers::LEAST_NS;
        if !is_long || thread.sends.is_empty() {
            thread.sends.drain(..).for_each(|message| self.receivers.forget(message));
            return thread.stack.pop().map(drop);
        }
        let site = thread.site(&mut self.findings.paths)?;
        let call = Rc::new(SendingCall { track, site, since_ns: Cell::new(since_ns), ended_ns });
        thread.stack.pop();
        thread.history.cut(ended_ns);
        for message in std::mem::take(&mut thread.sends) {
            self.receivers
                .complete(message, &call)
                .inspect(|&ready| self.late_receiver(&call, ready));
        }
        Some(())
    }

    fn mark(&mut self, track: usize, mark: Mark, link: Option<Link>) -> Option<()> {
        let (thread, rank) = (self.threads[track].as_mut()?, self.timeline.tracks[track].rank);
        let (time_ns, outside_mpi_ns) = (thread.last_ns, thread.outside_mpi_ns);
        thread.history.cut(time_ns);
        thread.communicates = true;
        let entered_ns = thread.stack.last_mut().map_or(time_ns, |call| {
            call.examined |= link.is_some() || matches!(mark, Mark::Complete(_) | Mark::Sent(_));
            call.entered_ns
        });
        let entered = Moment { track, time_ns: entered_ns, outside_mpi_ns };
        match (mark, link) {
            (Mark::Send { request, .. }, Some(link)) => {
                self.receivers.send(link.id, request.map(|request| (rank, request)));
                thread.sends.extend(request.is_none().then_some(link.id));
            }
            (Mark::Sent(request), _) => thread.sends.extend(self.receivers.sent((rank, request))),
            (Mark::Posted(request), _) => self.receivers.post((rank, request), entered),
            (Mark::Cancelled(request), _) => self.receivers.abandon((rank, request)),
            (Mark::Probe(_), Some(link)) => self.late_sender(track, link, time_ns),
            (Mark::Receive { request, .. }, Some(link)) => {
                self.late_sender(track, link, time_ns);
                let request = request.map(|request| (rank, request));
                let (call, ready) = self.receivers.receive(link.id, request, entered)?;
                self.late_receiver(&call, ready);
            }
            (Mark::Receive { request, .. }, None) => {
                self.findings.unmatched += 1;
                self.receivers.abandon((rank, request?));
            }
            (Mark::Join(collective), _) => {
                self.collectives.join(collective, rank, Arrival { track, time_ns })
            }
            (Mark::Source(source), _) => thread.sources.push(source),
            (Mark::Complete(collective), _) => self.complete(track, collective)?,
            (Mark::Send { .. } | Mark::Probe(_), None) => {}
        }
        Some(())
    }

    fn late_sender(&mut self, track: usize, link: Link, time_ns: u64) {
        let met_ns = self.last_message.insert((track, link.sender), time_ns).unwrap_or(0);
        self.wait_in_open_call(
            track,
            Kind::LateSender,
            Arrival { track: link.sender, time_ns: link.sent_ns },
            met_ns,
        );
    }

    fn late_receiver(&mut self, call: &SendingCall, ready: Arrival) {
        let SendingCall { track, site, ended_ns, .. } = *call;
        let (pair, began_ns) = ((track, ready.track), call.since_ns.get());
        let met = [self.last_send.insert(pair, ended_ns), self.last_message.get(&pair).copied()];
        let met_ns = met.into_iter().flatten().filter(|&ns| ns <= began_ns).max().unwrap_or(0);
        if began_ns < ready.time_ns {
            call.since_ns.set(ready.time_ns);
            let during = began_ns..ready.time_ns;
            self.account(Wait {
                track,
                site,
                kind: Kind::LateReceiver,
                late: ready.track,
                met_ns,
                during,
            });
        }
    }

    fn complete(&mut self, track: usize, collective: Collective) -> Option<()> {
        let (thread, rank) = (self.threads[track].as_mut()?, self.timeline.tracks[track].rank);
        let members =
            self.timeline.communicators.get(&collective.comm).map(|comm| comm.members.len());
        let late = self.collectives.complete(collective, rank, &thread.sources, members);
        thread.sources.clear();
        let met_ns =
            self.last_collective.insert((track, collective.comm), thread.last_ns).unwrap_or(0);
        self.wait_in_open_call(track, Kind::Collective, late?, met_ns)
    }

    /// Accounts for the time that `track`'s innermost call spent before `late` arrived.
    fn wait_in_open_call(
        &mut self,
        track: usize,
        kind: Kind,
        late: Arrival,
        met_ns: u64,
    ) -> Option<()> {
        let waiter = self.threads[track].as_mut()?;
        let ended_ns = late.time_ns.min(waiter.last_ns);
        let call = waiter.stack.last_mut().filter(|call| call.since_ns < ended_ns)?;
        let during = std::mem::replace(&mut call.since_ns, ended_ns)..ended_ns;
        let site = waiter.site(&mut self.findings.paths)?;
        self.account(Wait { track, site, kind, late: late.track, met_ns, during });
        Some(())
    }

    fn account(&mut self, Wait { track, site, kind, late, met_ns, during }: Wait) {
        let Ok([Some(waiter), Some(late)]) = self.threads.get_disjoint_mut([track, late]) else {
            return;
        };
        let causes = late.history.explain(&waiter.history, met_ns, during.start, during.end);
        waiter.history.pass_on(site.state, during.end, &causes);

        let (waits, rank) = (
            self.findings.waits.entry((site.path, kind)).or_default(),
            self.timeline.tracks[track].rank,
        );
        (waits.ns, waits.count) =
            (waits.ns.saturating_add(during.end - during.start), waits.count + 1);
        let own = waits.ranks.entry(rank).or_default();
        *own = own.saturating_add(during.end - during.start);
        for (cause, ns) in causes.0 {
            let sum = waits.causes.entry(cause).or_default();
            *sum = sum.saturating_add(ns);
        }
    }
}

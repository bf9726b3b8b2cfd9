//! Runs to export, each with the picture that it must give.

use std::fs::{self, File};
use std::sync::Arc;

use timed_state_profile::file::{self, FileName};
use timed_state_profile::trace::{
    self, Anchor, Collective, CommId, Communicator, Envelope, Events, Mark, Operation, RequestId,
    TraceWriter,
};
use timed_state_profile::{Color, Ending, Process, Profile, Role, StateId, StateInfo, StateTable};
use timed_state_tests::synthetic::{self, Rank, WORLD};

use crate::{Picture, Run};

/// Ranks 3 and 1, in that order.
const SPLIT: CommId = CommId(2);
/// Between rank 0 and ranks 2 and 3.
const INTER: CommId = CommId(3);
const STEP_NS: u64 = 10_000;

/// Cuts through messages, requests and a broadcast that its root has already left. No event is
/// exactly at either end.
pub(crate) const WINDOW: (&str, u64, u64) = ("--from 14150ns --to 41150ns", 14_150, 41_150);

struct Script {
    ranks: Vec<Rank>,
    picture: Picture,
    step_ns: u64,
}

impl Script {
    /// A call of 100 ns, with marks at its start and its end.
    fn call(&mut self, rank: u32, at: u64, name: &str, first: Option<Mark>, last: Option<Mark>) {
        let (this, began) = (&mut self.ranks[rank as usize], self.step_ns + at);
        assert!(this.now <= began);
        this.now = began;
        this.enter(name);
        first.into_iter().for_each(|mark| this.mark(mark));
        this.now += 100;
        last.into_iter().for_each(|mark| this.mark(mark));
        this.exit();
        self.picture.calls.push((rank, "thread 0".into(), 1, name.into(), began, this.now, false));
    }

    fn send(&mut self, (from, to, comm, tag): Route, at: u64, request: Option<RequestId>) {
        let envelope = Envelope { peer: to, comm, tag };
        let name = if request.is_some() { "MPI_Isend" } else { "MPI_Send" };
        self.call(
            from,
            at,
            name,
            Some(Mark::Send { envelope, bytes: self.bytes(), request }),
            None,
        );
    }

    fn receive(&mut self, route: Route, sent: u64, at: u64, request: Option<RequestId>) {
        let ((from, to, comm, tag), bytes) = (route, self.bytes());
        let envelope = Envelope { peer: from, comm, tag };
        let name = if request.is_some() { "MPI_Wait" } else { "MPI_Recv" };
        self.call(to, at, name, None, Some(Mark::Receive { envelope, bytes, request, order: 0 }));
        let (sent, received) = (self.step_ns + sent, self.step_ns + at + 100);
        self.picture.messages.push((from, to, tag, bytes, sent, received));
    }

    /// Differs from step to step, so that a reader notices halves that are wrongly paired.
    fn bytes(&self) -> u64 {
        self.step_ns / STEP_NS + 1
    }

    fn step(&mut self, number: u64) {
        self.step_ns = number * STEP_NS;
        let (request, spare) = (RequestId(2 * number + 1), RequestId(2 * number + 2));
        let bytes = self.bytes();
        let collective = |operation, comm, root| Collective {
            operation,
            comm,
            number,
            root,
            sent: bytes,
            received: bytes,
        };
        let bcast = collective(Operation::Bcast, SPLIT, Some(3));
        let reduce = collective(Operation::Allreduce, WORLD, None);
        let (late, split, inter) = ((0, 2, WORLD, 7), (1, 3, SPLIT, 8), (3, 0, INTER, 9));

        self.send(split, 1000, None);
        self.receive(split, 1000, 1100, None);
        self.send(late, 3000, Some(request));
        self.call(3, 4000, "MPI_Bcast", Some(Mark::Join(bcast)), Some(Mark::Complete(bcast)));
        self.call(1, 4200, "MPI_Bcast", Some(Mark::Join(bcast)), Some(Mark::Complete(bcast)));
        self.call(2, 4300, "MPI_Irecv", None, Some(Mark::Posted(request)));
        self.receive(late, 3000, 5000, Some(request));
        self.call(0, 5000, "MPI_Wait", None, Some(Mark::Sent(request)));
        self.call(1, 5000, "MPI_Irecv", None, Some(Mark::Posted(spare)));
        self.call(1, 5200, "MPI_Wait", None, Some(Mark::Cancelled(spare)));
        self.send(inter, 6000, None);
        let probed = Envelope { peer: 3, comm: INTER, tag: 9 };
        self.call(0, 6100, "MPI_Probe", None, Some(Mark::Probe(probed)));
        self.receive(inter, 6000, 6300, None);
        for rank in 0..4 {
            self.call(rank, 7000, "MPI_Iallreduce", Some(Mark::Join(reduce)), None);
            self.call(rank, 7200, "compute", None, None);
            self.call(rank, 9900, "MPI_Wait", None, Some(Mark::Complete(reduce)));
        }
    }
}

/// Sender, receiver, communicator and tag.
type Route = (u32, u32, CommId, u32);

/// Four ranks that take every kind of step, inside `solve`.
pub(crate) fn mixed(steps: u64, ending: Ending) -> (Run, Picture) {
    let run = Run::new();
    let mut ranks = synthetic::job(&run.folder(), 4);
    for rank in &mut ranks {
        rank.communicator(&Communicator { id: SPLIT, members: vec![3, 1], first_group: 2 });
        rank.communicator(&Communicator { id: INTER, members: vec![0, 2, 3], first_group: 1 });
        rank.enter("solve");
    }
    let mut script = Script { ranks, picture: Picture::default(), step_ns: 0 };
    (0..steps).for_each(|number| script.step(number));
    for (number, mut rank) in (0..).zip(script.ranks) {
        let killed = ending != Ending::Finished;
        // A killed rank's trace ends at its checkpoint, which `end` takes a nanosecond later.
        let end = rank.now + u64::from(killed);
        script.picture.calls.push((number, "thread 0".into(), 0, "solve".into(), 0, end, killed));
        if !killed {
            rank.exit();
        }
        rank.end(ending);
    }
    (run, script.picture.sorted())
}

/// A state with all that can be said of one. Its description needs lengths of several bytes.
pub(crate) fn described(group: &str, name: &str) -> StateInfo {
    let mut state = StateInfo::new(group, name);
    (state.role, state.color) = (Role::FileIo, Color::rgb(1, 20, 255));
    (state.file, state.line, state.end_line) = ("src/io.rs".into(), 300, 310);
    state.description = "Saves. ".repeat(50).trim_end().into();
    state
}

/// One process, whose threads all call each state `rounds` times, at once.
pub(crate) fn threads(count: u32, states: Vec<StateInfo>, rounds: usize) -> (Run, Picture) {
    let (run, mut picture, mut table) = (Run::new(), Picture::default(), StateTable::default());
    let ids: Vec<StateId> = states.into_iter().map(|state| table.insert(state)).collect();
    let process = Process { size: Some(1), command: vec!["threads".into()], ..Process::default() };
    let file = File::create(run.folder().join(trace::file_name(&process))).unwrap();
    let mut writer = TraceWriter::new(file).unwrap();
    let at = |ns| Anchor { ticks: ns, os_ns: ns };
    writer.offset(trace::ClockOffset { at: at(0), offset_ns: 0, measured: false }).unwrap();
    for thread in 0..count {
        let (mut events, mut now) = (Events::starting_at(0), 0);
        for id in ids.repeat(rounds) {
            events.enter(id, now);
            events.exit(now + 5);
            let name = table[id].name.clone();
            picture.calls.push((0, format!("thread {thread}"), 0, name, now, now + 5, false));
            now += 10;
        }
        writer.events(thread, at(now), events.encoded()).unwrap();
    }
    let states = Arc::new(table.as_slice().to_vec());
    let profile = Profile { process, ending: Ending::Finished, states, ..Profile::default() };
    let name = format!("{}.tsp", FileName::of(&profile.process));
    fs::write(run.folder().join(name), file::encode(&profile)).unwrap();
    (run, picture.sorted())
}

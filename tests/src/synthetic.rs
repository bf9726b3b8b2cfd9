//! Traced runs written without running anything, so that every time in them is known.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use timed_state_profile::file::{self, FileName};
use timed_state_profile::trace::{
    self, Anchor, ClockOffset, Collective, CommId, Communicator, Envelope, Events, Mark, Operation,
    RequestId, TraceWriter,
};
use timed_state_profile::{Ending, Process, Profile, Role, StateId, StateInfo, StateTable};

pub const WORLD: CommId = CommId(1);
/// The wall clock at true time zero.
const EPOCH_NS: u64 = 1_700_000_000_000_000_000;

/// How a rank's clock is wrong.
#[derive(Clone, Copy, Default)]
pub struct Skew {
    pub offset_ns: u64,
    /// How much too fast it runs: 0.001 is 0.1%.
    pub drift: f64,
    /// How far its measured offsets are from the truth.
    pub error_ns: i64,
}

/// One rank, with one thread. Times are true nanoseconds from the start of the job.
pub struct Rank {
    folder: PathBuf,
    process: Process,
    skew: Skew,
    states: StateTable,
    writer: TraceWriter<File>,
    events: Events,
    pub now: u64,
    collectives: u64,
}

impl Rank {
    pub fn new(folder: &Path, rank: u32, size: u32, skew: Skew) -> Self {
        let process = Process {
            rank,
            size: Some(size),
            pid: rank,
            host: format!("node{}", rank / 2),
            command: vec!["synthetic".into()],
            started_unix_ns: EPOCH_NS,
            ..Process::default()
        };
        let writer =
            TraceWriter::new(File::create(folder.join(trace::file_name(&process))).unwrap())
                .unwrap();
        let mut this = Self {
            folder: folder.to_owned(),
            process,
            skew,
            states: StateTable::default(),
            writer,
            events: Events::default(),
            now: 0,
            collectives: 0,
        };
        this.events = Events::starting_at(this.anchor().ticks);
        this.measure_offset();
        this.communicator(&Communicator {
            id: WORLD,
            members: (0..size).collect(),
            first_group: size,
        });
        this
    }

    fn anchor(&self) -> Anchor {
        let os_ns = self.skew.offset_ns + self.now + (self.now as f64 * self.skew.drift) as u64;
        Anchor { ticks: os_ns * 3, os_ns }
    }

    fn measure_offset(&mut self) {
        let at = self.anchor();
        let offset_ns = (EPOCH_NS + self.now - at.os_ns).wrapping_add_signed(self.skew.error_ns);
        self.writer.offset(ClockOffset { at, offset_ns, measured: true }).unwrap();
    }

    pub fn communicator(&mut self, communicator: &Communicator) {
        self.writer.communicator(communicator).unwrap();
    }

    /// States whose names begin with `MPI_` are in group `MPI`, and the others in `app`.
    pub fn state(&mut self, name: &str) -> StateId {
        let group = if name.starts_with("MPI_") { "MPI" } else { "app" };
        self.states.find(group, name).unwrap_or_else(|| {
            let mut state = StateInfo::new(group, name);
            state.role = match name {
                "MPI_Allreduce" => Role::AllToAll,
                "MPI_Barrier" => Role::Barrier,
                "MPI_Neighbor_alltoall" => Role::Collective,
                _ if group == "MPI" => Role::PointToPoint,
                _ => Role::Function,
            };
            (state.file, state.line, state.end_line) = ("src/main.rs".into(), 10, 20);
            self.states.insert(state)
        })
    }

    pub fn enter(&mut self, name: &str) {
        let state = self.state(name);
        self.events.enter(state, self.anchor().ticks);
    }

    pub fn exit(&mut self) {
        self.events.exit(self.anchor().ticks);
        if self.events.size() >= 1 << 16 {
            self.spill();
        }
    }

    pub fn mark(&mut self, mark: Mark) {
        self.events.mark(mark, self.anchor().ticks);
    }

    fn spill(&mut self) {
        self.writer.events(0, self.anchor(), self.events.encoded()).unwrap();
        self.events.clear();
    }

    /// A call that takes `ns`.
    pub fn work(&mut self, name: &str, ns: u64) {
        self.enter(name);
        self.now += ns;
        self.exit();
    }

    /// Sends 8 bytes, and returns when it did.
    pub fn send(&mut self, peer: u32, tag: u32) -> u64 {
        self.send_for(peer, tag, 100)
    }

    /// The same in a call that takes `ns`.
    pub fn send_for(&mut self, peer: u32, tag: u32, ns: u64) -> u64 {
        self.enter("MPI_Send");
        self.mark(Mark::Send {
            envelope: Envelope { peer, comm: WORLD, tag },
            bytes: 8,
            request: None,
        });
        self.now += ns;
        self.exit();
        self.now - ns
    }

    /// Receives the message that was sent at `sent`.
    pub fn receive(&mut self, peer: u32, tag: u32, sent: u64, request: Option<RequestId>) {
        self.enter(if request.is_some() { "MPI_Wait" } else { "MPI_Recv" });
        self.now = self.now.max(sent) + 200;
        self.mark(Mark::Receive {
            envelope: Envelope { peer, comm: WORLD, tag },
            bytes: 8,
            request,
            order: 0,
        });
        self.exit();
    }

    /// Takes part in a collective until `end`. A neighbourhood collective needs the ranks in `sources`.
    pub fn collective(&mut self, name: &str, operation: Operation, sources: &[u32], end: u64) {
        let number = self.collectives;
        let collective =
            Collective { operation, comm: WORLD, number, root: None, sent: 8, received: 8 };
        self.enter(name);
        self.mark(Mark::Join(collective));
        (self.now, self.collectives) = (end, number + 1);
        sources.iter().for_each(|&source| self.mark(Mark::Source(source)));
        self.mark(Mark::Complete(collective));
        self.exit();
    }

    /// Ends the run. With `Ending::Running` it is as if the rank had been killed.
    pub fn end(mut self, ending: Ending) {
        self.now += 1;
        self.spill();
        if ending == Ending::Finished {
            self.measure_offset();
        }
        let profile = Profile {
            process: self.process,
            ending,
            wall_ns: self.now,
            states: Arc::new(self.states.as_slice().to_vec()),
            ..Profile::default()
        };
        fs::write(
            self.folder.join(format!("{}.tsp", FileName::of(&profile.process))),
            file::encode(&profile),
        )
        .unwrap();
    }
}

pub fn job(folder: &Path, size: u32) -> Vec<Rank> {
    (0..size).map(|rank| Rank::new(folder, rank, size, Skew::default())).collect()
}

/// An allreduce of all ranks, which ends 500 ns after the last has joined.
pub fn allreduce(ranks: &mut [Rank]) {
    meet(ranks, "MPI_Allreduce", Operation::Allreduce);
}

/// The same for another collective.
pub fn meet(ranks: &mut [Rank], name: &str, operation: Operation) {
    let end = ranks.iter().map(|rank| rank.now).max().unwrap() + 500;
    ranks.iter_mut().for_each(|rank| rank.collective(name, operation, &[], end));
}

/// Inside `solve`, each step computes, passes a message round the ring, and reduces. Ranks that are
/// not `Finished` never leave `solve`.
pub fn ring(folder: &Path, size: u32, steps: u32, ending: Ending) {
    let mut ranks = job(folder, size);
    ranks.iter_mut().for_each(|rank| rank.enter("solve"));
    for step in 0..steps {
        let mut sent = Vec::new();
        for (at, rank) in (0..).zip(&mut ranks) {
            rank.work("compute", 1000 + 300 * u64::from((at + step) % 3));
            sent.push(rank.send((at + 1) % size, 7));
        }
        for (at, rank) in (0..).zip(&mut ranks) {
            let before = (at + size - 1) % size;
            rank.receive(before, 7, sent[before as usize], None);
        }
        allreduce(&mut ranks);
    }
    for mut rank in ranks {
        if ending == Ending::Finished {
            rank.exit();
        }
        rank.end(ending);
    }
}

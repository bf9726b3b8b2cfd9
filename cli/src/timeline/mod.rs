//! A run's traces as one stream of events on one time line.

mod clock;
mod index;
mod matching;
mod meetings;
mod merge;
mod overtaken;
mod pipeline;
mod stream;
mod window;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;
use timed_state_profile::file::ReadError;
use timed_state_profile::trace::{self, CommId, Communicator, Mark};
use timed_state_profile::{Incident, OWN_GROUP, Profile, RankSet, StateId, StateInfo, StateTable};
use timed_state_report::{Label, explain, shortcomings};

use self::clock::Clock;
use self::index::Index;
use self::overtaken::Overtaken;
pub(crate) use self::window::Window;
use crate::load::{load, on_cores};
use crate::output::Progress;
use crate::runs::{Source, files_of, has_extension};

pub(crate) struct Timeline {
    pub(crate) states: StateTable,
    /// By rank, then thread.
    pub(crate) tracks: Vec<Track>,
    pub(crate) communicators: BTreeMap<CommId, Communicator>,
    /// The number of ranks in the job, traced or not.
    pub(crate) size: u32,
    pub(crate) program: String,
    /// The wall clock at time zero.
    pub(crate) started_unix_ns: u64,
    /// What the reader should know about the run and its traces.
    pub(crate) remarks: Vec<String>,
    /// Whether every rank's trace is here, to its end.
    pub(crate) complete: bool,
    /// By rank.
    overtaken: FxHashMap<u32, Overtaken>,
}

/// One thread.
pub(crate) struct Track {
    pub(crate) rank: u32,
    pub(crate) host: String,
    pub(crate) thread: u32,
    pub(crate) name: String,
    file: Arc<TraceFile>,
    /// Where its batches are in the file.
    batches: Vec<u64>,
    /// The time of its first event, in ticks.
    first: u64,
}

/// One rank's trace.
struct TraceFile {
    path: PathBuf,
    clock: Clock,
    /// The timeline's id for each of the rank's states.
    states: Vec<StateId>,
    /// For states that were defined after the rank's last checkpoint.
    unknown: StateId,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) track: usize,
    pub(crate) time_ns: u64,
    pub(crate) kind: EventKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum EventKind {
    Enter(StateId),
    /// `cut` if the call was still open where the trace or the window ends.
    Exit {
        state: StateId,
        cut: bool,
    },
    Mark {
        mark: Mark,
        link: Option<Link>,
    },
}

/// What a send shares with the receive, and any probe, that matches it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) id: u64,
    pub(crate) sender: usize,
    pub(crate) sent_ns: u64,
}

/// What a trace needs of its rank's profile.
struct Described {
    rank: u32,
    host: String,
    file: String,
    bytes: u64,
    states: Arc<Vec<StateInfo>>,
    threads: BTreeMap<u32, String>,
}

impl Described {
    fn of(profile: &Profile) -> Self {
        let (process, threads) = (
            &profile.process,
            profile.threads.iter().map(|thread| (thread.number, thread.label())).collect(),
        );
        Self {
            rank: process.rank,
            host: process.host.clone(),
            file: trace::file_name(process),
            bytes: profile.trace_bytes,
            states: Arc::clone(&profile.states),
            threads,
        }
    }
}

impl Timeline {
    pub(crate) fn open(source: &Source) -> Result<Self> {
        match Self::find(source)? {
            Some(timeline) => Ok(timeline),
            None => bail!(
                "this run has no trace; run the program with TIMED_STATE_TRACE=1 beside TIMED_STATE_DIR"
            ),
        }
    }

    /// `None` if the run was not traced.
    pub(crate) fn find(source: &Source) -> Result<Option<Self>> {
        let folder =
            if source.dir.is_file() { source.dir.with_file_name("") } else { source.dir.clone() };
        let files = files_of(&folder.join(".")).unwrap_or_default().into_iter();
        let named = |path: PathBuf| Some((path.file_name()?.to_str()?.to_owned(), path));
        // A trace is opened before its rank may be known, so it need not be beside its profile.
        let traces: FxHashMap<_, _> = files
            .filter(|path| has_extension(path, "tst") && path.is_file())
            .filter_map(named)
            .collect();
        // A report asks this of every run, and need not read all profiles twice to learn that there is none.
        if traces.is_empty() && source.open().is_ok() {
            return Ok(None);
        }
        let loaded = load(source, Described::of)?;
        let (traced, untraced): (Vec<_>, Vec<_>) =
            loaded.ranks.into_iter().partition(|rank| traces.contains_key(&rank.file));
        if traced.is_empty() {
            return Ok(None);
        }
        let summary = loaded.summary;
        let sampled =
            summary.tree.nodes().iter().any(|node| node.value.stats.estimate.covers_total());
        let mut timeline = Self {
            remarks: [shortcomings(&summary), loaded.options.remarks].concat(),
            complete: summary.is_complete() && !loaded.options.incomplete,
            size: summary.size,
            program: summary.origin.process.program().to_owned(),
            states: summary.states,
            tracks: Vec::new(),
            overtaken: FxHashMap::default(),
            communicators: BTreeMap::new(),
            started_unix_ns: u64::MAX,
        };
        for (incident, ranks) in summary.incidents.iter().filter(|(incident, _)| {
            matches!(
                incident,
                Incident::TraceAtLimit | Incident::TraceUnwritable | Incident::TraceTooSlow
            )
        }) {
            timeline.fall_short(explain(incident, ranks));
        }
        if source.ranks.is_some() {
            timeline
                .remarks
                .push("Messages and collectives are matched among these ranks alone.".to_owned());
        }
        if sampled {
            timeline.remarks.push(
                "Some states were sampled; the trace holds only their timed calls.".to_owned(),
            );
        }
        if !untraced.is_empty() {
            timeline.fall_short(format!(
                "Incomplete: no trace of {}.",
                untraced.iter().map(|rank| rank.rank).collect::<RankSet>().label()
            ));
        }
        let progress = Progress::new("checking traces", traced.len() as u64);
        // A few at a time, because each index has its own copy of every communicator.
        for ranks in traced.chunks(16) {
            let size = timeline.size;
            let read = |rank: &Described| Index::read(&traces[&rank.file], size, rank.bytes);
            let indices = on_cores(ranks, |ranks| ranks.iter().map(read).collect::<Vec<_>>());
            for (rank, (index, error)) in ranks.iter().zip(indices.into_iter().flatten()) {
                timeline.add(traces[&rank.file].clone(), rank, index, error);
                progress.advance(1);
            }
        }
        if timeline.tracks.is_empty() {
            bail!("the run's traces hold no events. {}", timeline.remarks.join(" "));
        }
        Ok(Some(timeline))
    }

    fn fall_short(&mut self, remark: String) {
        self.complete = false;
        self.remarks.push(remark);
    }

    fn add(&mut self, path: PathBuf, rank: &Described, index: Index, error: Option<ReadError>) {
        self.overtaken.insert(rank.rank, index.receives.finish());
        if let Some(error) = error {
            self.fall_short(format!("Incomplete: the trace of rank {}, {}, {error}; only what comes before that is used.", rank.rank, rank.file));
        }
        let Some(clock) = Clock::new(index.anchors, &index.offsets) else { return };
        self.started_unix_ns = self.started_unix_ns.min(clock.start_ns());
        self.communicators.extend(
            index.communicators.into_iter().map(|communicator| (communicator.id, communicator)),
        );
        let states = self.states.absorb(&rank.states);
        let late = index.states > states.len();
        let unknown = if late {
            self.states.insert(StateInfo::new(OWN_GROUP, "(defined after the last checkpoint)"))
        } else {
            StateId(0)
        };
        let file = Arc::new(TraceFile { path, clock, states, unknown });
        for (thread, found) in index.threads {
            let name =
                rank.threads.get(&thread).cloned().unwrap_or_else(|| format!("thread {thread}"));
            let track = |first| Track {
                rank: rank.rank,
                host: rank.host.clone(),
                thread,
                name,
                file: Arc::clone(&file),
                batches: found.batches,
                first,
            };
            self.tracks.extend(found.first.map(track));
        }
    }

    /// Gives `each` the events within `window`. A track's events nest and never go back in time; a
    /// linked receive comes after its send, and is later.
    pub(crate) fn for_each(
        &self,
        window: Window,
        each: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        pipeline::run(
            |made| {
                if window == Window::ALL {
                    merge::run(self, u64::MAX, made)
                } else {
                    window.apply(self, made)
                }
            },
            each,
        )
    }
}

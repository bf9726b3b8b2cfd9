//! Reading version 1 of profiles, whose fields have no tags and stand in a fixed order.
//!
//! The order of the reads here is that format, so it never changes. When the model changes, only
//! the conversion does.

use super::records::{color, thread_status};
use super::wire::{Input, Wire};
use super::{Header, ReadError, records, validate};
use crate::benchmark::Benchmark;
use crate::{
    Amounts, Build, ClockInfo, ClockSource, Ending, Estimate, FileIo, Histogram, Incident,
    Messages, MetricId, Node, OpenState, PathId, Process, Profile, Role, StateInfo, Stats, Thread,
    Tree,
};

type Result<T> = std::result::Result<T, ReadError>;

fn list<T, C: FromIterator<T>>(
    input: &mut Input<'_>,
    limit: (&'static str, usize),
    item: impl Fn(&mut Input<'_>) -> Result<T>,
) -> Result<C> {
    (0..input.length(limit)?).map(|_| item(input)).collect()
}

fn one_of<T: Copy>(input: &mut Input<'_>, all: &[T], unknown: &'static str) -> Result<T> {
    all.get(input.get::<u32>()? as usize).copied().ok_or(ReadError::Invalid(unknown))
}

pub(super) fn header(input: &mut Input<'_>) -> Result<Header> {
    let endings = [Ending::Running, Ending::Finished, Ending::Aborted];
    Ok(Header {
        process: Process {
            rank: input.get()?,
            size: input.get()?,
            job: input.get()?,
            host: input.get()?,
            pid: input.get()?,
            parent_pid: input.get()?,
            spawned: input.get()?,
            command: input.get()?,
            started_unix_ns: input.get()?,
            build: one_of(input, &[Build::Release, Build::Debug], "its build profile is unknown")?,
            ..Process::default()
        },
        ending: one_of(input, &endings, "its ending is unknown")?,
        taken_unix_ns: input.get()?,
    })
}

pub(super) fn states(input: &mut Input<'_>) -> Result<Vec<StateInfo>> {
    const ROLES: [Role; 14] = [
        Role::Function,
        Role::Code,
        Role::PointToPoint,
        Role::Barrier,
        Role::OneToAll,
        Role::AllToOne,
        Role::AllToAll,
        Role::Collective,
        Role::FileIo,
        Role::Rma,
        Role::Allocate,
        Role::Reallocate,
        Role::Deallocate,
        Role::Lock,
    ];
    list(input, validate::STATES, |input| {
        Ok(StateInfo {
            name: input.get()?,
            group: input.get()?,
            role: one_of(input, &ROLES, "a state has an unknown role")?,
            color: color(input.get()?),
            description: input.get()?,
            file: input.get()?,
            line: input.get()?,
            end_line: input.get()?,
            ..StateInfo::default()
        })
    })
}

pub(super) fn measurements(input: &mut Input<'_>) -> Result<Profile> {
    const INCIDENTS: [Incident; 9] = [
        Incident::ClockWentBack,
        Incident::PathFolded,
        Incident::StateFolded,
        Incident::GuardCut,
        Incident::TooManyOpen,
        Incident::TraceAtLimit,
        Incident::TraceUnwritable,
        Incident::BudgetMissed,
        Incident::BackendOverrun,
    ];
    let sources = [ClockSource::Os, ClockSource::Tsc, ClockSource::Quanta];
    let mut profile = Profile {
        clock: ClockInfo {
            source: one_of(input, &sources, "its clock is unknown")?,
            reason: input.get()?,
            ticks_per_second: input.get()?,
            call_cost_ps: input.get()?,
            budget_ppm: input.get()?,
            ..ClockInfo::default()
        },
        next_checkpoint_ns: input.get()?,
        wall_ns: input.get()?,
        parallel_ns: input.get()?,
        trace_bytes: input.get()?,
        overhead_in_times_ns: input.get()?,
        counters: amounts(input, &[MetricId::PEAK_HEAP])?,
        metadata: input.get()?,
        incidents: list(input, String::LIST, |input| {
            Ok((one_of(input, &INCIDENTS, "it has an unknown incident")?, input.get()?))
        })?,
        peers: list(input, validate::PEERS, |input| {
            Ok((input.get()?, Messages { count: input.get()?, bytes: input.get()? }))
        })?,
        files: list(input, String::LIST, |input| Ok((input.get()?, file_io(input)?)))?,
        benchmark: list::<_, Vec<_>>(input, String::LIST, benchmark)?.pop(),
        threads: list(input, validate::THREADS, thread)?,
        ..Profile::default()
    };
    profile.fill_in_counters();
    Ok(profile)
}

/// A number for each of `metrics`. This version has zeros for what was not measured.
fn amounts(input: &mut Input<'_>, metrics: &[MetricId]) -> Result<Amounts> {
    let mut amounts = Amounts::default();
    for &metric in metrics {
        if let amount @ 1.. = input.get::<u64>()? {
            amounts.set(metric, amount.into());
        }
    }
    Ok(amounts)
}

fn file_io(input: &mut Input<'_>) -> Result<FileIo> {
    Ok(FileIo {
        calls: input.get()?,
        total_ns: input.get()?,
        bytes_read: input.get()?,
        bytes_written: input.get()?,
        ..FileIo::default()
    })
}

fn benchmark(input: &mut Input<'_>) -> Result<Benchmark> {
    Ok(Benchmark {
        name: input.get()?,
        iterations: input.get()?,
        own_ps: input.get()?,
        reference_ps: input.get()?,
        wall_ps: Vec::new(),
    })
}

fn thread(input: &mut Input<'_>) -> Result<Thread> {
    Ok(Thread {
        number: input.get()?,
        name: input.get()?,
        status: thread_status(input.get()?),
        started_ns: input.get()?,
        span_ns: input.get()?,
        open: list(input, validate::OPEN_STATES, |input| {
            Ok(OpenState { state: input.get()?, open_ns: input.get()?, site: None })
        })?,
        tree: tree(input)?,
        ..Thread::default()
    })
}

fn tree(input: &mut Input<'_>) -> Result<Tree<Stats>> {
    let (mut tree, mut depths) = (Tree::default(), validate::Depths::default());
    for _ in 0..input.length(validate::PATHS)? {
        let node = path(input)?;
        depths.add(node.parent)?;
        tree.push(node);
    }
    Ok(tree)
}

fn path(input: &mut Input<'_>) -> Result<Node<Stats>> {
    const COUNTERS: [MetricId; 6] = [
        MetricId::BYTES_SENT,
        MetricId::BYTES_RECEIVED,
        MetricId::ALLOCS,
        MetricId::ALLOC_BYTES,
        MetricId::REALLOCS,
        MetricId::FREES,
    ];
    Ok(Node {
        parent: input.get::<Option<u32>>()?.map(PathId),
        state: input.get()?,
        value: Stats {
            calls: input.get()?,
            total_ns: input.get()?,
            self_ns: input.get()?,
            helper_ns: input.get()?,
            durations: histogram(input)?,
            elapsed: histogram(input)?,
            message_sizes: histogram(input)?,
            counters: amounts(input, &COUNTERS)?,
            estimate: Estimate {
                counted_only_calls: input.get()?,
                total_variance: input.get()?,
                self_variance: input.get()?,
            },
            ..Stats::default()
        },
    })
}

fn histogram(input: &mut Input<'_>) -> Result<Histogram> {
    match input.length(validate::BUCKETS)? {
        0 => Ok(Histogram::default()),
        buckets => records::histogram(input, buckets),
    }
}

//! The fields of each record, in the order of the file. A change here is a new format version.

use std::sync::Arc;

use super::wire::{Input, Wire, choice, put_list, put_text, record};
use super::{Header, ReadError};
use crate::benchmark::Benchmark;
use crate::histogram::{Bucket, bucket_of};
use crate::{
    Build, ClockInfo, ClockSource, Color, Counters, Ending, Estimate, FileIo, Histogram, Incident,
    Incidents, Merged, Messages, Node, OpenState, Origin, PathId, Place, Process, Profile, RankSet,
    RankSpread, Role, StateId, StateInfo, StateTable, Stats, Summary, Thread, ThreadSpread,
    ThreadStatus, Tree,
};

choice!(bool, [false, true], "a flag is neither 0 nor 1");
choice!(Role, Role::ALL, "a state has an unknown role");
choice!(Build, [Build::Release, Build::Debug], "its build profile is unknown");
choice!(ClockSource, ClockSource::ALL, "its clock is unknown");
choice!(Ending, Ending::ALL, "its ending is unknown");
choice!(Incident, Incident::ALL, "it has an unknown incident");

record!(Header { process, ending, taken_unix_ns });
record!(Process {
    rank,
    size,
    job,
    host,
    pid,
    parent_pid,
    spawned,
    command,
    started_unix_ns,
    build
});
record!(StateInfo { name, group, role, color, description, file, line, end_line; ..Self::default() }, ("states", 1 << 20));
record!(Profile { clock, next_checkpoint_ns, wall_ns, parallel_ns, trace_bytes, overhead_ns, peak_heap_bytes, metadata, incidents, peers, files, benchmark, threads; ..Self::default() });
record!(Benchmark { name, iterations, own_ps, reference_ps });
record!(ClockInfo { source, reason, ticks_per_second, call_cost_ps, budget_ppm });
record!(Messages { count, bytes }, ("peers", super::validate::MAX_RANKS as usize));
record!(FileIo { calls, total_ns, bytes_read, bytes_written });
record!(Thread { number, name, status, started_ns, span_ns, open, tree }, ("threads", 1 << 20));
record!(OpenState { state, open_ns }, ("open states", 2 * Tree::<Stats>::MAX_DEPTH));
record!(Stats {
    calls,
    total_ns,
    self_ns,
    helper_ns,
    durations,
    elapsed,
    message_sizes,
    counters,
    estimate
});
record!(Counters { bytes_sent, bytes_received, allocs, alloc_bytes, reallocs, frees });
record!(Estimate { untimed_calls, total_variance, self_variance });

record!(Summary {
    origin,
    size,
    ranks,
    unfinished,
    left_out,
    wall,
    parallel,
    useful,
    threads,
    thread_ns,
    overhead_ns,
    peak_heap_bytes,
    states,
    tree,
    metadata,
    files,
    incidents,
    spreads
});
record!(Origin { process, clock });
record!(Merged { stats, ranks, threads });
record!(RankSpread { ranks, sum_ns, least_ns, max_ns, slowest });
record!(ThreadSpread { threads, sum_ns, max_ns, wall_ns, full_ns });
record!(Place { rank, host });

/// Stores a type as another.
macro_rules! via {
    ($type:ty as $stored:ty, $into:expr, $from:expr) => {
        impl Wire for $type {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                let into: fn(&Self) -> $stored = $into;
                into(self).put(out);
            }

            #[inline]
            fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
                input.get::<$stored>().map($from)
            }
        }
    };
}

via!(Option<Benchmark> as Vec<Benchmark>, |benchmark| benchmark.iter().cloned().collect(), |mut list| list.pop());
via!(StateId as u32, |id| id.0, StateId);
via!(
    Color as u32,
    |color| color.components().into_iter().fold(0, |packed, part| (packed << 8) | u32::from(part)),
    |packed| {
        let [_, red, green, blue] = packed.to_be_bytes();
        Color::rgb(red, green, blue)
    }
);
via!(
    ThreadStatus as u64,
    |status| match status {
        ThreadStatus::Live => 0,
        ThreadStatus::Ended => 1,
        ThreadStatus::Folded(count) => count.saturating_add(2),
    },
    |number| match number {
        0 => ThreadStatus::Live,
        1 => ThreadStatus::Ended,
        more => ThreadStatus::Folded(more - 2),
    }
);
via!(Incidents as Vec<(Incident, u64)>, |incidents| incidents.iter().collect(), |list| {
    let mut incidents = Incidents::default();
    list.into_iter().for_each(|(incident, times)| incidents.add(incident, times));
    incidents
});
via!(
    RankSet as Vec<(u32, u32)>,
    |set| set.ranges().iter().map(|range| (*range.start(), *range.end())).collect(),
    |list| {
        let mut set = RankSet::default();
        list.into_iter().for_each(|(first, last)| set.insert(first..=last));
        set
    }
);

impl Wire for Arc<str> {
    fn put(&self, out: &mut Vec<u8>) {
        put_text(self, out);
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        input.get::<String>().map(Arc::from)
    }
}

impl Wire for StateTable {
    fn put(&self, out: &mut Vec<u8>) {
        put_list(self.as_slice(), out);
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let mut table = StateTable::default();
        input.get::<Vec<StateInfo>>()?.into_iter().for_each(|state| _ = table.insert(state));
        Ok(table)
    }
}

impl<T: Wire> Wire for Tree<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.nodes().len() as u64).put(out);
        for node in self.nodes() {
            node.parent.map(|parent| parent.0).put(out);
            node.state.put(out);
            node.value.put(out);
        }
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let (mut tree, mut depths) = (Tree::default(), Vec::<usize>::new());
        for _ in 0..input.length(("call paths", 1 << 22))? {
            let parent = input.get::<Option<u32>>()?.map(PathId);
            let above = parent.map_or(Some(&0), |parent| depths.get(parent.index()));
            let depth =
                above.ok_or(ReadError::Invalid("a call path stands before its parent"))? + 1;
            if depth > Self::MAX_DEPTH {
                return Err(ReadError::TooMany {
                    what: "levels of calls",
                    claimed: depth as u64,
                    limit: Self::MAX_DEPTH,
                });
            }
            depths.push(depth);
            tree.push(Node { parent, state: input.get()?, value: input.get()? });
        }
        Ok(tree)
    }
}

impl Wire for Histogram {
    fn put(&self, out: &mut Vec<u8>) {
        (self.buckets.len() as u64).put(out);
        if !self.is_empty() {
            [self.min, self.max, self.sum].iter().for_each(|value| value.put(out));
        }
        self.buckets.iter().fold(0, |next, bucket| {
            (bucket.index - next).put(out);
            u64::put(&{ bucket.count }, out);
            bucket.index + 1
        });
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        const LAST: u16 = bucket_of(u64::MAX);
        let length = input.length(("histogram buckets", usize::from(LAST) + 1))?;
        if length == 0 {
            return Ok(Self::default());
        }
        let mut histogram = Histogram {
            min: input.get()?,
            max: input.get()?,
            sum: input.get()?,
            buckets: Vec::with_capacity(length),
        };
        let mut next = 0_u16;
        for _ in 0..length {
            let bucket = Bucket { index: next.saturating_add(input.get()?), count: input.get()? };
            if bucket.index > LAST || bucket.count == 0 || histogram.min > histogram.max {
                return Err(ReadError::Invalid("a histogram is out of range"));
            }
            histogram.buckets.push(bucket);
            next = bucket.index + 1;
        }
        Ok(histogram)
    }
}

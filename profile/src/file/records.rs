//! The fields of each record in a profile, with their tags. `docs/reference/formats.md` lists them too.

use std::borrow::Cow;

use super::tagged::{
    Shape, Tagged, end_record, fields, plain, read_fields, read_length, via, write_field,
    write_list,
};
use super::wire::{Input, Wire, choice};
use super::{Header, ReadError, validate};
use crate::benchmark::Benchmark;
use crate::histogram::Bucket;
use crate::work::Range;
use crate::{
    Account, Amounts, Balance, Build, BySize, CallsOnly, ClockInfo, ClockSource, Color, Crew,
    Ending, Estimate, FileIo, Histogram, Incident, Incidents, MainCode, Merged, Merging, Messages,
    Metric, MetricId, MetricTable, Node, OpenState, Origin, OtherThread, PathId, Phase, Place,
    Placement, Process, Profile, RankGroup, RankLoad, RankSet, RankSettings, RankSpread, Ratio,
    Role, Rows, Scheduling, SharedFile, SizeClass, SizedCalls, Spent, StateBalance, StateId,
    StateInfo, StateTable, Stats, Summary, Thread, ThreadSpread, ThreadStatus, Topic, Tree, Work,
};

fields!(Header { 1 process, 2 ending, 3 taken_unix_ns });
fields!(Process {
    1 rank, 2 size, 3 job, 4 host, 5 pid, 6 parent_pid, 7 spawned, 8 command, 9 started_unix_ns,
    10 build, 11 filter, 12 settings,
});
fields!(StateInfo {
    1 name, 2 group, 3 role, 4 color, 5 description, 6 file, 7 line, 8 end_line,
}, validate::STATES);
fields!(Profile {
    1 clock, 2 next_checkpoint_ns, 3 wall_ns, 4 parallel_ns, 5 trace_bytes, 6 overhead_in_times_ns,
    7 counters, 8 metadata, 9 incidents, 10 peers, 11 files, 12 benchmark, 14 metrics,
    15 state_counters, 16 call_sites, 17 stacks, 18 series, 19 crew; THREADS threads
});
pub(super) const THREADS: u64 = 13;
fields!(Benchmark { 1 name, 2 iterations, 3 own_ps, 4 reference_ps, 5 wall_ps });
fields!(ClockInfo {
    1 source, 2 reason, 3 ticks_per_second, 4 call_cost_ps, 5 budget_ppm, 6 count_cost_ps,
    7 budget_is_strict, 8 sample_cost_ps, 9 tally_cost_ps,
});
fields!(Messages { 1 count, 2 bytes }, validate::PEERS);
fields!(FileIo { 1 calls, 2 total_ns, 3 bytes_read, 4 bytes_written, 5 requests, 6 small_requests });
fields!(Crew { 1 phases, 2 pause, 3 others, 4 others_cpu_ns, 5 closing_ns });
fields!(Phase { 1 wall_ns, 2 own_cpu_ns, 3 others_cpu_ns, 4 waited_ns, 5 helped_ns });
fields!(OtherThread { 1 id, 2 cpu_ns, 3 core_wait_ns, 4 cores }, validate::THREADS);
fields!(Thread {
    1 number, 2 name, 3 status, 4 started_ns, 5 span_ns, 6 open, 7 tree, 8 overhead_ns,
    9 counters, 10 cores, 11 latest,
}, validate::THREADS);
fields!(OpenState { 1 state, 2 open_ns, 3 site }, validate::OPEN_STATES);
fields!(Stats {
    1 calls, 2 total_ns, 3 self_ns, 4 helper_ns, 5 durations, 6 elapsed, 7 message_sizes,
    8 counters, 9 estimate, 10 overhead_ns, 11 stopped, 12 counters_in_caller, 13 by_size,
    14 busy_ns, 15 by_site, 16 calls_only,
});
fields!(CallsOnly { 1 calls, 2 at_run_time, 3 is_of_state, 4 sampled_ns });
fields!(SizedCalls { 1 class, 2 calls, 3 total_ns, 4 min_ns }, validate::SIZE_CLASSES);
fields!(Metric { 1 name, 2 label, 3 unit, 4 merging, 5 topic, 6 ratios }, validate::METRICS);
fields!(Ratio { 1 name, 2 label, 3 per, 4 factor }, validate::RATIOS);
fields!(Estimate { 1 counted_only_calls, 2 total_variance, 3 self_variance });

// Ranks send these to each other, and no file holds them.
fields!(Summary {
    1 origin, 2 size, 3 ranks, 4 unfinished, 5 left_out, 6 wall, 7 parallel, 8 useful, 9 threads,
    10 thread_ns, 11 overhead_ns, 12 counters, 13 states, 14 tree, 15 metadata,
    17 incidents, 18 spreads, 19 overhead_in_times_ns, 20 metrics, 21 scheduling, 22 settings,
    23 balance, 24 call_sites, 25 stacks, 26 functions, 27 series, 28 account, 29 files,
});
fields!(Account { 1 run, 2 lanes, 3 rows, 4 file_io, 5 states, 6 idle_ranks, 7 groups });
fields!(Rows {
    1 compute_ns, 2 file_io_ns, 3 mpi_ns, 4 serial_ns, 5 thread_waiting_ns, 6 blocked_ns,
    7 descheduled_ns, 8 overhead_ns, 9 paused_ns, 10 maybe_spinning_ns, 11 maybe_blocked_ns,
});
fields!(Spent { 1 work_ns, 2 blocked_ns, 3 waited_ns, 4 serial_ns, 5 thread_waiting_ns });
fields!(MainCode { 1 state, 2 function });
fields!(RankGroup { 1 ranks, 2 useful_ns });
fields!(SharedFile { 1 io, 2 ranks });
fields!(Balance { 1 untimed, 2 busiest, 3 states });
fields!(RankLoad { 1 place, 2 useful_ns });
fields!(StateBalance { 1 own, 2 outside_mpi });
fields!(Origin { 1 process, 2 clock });
fields!(Merged { 1 stats, 2 ranks, 3 threads, 4 work });
fields!(Work { 1 ranks, 2 slowest_rank, 3 amounts, 4 rates, 5 longest_ns });
fields!(RankSettings { 1 by_name });
fields!(Range { 1 least, 2 sum, 3 most });
fields!(Scheduling { 1 descheduled, 2 ready_ns, 3 wait_ns, 4 placements });
fields!(Placement { 1 host, 2 cores, 3 ranks, 4 threads, 5 ready_ns, 6 cpu_ns, 7 wall_ns });
fields!(RankSpread { 1 ranks, 2 sum_ns, 3 least_ns, 4 max_ns, 5 slowest });
fields!(ThreadSpread { 1 threads, 2 sum_ns, 3 max_ns, 4 wall_ns, 5 full_ns, 6 waited_ns });
fields!(Place { 1 rank, 2 host });

choice!(Build, [Build::Release, Build::Debug], "its build profile is unknown");
choice!(ClockSource, ClockSource::ALL, "its clock is unknown");
choice!(Ending, Ending::ALL, "its ending is unknown");
choice!(Merging, [Merging::Sum, Merging::Max], "a metric has an unknown rule for merging");
plain!(Number: Build, ClockSource, Ending, Merging, StateId);
via!(MetricId as u32, |metric| metric.0, MetricId);
via!(Option<PathId> as Option<u32>, |path| path.map(|path| path.0), |path| path.map(PathId));
via!(Option<StateId> as Option<u32>, |state| state.map(|it| it.0), |state| state.map(StateId));
via!(SizeClass as u32, |class| class.0, SizeClass);
via!(BySize as Vec<SizedCalls>, |all| all.0.clone(), |list| {
    let mut all = BySize::default();
    list.into_iter().for_each(|calls| all.add(calls));
    all
});
via!(Amounts as Vec<(MetricId, u128)>, |amounts| amounts.iter().collect(), Amounts::from_iter);
via!(MetricTable as Vec<Metric>, |table| table.added.to_vec(), |rows| MetricTable {
    added: rows.into()
});
via!(Cow<'static, str> as String, |text| text.to_string(), Cow::Owned);
via!(Cow<'static, [Ratio]> as Vec<Ratio>, |ratios| ratios.to_vec(), Cow::Owned);

// Topics, roles and incidents go by name, so that a reader can pass over those of a later release.
via!(Topic as String, |topic| topic.name().to_owned(), |name| {
    Topic::ALL.into_iter().find(|topic| topic.name() == name).unwrap_or_default()
});
via!(Role as String, |role| role.name().to_owned(), |name| {
    Role::ALL.iter().copied().find(|role| role.name() == name).unwrap_or_default()
});
via!(
    Incidents as Vec<(String, u64)>,
    |incidents| incidents.iter().map(|(incident, times)| (incident.key().into(), times)).collect(),
    |list| {
        let known = |key: &str| Incident::ALL.into_iter().find(|incident| incident.key() == key);
        list.iter().filter_map(|(key, times)| Some((known(key)?, *times))).collect()
    }
);
via!(
    Option<Benchmark> as Vec<Benchmark>,
    |benchmark| benchmark.iter().cloned().collect(),
    |mut list| list.pop()
);
via!(
    Color as u32,
    |color| color.components().into_iter().fold(0, |packed, part| (packed << 8) | u32::from(part)),
    color
);
via!(
    ThreadStatus as u64,
    |status| match status {
        ThreadStatus::Live => 0,
        ThreadStatus::Ended => 1,
        ThreadStatus::Folded(count) => count.saturating_add(2),
    },
    thread_status
);
via!(
    RankSet as Vec<(u32, u32)>,
    |set| set.ranges().iter().map(|range| (*range.start(), *range.end())).collect(),
    |list| {
        let mut set = RankSet::default();
        list.into_iter().for_each(|(first, last)| set.insert(first..=last));
        set
    }
);

pub(super) fn color(packed: u32) -> Color {
    let [_, red, green, blue] = packed.to_be_bytes();
    Color::rgb(red, green, blue)
}

pub(super) fn thread_status(number: u64) -> ThreadStatus {
    match number {
        0 => ThreadStatus::Live,
        1 => ThreadStatus::Ended,
        more => ThreadStatus::Folded(more - 2),
    }
}

impl Tagged for StateTable {
    const SHAPE: Shape = Shape::List;

    fn write(&self, out: &mut Vec<u8>) {
        write_list(self.as_slice(), out);
    }

    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
        Vec::<StateInfo>::read(input)?.into_iter().for_each(|state| _ = self.insert(state));
        Ok(())
    }
}

impl<T: Tagged> Tagged for Tree<T> {
    const SHAPE: Shape = Shape::List;

    fn write(&self, out: &mut Vec<u8>) {
        Shape::Record.put_with(self.nodes().len() as u64, out);
        for node in self.nodes() {
            write_field(1, &node.parent, out);
            write_field(2, &node.state, out);
            write_field(3, &node.value, out);
            end_record(out);
        }
    }

    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
        let mut depths = validate::Depths::default();
        for _ in 0..read_length(input, Shape::Record, validate::PATHS)? {
            let mut node = Node { parent: None, state: StateId(0), value: T::default() };
            read_fields(input, &mut |field| match field.tag {
                1 => field.read_into(&mut node.parent),
                2 => field.read_into(&mut node.state),
                3 => field.read_into(&mut node.value),
                _ => field.skip(),
            })?;
            depths.add(node.parent)?;
            self.push(node);
        }
        Ok(())
    }
}

/// A list of numbers: min, max and sum, then each bucket's distance from the one before and its count.
impl Tagged for Histogram {
    const SHAPE: Shape = Shape::List;

    fn write(&self, out: &mut Vec<u8>) {
        let exact: &[u64] = if self.is_empty() { &[] } else { &[self.min, self.max, self.sum] };
        Shape::Number.put_with((exact.len() + 2 * self.buckets.len()) as u64, out);
        exact.iter().for_each(|value| value.put(out));
        self.buckets.iter().fold(0, |next, &Bucket { index, count }| {
            (index - next, count).put(out);
            index + 1
        });
    }

    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
        let (what, buckets) = validate::BUCKETS;
        match read_length(input, Shape::Number, (what, 3 + 2 * buckets))? {
            0 => Ok(()),
            numbers if numbers >= 5 && numbers % 2 == 1 => {
                histogram(input, (numbers - 3) / 2).map(|read| *self = read)
            }
            _ => Err(ReadError::Invalid("a histogram is not whole")),
        }
    }
}

/// Reads the numbers of a histogram that has `buckets` buckets, at least one.
pub(super) fn histogram(input: &mut Input<'_>, buckets: usize) -> Result<Histogram, ReadError> {
    let mut histogram = Histogram {
        min: input.get()?,
        max: input.get()?,
        sum: input.get()?,
        buckets: Vec::with_capacity(buckets),
    };
    let mut next = 0_u16;
    for _ in 0..buckets {
        let bucket = Bucket { index: next.saturating_add(input.get()?), count: input.get()? };
        if usize::from(bucket.index) >= validate::BUCKETS.1
            || bucket.count == 0
            || histogram.min > histogram.max
        {
            return Err(ReadError::Invalid("a histogram is out of range"));
        }
        histogram.buckets.push(bucket);
        next = bucket.index + 1;
    }
    Ok(histogram)
}

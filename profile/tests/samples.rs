//! Files that version 1 of each format wrote, with a value in every field. They must open whole in
//! every later release, so they are never written again.

use std::sync::Arc;

use timed_state_profile::benchmark::Benchmark;
use timed_state_profile::file::Reader;
use timed_state_profile::trace::*;
use timed_state_profile::*;

fn histogram(values: &[u64]) -> Histogram {
    let mut histogram = Histogram::default();
    values.iter().for_each(|&value| histogram.record(value, 2));
    histogram
}

fn counters() -> Amounts {
    (0..6).map(MetricId).zip(6..).collect()
}

fn profile_v1() -> Profile {
    let mut states = StateTable::default();
    let roles = "function code point_to_point barrier one_to_all all_to_one all_to_all collective file_io rma allocate reallocate deallocate lock";
    for (line, name) in (1..).zip(roles.split(' ')) {
        let mut state = StateInfo::new("groupé", name);
        state.role = *Role::ALL.iter().find(|role| role.name() == name).unwrap();
        (state.color, state.description, state.file) =
            (Color::rgb(1, 2, line as u8), "Two\nlines".into(), "src/main.rs".into());
        (state.line, state.end_line) = (line, line + 300);
        states.insert(state);
    }
    let mut tree = Tree::<Stats>::default();
    let outer = tree.child(None, StateId(0));
    let inner = tree.child(Some(outer), StateId(13));
    tree[outer].calls = 1;
    tree[inner] = Stats {
        calls: 2,
        total_ns: 30,
        self_ns: 4,
        helper_ns: 5,
        durations: histogram(&[0, 255, 256, 1 << 50]),
        elapsed: histogram(&[1000]),
        message_sizes: histogram(&[8, 4096]),
        counters: counters(),
        estimate: Estimate { counted_only_calls: 12, total_variance: 1 << 100, self_variance: 13 },
        ..Stats::default()
    };
    let open = vec![OpenState { state: StateId(0), open_ns: 14, site: None }];
    let threads = vec![
        Thread {
            number: 0,
            name: "main".into(),
            status: ThreadStatus::Live,
            started_ns: 41,
            span_ns: 15,
            overhead_ns: 0,
            counters: counters(),
            cores: CoreSet::default(),
            tree,
            open,
            latest: None,
        },
        Thread { number: 1, status: ThreadStatus::Ended, ..Thread::default() },
        Thread { number: Thread::FOLDED, status: ThreadStatus::Folded(16), ..Thread::default() },
    ];
    let mut incidents = Incidents::default();
    use Incident::*;
    for (times, incident) in (1..).zip([
        ClockWentBack,
        PathFolded,
        StateFolded,
        GuardCut,
        TooManyOpen,
        TraceAtLimit,
        TraceUnwritable,
        BudgetMissed,
        BackendOverrun,
    ]) {
        incidents.add(incident, times);
    }
    let command = vec!["heat".into(), "a b".into()];
    Profile {
        crew: Crew::default(),
        call_sites: Default::default(),
        stacks: Default::default(),
        series: Default::default(),
        process: Process {
            rank: 1,
            size: Some(4),
            job: "job".into(),
            host: "node".into(),
            pid: 17,
            parent_pid: 40,
            spawned: true,
            command,
            started_unix_ns: 18,
            build: Build::Debug,
            ..Process::default()
        },
        clock: ClockInfo {
            source: ClockSource::Tsc,
            reason: "why".into(),
            ticks_per_second: 19,
            call_cost_ps: 20,
            budget_ppm: 21,
            ..ClockInfo::default()
        },
        ending: Ending::Aborted,
        taken_unix_ns: 22,
        next_checkpoint_ns: 37,
        wall_ns: 23,
        parallel_ns: 38,
        trace_bytes: 39,
        overhead_in_times_ns: 24,
        metrics: MetricTable::default(),
        counters: counters().iter().chain([(MetricId::PEAK_HEAP, 25)]).collect(),
        state_counters: Default::default(),
        states: Arc::new(states.as_slice().to_vec()),
        threads,
        metadata: [("cells".into(), "1e6".into())].into(),
        peers: [(3, Messages { count: 26, bytes: 27 })].into(),
        files: [(
            "mesh".into(),
            FileIo {
                calls: 28,
                total_ns: 29,
                bytes_read: 30,
                bytes_written: 31,
                ..FileIo::default()
            },
        )]
        .into(),
        incidents,
        benchmark: Some(Benchmark {
            name: "solve".into(),
            iterations: 32,
            own_ps: [(StateId(13), vec![33, 34])].into(),
            reference_ps: vec![35, 36],
            wall_ps: Vec::new(),
        }),
    }
}

#[test]
fn a_profile_of_version_1_opens_whole() {
    assert_eq!(
        Reader::default().read(&include_bytes!("samples/version-1.tsp")[..]).unwrap(),
        profile_v1()
    );
}

fn events_v1() -> Vec<(u64, Record)> {
    use Operation::*;
    let (envelope, request) = (Envelope { peer: 3, comm: CommId(u64::MAX), tag: 7 }, RequestId(5));
    let collective = |operation| Collective {
        operation,
        comm: CommId(u64::MAX),
        number: 8,
        root: Some(0),
        sent: 9,
        received: 10,
    };
    let operations = [
        Barrier,
        Bcast,
        Gather,
        Gatherv,
        Scatter,
        Scatterv,
        Allgather,
        Allgatherv,
        Alltoall,
        Alltoallv,
        Alltoallw,
        Allreduce,
        Reduce,
        ReduceScatter,
        Scan,
        Exscan,
        ReduceScatterBlock,
    ];
    let marks = [
        Mark::Send { envelope, bytes: 11, request: None },
        Mark::Receive { envelope, bytes: 12, request: Some(request), order: 2 },
        Mark::Probe(envelope),
        Mark::Posted(request),
        Mark::Sent(request),
        Mark::Cancelled(request),
        Mark::Complete(Collective { root: None, ..collective(Barrier) }),
    ];
    let marks = marks
        .into_iter()
        .chain(operations.map(|operation| Mark::Join(collective(operation))))
        .map(Record::Mark);
    (11..)
        .map(|step| step * 100)
        .zip(
            [Record::Enter(StateId(1)), Record::Exit, Record::Enter(StateId(300))]
                .into_iter()
                .chain(marks),
        )
        .collect()
}

#[test]
fn a_trace_of_version_1_opens_whole() {
    let mut reader = TraceReader::new(&include_bytes!("samples/version-1.tst")[..]).unwrap();
    let sections: Vec<_> =
        std::iter::from_fn(|| reader.read().unwrap()).map(|(_, section)| section).collect();
    let [Section::Offset(offset), Section::Communicator(communicator), Section::Events(batch)] =
        &sections[..]
    else {
        panic!("{sections:?}")
    };
    assert_eq!(
        *offset,
        ClockOffset { at: Anchor { ticks: 1, os_ns: 2 }, offset_ns: u64::MAX, measured: true }
    );
    assert_eq!(
        *communicator,
        Communicator { id: CommId(u64::MAX), members: vec![3, 1, 0], first_group: 2 }
    );
    assert_eq!((batch.thread, batch.written), (4, Anchor { ticks: 9000, os_ns: 6 }));
    let mut events = batch.events.clone();
    assert_eq!(std::iter::from_fn(|| events.read().unwrap()).collect::<Vec<_>>(), events_v1());
}

//! Made-up runs whose figures the scripts know.

use std::sync::Arc;

use timed_state_profile::{
    Ending, FileIo, Location, LocationId, Messages, Metric, MetricId, MetricTable, Owner, PathId,
    Process, Profile, SiteCalls, StateId, StateInfo, Stats, Thread, Topic, Tree, Weight,
};

/// The ranks on which `stencil` is slow, and by what factor. All others wait for them.
const SLOW: [(u32, f64); 3] = [(137, 1.6), (613, 2.0), (614, 1.5)];

/// Each state's group, name, parent, calls and self time a call in microseconds.
const SOLVER: [(&str, &str, Option<usize>, u64, f64); 10] = [
    ("ocean", "main", None, 1, 20_000.0),
    ("ocean", "read mesh", Some(0), 1, 300_000.0),
    ("ocean", "step", Some(0), 40, 500.0),
    ("ocean", "stencil", Some(2), 40, 50_000.0),
    ("ocean", "limiter", Some(3), 80, 4000.0),
    ("ocean", "halo", Some(2), 40, 1500.0),
    ("MPI", "MPI_Isend", Some(5), 160, 12.0),
    ("MPI", "MPI_Waitall", Some(5), 40, 6000.0),
    ("MPI", "MPI_Allreduce", Some(2), 40, 55_000.0),
    ("ocean", "checkpoint", Some(0), 2, 200_000.0),
];

fn rank_of(rank: u32, size: u32, states: Vec<StateInfo>, tree: Tree<Stats>) -> Profile {
    let states = states.into_iter().zip(0..).map(|(mut state, id)| {
        state.id = id;
        state
    });
    let wall_ns = tree.timed_ns() + 50_000_000;
    Profile {
        process: Process {
            rank,
            size: Some(size),
            job: "job-1".into(),
            host: format!("node{:03}", rank / 32),
            command: vec!["./ocean".into(), "--steps=40".into()],
            started_unix_ns: 1_700_000_000_000_000_000,
            ..Process::default()
        },
        ending: Ending::Finished,
        wall_ns,
        parallel_ns: wall_ns,
        states: Arc::new(states.collect()),
        threads: vec![Thread { span_ns: wall_ns, tree, ..Thread::default() }],
        ..Profile::default()
    }
}

/// A rank of a solver with a halo exchange. Odd ranks number their states backward.
pub(crate) fn solver(rank: u32, size: u32) -> Profile {
    let mut random = fastrand::Rng::with_seed(rank.into());
    let slowness = SLOW.iter().find(|(slow, _)| *slow == rank).map_or(1.0, |(_, by)| *by);
    let mut states: Vec<_> = SOLVER.iter().map(|state| StateInfo::new(state.0, state.1)).collect();
    let backward = rank % 2 == 1;
    if backward {
        states.reverse();
    }
    let mut tree = Tree::<Stats>::default();
    for (at, (_, name, parent, calls, micros)) in SOLVER.into_iter().enumerate() {
        let id = if backward { SOLVER.len() - 1 - at } else { at };
        let path = tree.child(parent.map(|at| PathId(at as u32)), StateId(id as u32));
        let factor = match name {
            "stencil" => slowness,
            "MPI_Allreduce" => 2.1 - slowness,
            _ => 1.0,
        };
        let stats = &mut tree[path];
        stats.calls = calls;
        stats.self_ns = (calls as f64 * micros * factor * (980.0 + 40.0 * random.f64())) as u64;
        if name == "limiter" {
            stats.estimate.counted_only_calls = calls / 2;
            stats.estimate.total_variance = 10_u128.pow(14);
            stats.estimate.self_variance = 10_u128.pow(14);
        }
    }
    let totals = tree.inclusive(|node| node.value.self_ns);
    for (stats, total) in tree.values_mut().zip(totals) {
        stats.total_ns = total;
        let spread = (total / stats.calls) as f64 * 0.2 * random.f64();
        let mean = total / stats.calls;
        stats.durations.record(mean - spread as u64, stats.calls / 2);
        stats.durations.record(mean + spread as u64, stats.calls / 2);
        stats.durations.record(mean, stats.calls % 2);
    }
    let mut profile = rank_of(rank, size, states, tree);
    profile.metadata.insert("mesh".into(), "4096 x 4096".into());
    for (step, bytes) in [(1, 8_000_000), (40, 500_000)] {
        for peer in [(rank + step) % size, (rank + size - step % size) % size] {
            profile.peers.insert(peer, Messages { count: 40, bytes });
        }
    }
    profile
}

/// One of three ranks, with markup wherever users' text goes. Rank 1 did not finish.
pub(crate) fn hostile(rank: u32) -> Profile {
    const MARKUP: &str = "</script><img src=x onerror=alert(1)>";
    let names = [MARKUP, "<!--<script>", "\"'&amp;{data}", "__proto__", "a\u{202e}\u{1b}b"];
    let names = names.map(String::from).into_iter().chain((0..25).map(|at| format!("plain {at}")));
    let mut states: Vec<_> = names.map(|name| StateInfo::new(MARKUP, &name)).collect();
    let (mut tree, mut metrics) = (Tree::<Stats>::default(), MetricTable::default());
    let work = metrics.insert(&Metric::new(MARKUP, MARKUP, Topic::Work).in_unit("<b>"));
    for (id, state) in (0..).zip(&mut states) {
        (state.description, state.file) = (MARKUP.into(), MARKUP.into());
        let path = tree.child(None, StateId(id));
        let ns = 1_000_000_000 / u64::from(id + 1).pow(3);
        let stats = &mut tree[path];
        (stats.calls, stats.total_ns, stats.self_ns) = (1, ns, ns);
        stats.durations.record(ns, 1);
        stats.counters.extend([
            (MetricId::ALLOCS, 1),
            (MetricId::ALLOC_BYTES, 64),
            (work, 2 << id),
        ]);
    }
    let mut profile = Profile { metrics, ..rank_of(rank, 3, states, tree) };
    profile.process.host = MARKUP.into();
    profile.process.command = vec!["<b>program".into(), MARKUP.into()];
    profile.clock.reason = MARKUP.into();
    profile.metadata.insert("<!--".into(), MARKUP.into());
    profile.peers.insert(1 - rank, Messages { count: 1, bytes: 0 });
    if rank == 1 {
        profile.ending = Ending::Running;
    }
    profile
}

/// One call of three seconds, for which two more threads work two seconds each.
pub(crate) fn pooled() -> Profile {
    const SECOND: u64 = 1_000_000_000;
    let with = |stats| {
        let mut tree = Tree::<Stats>::default();
        let path = tree.child(None, StateId(0));
        tree[path] = stats;
        tree
    };
    let call = Stats { calls: 1, total_ns: 3 * SECOND, self_ns: 3 * SECOND, ..Stats::default() };
    let mut profile = rank_of(0, 1, vec![StateInfo::new("pool", "sweep")], with(call));
    profile.threads.extend((1..3).map(|number| Thread {
        number,
        tree: with(Stats { helper_ns: 2 * SECOND, ..Stats::default() }),
        ..Thread::default()
    }));
    profile
}

/// A second of work, half a second of overhead, a state too short to measure and a stopped one.
pub(crate) fn distorted() -> Profile {
    const MS: u64 = 1_000_000;
    let mut states = ["walk", "Body::mass", "Vec3::dot"].map(|name| StateInfo::new("nbody", name));
    states[1].file = "src/main.rs".into();
    let mut tree = Tree::<Stats>::default();
    let walk = tree.child(None, StateId(0));
    for (state, calls, self_ns) in [(0, 1, 950 * MS), (1, 20_000_000, 40 * MS), (2, 500, 10 * MS)] {
        let path = if state == 0 { walk } else { tree.child(Some(walk), StateId(state)) };
        let total_ns = if state == 0 { 1000 * MS } else { self_ns };
        tree[path] = Stats { calls, total_ns, self_ns, stopped: state == 2, ..Stats::default() };
        tree[path].durations.record(total_ns / calls, calls);
    }
    let mut profile = rank_of(0, 1, states.into(), tree);
    profile.clock.call_cost_ps = 25_000;
    (profile.threads[0].span_ns, profile.threads[0].overhead_ns) = (1500 * MS, 500 * MS);
    profile
}

/// One of four ranks with a hundred states, whose names differ in few places. Only rank 2 writes the mesh.
pub(crate) fn generic(rank: u32) -> Profile {
    let name = |at: usize| {
        let (float, edge) = (["f32", "f64"][at % 2], ["Periodic", "Dirichlet"][at / 2 % 2]);
        let (order, method) =
            (at / 4 % 5, ["apply", "residual", "restrict", "prolong", "smooth"][at / 20]);
        format!(
            "<ocean::solver::Multigrid<ocean::grid::Structured<{float}, {order}>, ocean::boundary::{edge}> as ocean::operator::Linear>::{method}"
        )
    };
    let names = (0..100).map(name).chain((rank == 2).then(|| "write mesh".to_owned()));
    let states: Vec<_> = names.map(|name| StateInfo::new("ocean", &name)).collect();
    let mut tree = Tree::<Stats>::default();
    for id in 0..states.len() as u32 {
        let path = tree.child((id % 10 > 0).then(|| PathId(id - 1)), StateId(id));
        let self_ns = if id == 100 { 900_000_000 } else { 123_456_789 };
        tree[path] = Stats { calls: 12_345_678, self_ns, ..Stats::default() };
    }
    let totals = tree.inclusive(|node| node.value.self_ns);
    for (stats, total) in tree.values_mut().zip(totals) {
        stats.total_ns = total;
        stats.durations.record(total / stats.calls, stats.calls);
    }
    let mut profile = rank_of(rank, 4, states, tree);
    profile
        .peers
        .insert((rank + 1) % 4, Messages { count: 40, bytes: 1_000_000 + u64::from(rank) });
    profile
}

/// One of two ranks of the solver, with stack samples in `stencil` and on other threads, and with a call site.
pub(crate) fn sampled(rank: u32, source: &str) -> Profile {
    let mut profile = solver(rank, 2);
    let at = |function, file: &str, line| Location {
        file: file.into(),
        line,
        ..Location::named(function)
    };
    let tree = &mut profile.threads[0].tree;
    let stencil = Owner::Path(tree.states_to(PathId(3)));
    let Stats { calls, total_ns, by_site, .. } = &mut tree[PathId(8)];
    by_site.extend([SiteCalls { site: LocationId(0), calls: *calls, total_ns: *total_ns }]);
    profile.call_sites = [at("residual", "/elsewhere/norm.f90", 12)].into_iter().collect();
    for (owner, frames, samples) in [
        (stencil.clone(), vec![at("ocean::stencil", source, 0), at("flux<b>", source, 5)], 100),
        (stencil, vec![at("ocean::stencil", source, 2), at("memcpy", "", 0)], 50),
        (Owner::OtherThreads, vec![at("dgemm_", "/etc/passwd", 1)], 200),
    ] {
        profile.stacks.add(owner, &frames, Weight { samples, ns: samples * 10_000_000 });
    }
    profile
}

/// One of three ranks, each on a host of its own, that has only the states of MPI and of files. Two functions call `halo`.
pub(crate) fn unannotated(rank: u32) -> Profile {
    const MS: u64 = 1_000_000;
    let mut tree = Tree::<Stats>::default();
    for (state, sites) in [(0, &[(0, 40, 1000)][..]), (1, &[(1, 1, 10), (2, 1, 2)])] {
        let path = tree.child(None, StateId(state));
        for &(site, calls, ms) in sites {
            let (stats, total_ns) = (&mut tree[path], ms * MS);
            stats.by_site.extend([SiteCalls { site: LocationId(site), calls, total_ns }]);
            stats.durations.record(total_ns / calls, calls);
            stats.calls += calls;
            stats.total_ns += total_ns;
            stats.self_ns += total_ns;
        }
    }
    let write = tree.child(None, StateId(2));
    tree[write] = Stats { calls: 5, total_ns: 2000 * MS, self_ns: 2000 * MS, ..Stats::default() };
    let states = [("MPI", "MPI_Send"), ("MPI", "MPI_Barrier"), ("IO", "fwrite")];
    let states = states.map(|(group, name)| StateInfo::new(group, name));
    let mut profile = rank_of(rank, 3, states.into(), tree);
    (profile.wall_ns, profile.parallel_ns, profile.threads[0].span_ns) =
        (5002 * MS, 5002 * MS, 5002 * MS);
    profile.process.host = ["node-a", "node-b", "node-c"][rank as usize].into();
    profile.call_sites = ["halo", "set_up", "finish"].map(Location::named).into_iter().collect();
    for (states, stack, samples) in [
        (vec![], "main > step > force", 190),
        (vec![], "main > set_up", 4),
        (vec![StateId(0)], "main > step > halo > (call of MPI) > MPI_Send > progress", 75),
        (vec![StateId(0)], "main > set_up > halo > (call of MPI) > MPI_Send > progress", 25),
        (vec![StateId(2)], "main > dump > _IO_file_xsputn", 20),
    ] {
        let frame = |name: &str| Location {
            binary: if name.starts_with("_IO") { "libc.so.6" } else { "" }.into(),
            ..Location::named(name)
        };
        let frames: Vec<_> = stack.split(" > ").map(frame).collect();
        profile.stacks.add(Owner::Path(states), &frames, Weight { samples, ns: samples * 10 * MS });
    }
    let sent = [(2, 2, 9_000_000), (0, 38, 1000)].into_iter().nth(rank as usize);
    profile.peers.extend(sent.map(|(peer, count, bytes)| (peer, Messages { count, bytes })));
    profile
}

/// Two callers of `format`, twenty files, and ten states that would all be of nearly one colour. The last
/// also has calls that were only counted.
pub(crate) fn writer() -> Profile {
    const MS: u64 = 1_000_000;
    let first = StateInfo::new("io", "format");
    let is_alike = |state: &StateInfo| {
        let channels = [state, &first].map(|state| state.color.to_string());
        [1, 3, 5].iter().all(|&at| channels[0].as_bytes()[at] == channels[1].as_bytes()[at])
    };
    let alike = (0..).map(|at| StateInfo::new("io", &format!("phase {at}"))).filter(is_alike);
    let states: Vec<_> = [first.clone()].into_iter().chain(alike.take(9)).collect();
    let mut tree = Tree::<Stats>::default();
    let mut add = |parent, state, calls, self_ns| {
        let path = tree.child(parent, StateId(state));
        tree[path] = Stats { calls, self_ns, ..Stats::default() };
        path
    };
    let phases: Vec<_> = (1..10).map(|state| add(None, state, 1, 100 * MS)).collect();
    add(Some(phases[0]), 0, 200_000, 400 * MS);
    add(Some(phases[1]), 0, 10_000, 300 * MS);
    let totals = tree.inclusive(|node| node.value.self_ns);
    for (stats, total) in tree.values_mut().zip(totals) {
        stats.total_ns = total;
        stats.durations.record(total / stats.calls, stats.calls);
    }
    tree[phases[8]].calls_only.is_of_state = true;
    let mut profile = rank_of(0, 1, states, tree);
    for at in 0..20 {
        let io = FileIo { calls: 1, total_ns: 2 * MS - at * MS / 10, ..FileIo::default() };
        profile.files.insert(format!("/scratch/<b>Dump.{at:02}"), io);
    }
    profile
}

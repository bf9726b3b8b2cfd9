//! Jobs of any size that are computed, not run. In each step every rank works in some states, and then all meet
//! in an allreduce. Their profiles have exact times, and a time series.

use std::path::Path;
use std::sync::Arc;

use timed_state_profile::file::{self, FileName};
use timed_state_profile::{
    Axis, Ending, Grid, Process, Profile, Role, Series, StateId, StateInfo, StateTable, Stats,
    Summary, Thread, Track, Tracks, Tree,
};

pub const MS: f64 = 1e6;

/// The nanoseconds that a state takes on a rank in a step.
type Cost = Box<dyn Fn(u32, u64) -> f64>;

pub struct Job {
    pub program: &'static str,
    pub ranks: u32,
    pub steps: u64,
    /// Repeats of a job need different numbers.
    pub launch: u64,
    pub init_ns: f64,
    /// What the allreduce takes once the last rank has joined it.
    pub transfer_ns: f64,
    pub metadata: Vec<(&'static str, String)>,
    pub ending: Ending,
    states: Vec<(String, Cost)>,
}

impl Job {
    pub fn new(ranks: u32, steps: u64) -> Self {
        Self {
            program: "ocean",
            ranks,
            steps,
            launch: 0,
            init_ns: 300.0 * MS,
            transfer_ns: 1e3,
            metadata: Vec::new(),
            ending: Ending::Finished,
            states: Vec::new(),
        }
    }

    /// Adds a state. `cost` gets a rank and a step; where it gives zero, the state is not entered.
    #[must_use]
    pub fn with(mut self, name: &str, cost: impl Fn(u32, u64) -> f64 + 'static) -> Self {
        self.states.push((name.to_owned(), Box::new(cost)));
        self
    }

    #[must_use]
    pub fn changed(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn infos(&self) -> Arc<Vec<StateInfo>> {
        let (mut table, mut allreduce) =
            (StateTable::default(), StateInfo::new("MPI", "MPI_Allreduce"));
        allreduce.role = Role::AllToAll;
        let own = self.states.iter().map(|(name, _)| StateInfo::new("app", name));
        own.chain([allreduce, StateInfo::new("MPI", "MPI_Init")])
            .for_each(|info| _ = table.insert(info));
        Arc::new(table.as_slice().to_vec())
    }

    pub fn profiles(&self) -> impl Iterator<Item = Profile> {
        let costs =
            move |rank, step| self.states.iter().map(move |(_, cost)| cost(rank, step) as u64);
        let latest =
            |step| (0..self.ranks).map(|rank| costs(rank, step).sum::<u64>()).max().unwrap();
        let (latest, infos): (Vec<_>, _) = ((0..self.steps).map(latest).collect(), self.infos());
        (0..self.ranks).map(move |rank| {
            let of_step = |step: u64| {
                let mut times: Vec<_> = costs(rank, step).collect();
                let waited = latest[step as usize] - times.iter().sum::<u64>();
                times.extend([
                    waited + self.transfer_ns as u64,
                    if step == 0 { self.init_ns as u64 } else { 0 },
                ]);
                times
            };
            self.profile(rank, Arc::clone(&infos), of_step)
        })
    }

    /// `of_step` gives the time of each state in a step.
    fn profile(
        &self,
        rank: u32,
        states: Arc<Vec<StateInfo>>,
        of_step: impl Fn(u64) -> Vec<u64>,
    ) -> Profile {
        let grid = Grid { axis: Axis::Steps, shift: 0, start: 0, end: self.steps + 1 }
            .limited_to(Grid::MAX_BINS);
        let empty = vec![0; grid.len()];
        let (mut steps, mut wall) = (empty.clone(), empty.clone());
        let mut figures = vec![(Stats::default(), empty.clone(), empty); states.len()];
        for step in 0..self.steps {
            let bin = grid.bin_of(step);
            steps[bin] += 1;
            for ((stats, calls, times), ns) in
                figures.iter_mut().zip(of_step(step)).filter(|(_, ns)| *ns > 0)
            {
                stats.durations.record(ns, 1);
                (calls[bin], times[bin], wall[bin]) =
                    (calls[bin] + 1, times[bin] + ns, wall[bin] + ns);
            }
        }
        let (wall_ns, mut parallel) = (wall.iter().sum(), wall.clone());
        parallel[0] -= self.init_ns as u64;
        let mut series = Series {
            grid,
            ranks: 1,
            common_end: grid.end,
            steps: steps.into(),
            most_steps: self.steps,
            wall_ns: wall.into(),
            parallel_ns: parallel.into(),
            ..Series::default()
        };
        let mut tree = Tree::<Stats>::default();
        for (state, (stats, calls, times)) in (0..).map(StateId).zip(figures) {
            let (calls, self_ns) = (Track::from(calls), Track::from(times));
            if !calls.is_zero() {
                let [own, over_time] = [tree.child(None, state), series.paths.child(None, state)];
                tree[own] = Stats {
                    calls: calls.sum(),
                    total_ns: self_ns.sum(),
                    self_ns: self_ns.sum(),
                    ..stats
                };
                series.paths[over_time] = Tracks { calls, self_ns, ..Tracks::default() };
            }
        }
        Profile {
            process: Process {
                rank,
                size: Some(self.ranks),
                job: format!("job {}", self.launch),
                host: format!("node{}", rank / 64),
                command: vec![self.program.to_owned()],
                started_unix_ns: 1_700_000_000_000_000_000 + self.launch * 1_000_000_000_000,
                ..Process::default()
            },
            ending: self.ending,
            wall_ns,
            parallel_ns: series.parallel_ns.sum(),
            states,
            threads: vec![Thread { span_ns: wall_ns, tree, ..Thread::default() }],
            metadata: self
                .metadata
                .iter()
                .map(|(key, value)| ((*key).to_owned(), value.clone()))
                .collect(),
            series,
            ..Profile::default()
        }
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        self.profiles().for_each(|profile| summary.add(&profile));
        summary
    }

    pub fn save(&self, folder: &Path) {
        std::fs::create_dir_all(folder).unwrap();
        for profile in self.profiles() {
            let name = format!("{}.{}", FileName::of(&profile.process), file::EXTENSION);
            std::fs::write(folder.join(name), file::encode(&profile)).unwrap();
        }
    }
}

/// A number from 0 to 1 that depends only on the arguments.
pub fn chance(seed: u64, rank: u32, step: u64) -> f64 {
    let mixed = [seed, rank.into(), step]
        .into_iter()
        .fold(0, |so_far, more| fastrand::Rng::with_seed(so_far ^ more).u64(..));
    fastrand::Rng::with_seed(mixed).f64()
}

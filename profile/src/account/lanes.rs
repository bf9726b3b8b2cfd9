//! What each thread of a rank did, and how many of them the rank keeps at work.

use std::collections::HashSet;

use super::NEGLIGIBLE;
use super::sampled::Sampled;
use super::usage::{self, PathUsage, Usage};
use crate::{CoreSet, Metric, MetricId, Occupancy, Profile, Thread, mpi_time};

/// One thread's time. Its wait for a core is in none of the other figures.
#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    pub(super) compute: f64,
    pub(super) file_io: f64,
    pub(super) mpi: f64,
    /// In states that wait for other threads, and at the ends of its regions for its workers.
    pub(super) waiting: f64,
    pub(super) overhead: f64,
    pub(super) descheduled: f64,
    /// Asleep in a state of the program's own.
    pub(super) asleep_in_states: f64,
    /// Asleep there, or in no state.
    pub(super) asleep: f64,
}

/// A thread, whether or not it has entered a state.
pub(crate) struct Lane<'a> {
    pub(super) thread: Option<&'a Thread>,
    pub(super) paths: Vec<PathUsage>,
    pub(super) times: Times,
    pub(crate) cores: &'a CoreSet,
    pub(crate) cpu_ns: u64,
    pub(crate) core_wait_ns: u64,
    /// How many threads it adds to those that want a core. That is none for a sleeping caller, and for one that idles.
    pub(crate) at_work: u64,
}

/// The threads of one rank.
pub(crate) struct Lanes<'a> {
    /// The lead comes first.
    pub(crate) all: Vec<Lane<'a>>,
    /// The work of threads that have ended without entering a state.
    pub(super) unlisted: f64,
    pub(super) count: u64,
    pub(super) run_ns: u64,
    /// The most of the lead's sleep that lasted while other threads worked, and the least.
    pub(super) waited: f64,
    pub(super) surely_waited: f64,
    /// Whether the lead works beside the others.
    pub(super) lead_joins: bool,
    pub(super) has_team: bool,
    pub(super) sampled: Sampled,
}

impl<'a> Lane<'a> {
    /// `off_core` is the part of each usage's time in which the thread did not run, if that was measured.
    fn of(profile: &Profile, thread: &'a Thread, off_core: Option<[f64; Usage::ALL]>) -> Self {
        let (paths, mut spent) = (usage::of_thread(profile, thread), [0.0; Usage::ALL]);
        let mut overhead = thread.overhead_ns as f64;
        for (node, path) in thread.tree.nodes().iter().zip(&paths) {
            // What recording adds to polls is time in MPI. What it adds to counted calls was left in their callers,
            // unless stack samples have found it.
            let own = node.value.own_ns();
            let polling = mpi_time::of_path(profile, node).map_or(0, |ns| ns.saturating_sub(own));
            spent[path.usage as usize] += own as f64 + polling as f64;
            overhead -= polling as f64;
            if profile.stacks.is_empty() {
                overhead += profile.clock.tally_cost_ns(&node.value) as f64;
            }
        }
        if profile.threads.first().is_some_and(|lead| lead.number == thread.number) {
            spent[Usage::SetUp as usize] += profile.crew.closing_ns as f64;
            overhead -= profile.crew.closing_ns as f64;
        }
        let (span, overhead) = (thread.time_ns() as f64, overhead.max(0.0));
        let cpu_ns =
            thread.counters.get(MetricId::CPU_TIME).map_or(thread.time_ns(), |ns| ns as u64);
        let core_wait_ns = thread.counters.narrow(MetricId::CORE_WAIT);
        let ready = (cpu_ns as f64 + core_wait_ns as f64).min(span);
        let stretch = core_wait_ns as f64 / (cpu_ns as f64 + core_wait_ns as f64).max(1.0);

        // Without a measurement, a thread is taken to sleep where sleeping is to be expected.
        let mut left_asleep = span - ready;
        let [set_up, waiting, file_io, mpi] =
            [Usage::SetUp, Usage::Waiting, Usage::FileIo, Usage::Mpi].map(|usage| {
                let all = spent[usage as usize];
                let measured = off_core.map(|off_core| off_core[usage as usize] - all * stretch);
                let asleep = measured.unwrap_or(all).clamp(0.0, all.min(left_asleep));
                left_asleep -= asleep;
                (all, all - asleep)
            });
        let own_code = (span - set_up.0 - waiting.0 - file_io.0 - mpi.0 - overhead).max(0.0);
        let awake = (own_code - left_asleep).max(0.0);
        let in_states = spent[Usage::Work as usize].min(own_code);
        // Between its regions, a worker of OpenMP spins or sleeps.
        let is_team_worker = Self::works_for_team(thread, &paths);
        let awake = if is_team_worker { awake.min(in_states) } else { awake };
        let idle_ns = profile
            .metrics
            .find(&Metric::WORKERS_IDLE.name)
            .map_or(0, |it| thread.counters.narrow(it));
        let times = Times {
            compute: awake * (1.0 - stretch),
            file_io: file_io.0 - file_io.1 * stretch,
            mpi: mpi.0 - mpi.1 * stretch,
            waiting: waiting.0 - waiting.1 * stretch + idle_ns as f64,
            overhead: overhead * (1.0 - stretch),
            descheduled: (ready - set_up.1).max(0.0) * stretch,
            asleep_in_states: (in_states - awake).max(0.0),
            asleep: own_code - awake,
        };
        Self {
            thread: Some(thread),
            paths,
            times,
            cores: &thread.cores,
            cpu_ns,
            core_wait_ns,
            at_work: 0,
        }
    }

    /// Whether it has run its share of a region that another thread has opened, and has opened none at its root.
    fn works_for_team(thread: &Thread, paths: &[PathUsage]) -> bool {
        let mut nodes = thread.tree.nodes().iter();
        paths.iter().any(|path| path.region.is_some())
            && nodes.all(|node| node.parent.is_some() || node.value.calls_on_paths() == 0)
    }

    fn is_in_team(&self) -> bool {
        self.paths.iter().any(|path| path.region.is_some())
    }

    /// The time for which a thread other than the lead had something to do.
    pub(super) fn busy(&self) -> f64 {
        let Times { compute, file_io, mpi, overhead, descheduled, asleep_in_states, .. } =
            self.times;
        compute + file_io + mpi + overhead + descheduled + asleep_in_states
    }

    fn threads(&self) -> u64 {
        self.thread.map_or(1, Thread::count)
    }
}

impl<'a> Lanes<'a> {
    pub(crate) fn of(profile: &'a Profile) -> Self {
        let (crew, sampled) = (&profile.crew, Sampled::of(profile));
        let mut off_core = [0.0; Usage::ALL];
        for (states, phase) in &crew.phases {
            off_core[Usage::of_path(profile, states) as usize] += phase.off_core_ns() as f64;
        }
        let threads = profile.threads.iter().filter(|thread| thread.number != Thread::POOL);
        let measured = |at: usize| (at == 0 && !crew.phases.is_empty()).then_some(off_core);
        let mut all: Vec<_> =
            threads.enumerate().map(|(at, it)| Lane::of(profile, it, measured(at))).collect();
        let working = 1.0 - sampled.others_spinning;
        all.extend(crew.others.iter().map(|other| Lane {
            thread: None,
            paths: Vec::new(),
            times: Times {
                compute: other.cpu_ns as f64 * working,
                descheduled: other.core_wait_ns as f64,
                ..Times::default()
            },
            cores: &other.cores,
            cpu_ns: other.cpu_ns,
            core_wait_ns: other.core_wait_ns,
            at_work: 0,
        }));
        let listed_ns = crew.others.iter().map(|other| other.cpu_ns).fold(0, u64::saturating_add);
        // The clocks of a process and of its threads are read at different moments, so a small rest is no thread's.
        let unlisted_cpu_ns =
            crew.others_cpu_ns.checked_sub(listed_ns).filter(|&ns| ns >= 1_000_000).unwrap_or(0);
        let set_up_ns = all.iter().map(|lane| {
            let nodes =
                lane.thread.map_or(&[][..], |thread| thread.tree.nodes()).iter().zip(&lane.paths);
            let set_up = nodes.filter(|(_, path)| path.usage == Usage::SetUp);
            set_up.map(|(node, _)| node.value.own_ns()).fold(0, u64::saturating_add)
        });
        // A profile that was made from others may know only its threads' times.
        let longest_ns =
            profile.threads.iter().map(|it| it.time_ns() / it.count()).max().unwrap_or(0);
        let wall_ns =
            if profile.wall_ns > 0 && !all.is_empty() { profile.wall_ns } else { longest_ns };
        let mut lanes = Self {
            unlisted: unlisted_cpu_ns as f64 * working,
            count: 1,
            run_ns: wall_ns
                .saturating_sub(set_up_ns.max().unwrap_or(0))
                .saturating_sub(crew.closing_ns),
            waited: 0.0,
            surely_waited: 0.0,
            lead_joins: true,
            has_team: all.iter().any(Lane::is_in_team),
            all,
            sampled,
        };
        lanes.take_out_pause(profile);
        lanes.count_lanes(profile, unlisted_cpu_ns);
        lanes
    }

    /// The threads' clocks run on in a pause.
    fn take_out_pause(&mut self, profile: &Profile) {
        let (pause, others) = (&profile.crew.pause, self.others_compute());
        let kept = (1.0 - pause.others_cpu_ns as f64 / others.max(1.0)).max(0.0);
        self.unlisted *= kept;
        if let [lead, workers @ ..] = &mut self.all[..] {
            lead.times.compute = (lead.times.compute - pause.own_cpu_ns as f64).max(0.0);
            lead.times.asleep = (lead.times.asleep - pause.off_core_ns() as f64).max(0.0);
            workers.iter_mut().for_each(|lane| lane.times.compute *= kept);
        }
    }

    fn others_compute(&self) -> f64 {
        self.unlisted + self.all.iter().skip(1).map(|lane| lane.times.compute).sum::<f64>()
    }

    fn count_lanes(&mut self, profile: &Profile, unlisted_cpu_ns: u64) {
        let (run, unlisted) = (self.run_ns as f64, self.unlisted);
        let [lead, workers @ ..] = &mut self.all[..] else { return };
        lead.at_work = 1;
        let all_busy = unlisted + workers.iter().map(Lane::busy).sum::<f64>();
        let each = |lane: &Lane<'_>| lane.busy() / lane.threads() as f64;
        let busiest = workers.iter().map(each).fold(0.0, f64::max);
        let (mut at_once, mut without_states) = (Occupancy::default(), 0);
        for lane in workers.iter_mut() {
            let works = all_busy >= NEGLIGIBLE * run && each(lane) >= NEGLIGIBLE * busiest;
            if lane.is_in_team() || (works && lane.busy() >= NEGLIGIBLE * unlisted) {
                lane.at_work = lane.threads();
                match lane.thread {
                    Some(thread) => at_once.add(thread, lane.busy().max(1.0) as u64),
                    None => without_states += 1,
                }
            }
        }
        let has_states = workers.iter().any(|lane| lane.at_work > 0 && lane.thread.is_some());
        let listed = without_states + if has_states { at_once.threads() } else { 0 };

        // The lead of an OpenMP team always has its share of the work. So has one that sleeps in the same calls as the others.
        let called = workers.iter().filter_map(|lane| lane.thread).flat_map(|it| it.tree.nodes());
        let called: HashSet<_> =
            called.filter(|it| it.value.calls > 0).map(|it| it.state).collect();
        let alike = profile.crew.phases.iter().filter(|(path, _)| {
            path.last().is_some_and(|state| called.contains(state))
                && Usage::of_path(profile, path) == Usage::Work
        });
        let is_peer =
            alike.map(|(_, phase)| phase.off_core_ns() as f64).sum::<f64>() > busiest / 2.0;
        let covered = profile.crew.phases.values().map(|phase| phase.waited_ns as f64).sum::<f64>();
        let asleep = if self.has_team || is_peer { 0.0 } else { lead.times.asleep };
        self.surely_waited = busiest.max(at_once.wall_ns() as f64).min(asleep);
        self.waited = covered.clamp(self.surely_waited, asleep);

        // Of threads that have come and gone, the clocks show only how many must have run at once. Their
        // spinning counts as far as it can have kept the lead from a core.
        let active = (unlisted + lead.times.descheduled).min(unlisted_cpu_ns as f64);
        let needed = |within: f64| (active / within.max(1.0) - NEGLIGIBLE).ceil().max(0.0) as u64;
        let cores = workers.iter().chain([&*lead]).fold(CoreSet::default(), |mut cores, lane| {
            cores.merge(lane.cores);
            cores
        });
        let room = if cores.is_empty() { u64::MAX } else { cores.len() };
        let has_crew = listed > 0 || unlisted >= NEGLIGIBLE * run;
        self.lead_joins =
            !has_crew || self.waited < busiest.max(unlisted / room as f64) / 2.0 || asleep == 0.0;
        let others = match self.lead_joins {
            true => listed.max(needed(run)),
            false => listed.max(needed(self.waited)),
        };
        // Threads that have come and gone were allowed the cores of the lead, which started them.
        lead.at_work = (others - listed).saturating_add(self.lead_joins.into());
        lead.cpu_ns = lead.cpu_ns.saturating_add(unlisted_cpu_ns);

        // A rank cannot leave more cores idle than it has, but it can have more threads ready.
        let ready = self
            .all
            .iter()
            .map(|lane| lane.times.compute + lane.times.descheduled + lane.times.mpi);
        let most = room.max((ready.sum::<f64>() / run.max(1.0) - NEGLIGIBLE).ceil() as u64);
        self.count = others.saturating_add(self.lead_joins.into()).clamp(1, most.max(1));
    }
}

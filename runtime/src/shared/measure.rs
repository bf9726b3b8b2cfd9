//! Putting the process's profile together.

use timed_state_profile::{ClockInfo, Ending, FileIo, Incident, Process, Profile};

use super::Shared;
use crate::clock::{self, Clock, Reading};
use crate::recorder::ledger::Reader;
use crate::tick_profile::TickProfile;
use crate::{sources, trace};

impl Shared {
    /// The profile so far.
    pub(crate) fn measure(&mut self, ending: Ending, reader: Reader) -> TickProfile {
        let mut profile = Profile {
            ending,
            process: Process {
                filter: self.registry.filter().to_string(),
                ..self.run.process.clone()
            },
            metadata: self.run.metadata.clone(),
            ..Profile::default()
        };
        self.with_threads(|threads, folded| threads.harvest(&mut profile, reader, folded));
        for thread in &mut profile.threads {
            thread.started_ns = (Reading(thread.started_ns) - self.time.began).or_zero();
            for (state, stats) in thread.tree.states_and_values_mut() {
                stats.stopped = self.registry.is_stopped(state);
            }
        }
        profile.wall_ns = (clock::now() - self.time.began).or_zero();
        profile.parallel_ns = self.run.parallel.read().or_zero();
        profile.metrics = self.metrics.clone();
        sources::read_process(&mut profile);
        profile.fill_in_counters();
        profile.taken_unix_ns = clock::unix_ns();
        profile.states = self.registry.shared_states();
        profile.incidents.add(Incident::StateFolded, self.registry.folded);

        if !self.run.forked {
            profile.incidents.merge(&trace::incidents());
            profile.trace_bytes = trace::size();
        }

        let (overhead, thread_time) = profile
            .threads
            .iter()
            .fold((0, 0), |sums, thread| (sums.0 + thread.overhead_ns, sums.1 + thread.span_ns));
        let budget = self.settings.budget;
        if budget.is_some_and(|budget| budget.is_missed_by(overhead as f64 / thread_time as f64)) {
            profile.incidents.add(Incident::BudgetMissed, 1);
        }

        let (costs, ns_per_tick) = (self.threads.costs(), self.time.clock.ns_per_tick());
        let in_ticks =
            |io: &FileIo| FileIo { total_ns: (io.total_ns as f64 / ns_per_tick) as u64, ..*io };
        profile.files =
            self.run.files.iter().map(|(name, io)| (name.clone(), in_ticks(io))).collect();
        profile.clock = ClockInfo {
            source: self.time.clock.source,
            reason: self.time.clock.reason.clone(),
            ticks_per_second: Clock::steps_per_second(ns_per_tick),
            budget_ppm: budget.map_or(0, |budget| (budget.share * 1e6).round().max(1.0) as u64),
            budget_is_strict: budget.is_some_and(|budget| budget.is_strict),
            call_cost_ps: (costs.of_timed_call() * ns_per_tick * 1e3) as u64,
            sample_cost_ps: (costs.sample.whole * ns_per_tick * 1e3) as u64,
            count_cost_ps: (costs.counted * ns_per_tick * 1e3) as u64,
        };
        TickProfile::new(profile, ns_per_tick)
    }
}

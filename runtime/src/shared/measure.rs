//! Putting the process's profile together.

use timed_state_core::clock::{self, Clock, Reading};
use timed_state_core::recorder::FOLDED_ROW;
use timed_state_core::recorder::costs::Costs;
use timed_state_core::recorder::{Reader, size_of_report};
use timed_state_os::memory;
use timed_state_profile::{ClockInfo, FileIo, Incident, Process, Profile, StateId, Thread};

use super::{Shared, locked, with, with_thread_list};
use crate::config::process;
use crate::tick_profile::TickProfile;

/// For a process that is ending: whether there is memory for the last profile and its report.
pub(crate) fn can_report() -> bool {
    let mut trial = Vec::<u8>::new();
    memory::release_reserve();
    // Only the allocator knows what it has in reserve, but asking it would raise the peak of the program's heap.
    let can =
        memory::has_room(size_of_report()) || trial.try_reserve_exact(size_of_report()).is_ok();
    std::hint::black_box(trial);
    can
}

/// The profile so far. `each` gets every thread as soon as it is read, with the length of a tick, and
/// may take its call paths away.
pub(crate) fn measure(
    reader: Reader,
    each: &mut dyn FnMut(&mut Thread, f64),
) -> Option<TickProfile> {
    with(Shared::refresh);
    with_thread_list(|thread_list| {
        let (ending, ns_per_tick, services) =
            locked(|shared| (shared.run.ending, shared.time.clock.ns_per_tick(), shared.services))?;
        let mut profile = Profile { ending, ..Profile::default() };
        let mut parts: Vec<_> =
            services.iter().filter_map(|service| service.snapshot(&thread_list)).collect();
        let more: Vec<_> = parts.iter_mut().filter_map(|part| part.more_threads()).collect();
        let mut add = |mut thread: Thread| {
            parts.iter_mut().for_each(|part| part.complete_thread(&mut thread));
            parts.iter_mut().for_each(|part| part.add_thread(&thread, ns_per_tick));
            parts.iter_mut().for_each(|part| part.amend_thread(&mut thread));
            locked(|shared| shared.complete_thread(&mut thread));
            each(&mut thread, ns_per_tick);
            profile.threads.push(thread);
        };
        let sums = thread_list.read_out(reader, &mut add);
        more.into_iter().for_each(add);
        (profile.incidents, profile.peers) = (sums.incidents, sums.peers.into_iter().collect());
        let costs = thread_list.costs();
        let closing = locked(|shared| {
            shared.complete(&mut profile, costs, ns_per_tick);
            shared.run.closing()
        });
        parts.iter_mut().for_each(|part| part.finish(&mut profile, ns_per_tick));
        profile.crew.closing_ns = (closing?.or_zero() as f64 * ns_per_tick) as u64;
        profile.fill_in_counters();
        locked(|shared| shared.complete_states(&mut profile));
        Some(TickProfile::new(profile, ns_per_tick))
    })?
}

impl Shared {
    /// `state`, or the state that `FOLDED_ROW` stands for.
    fn defined(&mut self, state: StateId) -> StateId {
        if state != FOLDED_ROW {
            return state;
        }
        let site = self.registry.own("(more call paths)");
        self.registry.id(site)
    }

    /// Lists the states once more. The threads have gone on since `complete`, and what the services have
    /// added may name newer states.
    fn complete_states(&mut self, profile: &mut Profile) {
        profile.stacks.rename_owners(|owner| owner.renamed(|state| self.defined(state)));
        profile
            .series
            .paths
            .states_and_values_mut()
            .for_each(|(state, _)| *state = self.defined(*state));
        profile.states = self.registry.shared_states();
    }

    fn complete_thread(&mut self, thread: &mut Thread) {
        thread.started_ns = (Reading(thread.started_ns) - self.time.began).or_zero();
        for (state, stats) in thread.tree.states_and_values_mut() {
            *state = self.defined(*state);
            stats.calls_only.is_of_state |= self.registry.was_tallied(*state);
            stats.stopped = self.registry.is_stopped(*state);
        }
    }

    /// Adds what concerns the whole process. It runs after the threads have been read, so that it
    /// lists every state and metric that their figures name.
    fn complete(&mut self, profile: &mut Profile, costs: Option<Costs>, ns_per_tick: f64) {
        if self.run.process.command.is_empty() {
            self.run.process.command = process::command();
        }
        let (filter, settings) =
            (self.registry.filter().to_string(), self.settings.for_comparison());
        profile.process = Process { filter, settings, ..self.run.process.clone() };
        profile.metadata = self.run.metadata.clone();
        profile.metadata.extend(self.settings.metadata.clone());
        profile.wall_ns = (clock::now() - self.time.began).or_zero();
        profile.parallel_ns = self.run.parallel.read().or_zero();
        profile.metrics = self.metrics.clone();
        profile.taken_unix_ns = clock::unix_ns();
        profile.states = self.registry.shared_states();
        profile.incidents.add(Incident::StateFolded, self.registry.folded);
        profile.incidents.add(Incident::MemoryShort, memory::has_been_short().into());

        let costs = costs.unwrap_or_else(|| self.threads.costs());
        let in_ticks =
            |io: &FileIo| FileIo { total_ns: (io.total_ns as f64 / ns_per_tick) as u64, ..*io };
        profile.files =
            self.run.files.iter().map(|(name, io)| (name.clone(), in_ticks(io))).collect();
        profile.clock = ClockInfo {
            source: self.time.clock.source,
            reason: self.time.clock.reason.clone(),
            ticks_per_second: Clock::steps_per_second(ns_per_tick),
            call_cost_ps: (costs.of_timed_call() * ns_per_tick * 1e3) as u64,
            sample_cost_ps: (costs.sample.whole * ns_per_tick * 1e3) as u64,
            tally_cost_ps: (costs.tallied * ns_per_tick * 1e3) as u64,
            count_cost_ps: (costs.counted * ns_per_tick * 1e3) as u64,
            ..ClockInfo::default()
        };
    }
}

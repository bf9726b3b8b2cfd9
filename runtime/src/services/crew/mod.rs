//! How the threads work together: who waits for whom, and what the threads do that never enter a state.
//!
//! | Module | Job |
//! |---|---|
//! | `phases` | reads the CPU clocks around the lead's long calls |
//! | `rests` | shares out the time between bursts of such readings |
//! | `help` | gives the other threads' time to the states that waited for it |
//! | `others` | lists the threads without states |
//! | `rayon` | tells rayon's workers from other threads |

mod help;
#[cfg(target_os = "linux")]
mod others;
mod phases;
mod rayon;
mod rests;

use std::sync::Arc;

use timed_state_core::clock::Ticks;
use timed_state_core::fork::is_forked;
use timed_state_core::recorder::equipment::{Equipment, Part};
use timed_state_core::recorder::thread_list::{RecordedThread, ThreadList};
use timed_state_core::recorder::{pool, watching};
use timed_state_profile::{Incident, MetricId, Profile, Thread};

pub(super) use self::help::Help;
#[allow(unused_imports, reason = "some builds lack the service that samples stacks")]
pub(super) use self::phases::{Samples, claim_samples, read_clocks, share_out};
use crate::shared::service::{Contribution, Errand, Service};
use crate::shared::{self, Shared};

/// Waking a thread takes about this long, so no shorter call has others work for it.
const LEAST_CALL_NS: f64 = 10e3;

pub(super) struct Crew;

/// What the latest snapshot has found, for the services after this one.
#[derive(Default)]
pub(super) struct Latest(pub(super) Arc<Help>);

/// The threads that have entered a state, and have ended.
#[derive(Default)]
struct Ended {
    cpu_ns: u64,
}

impl Service for Crew {
    fn start(&self, shared: &mut Shared) {
        let ns_per_tick = shared.time.clock.ns_per_tick();
        #[cfg(target_os = "linux")]
        others::begin();
        phases::begin(ns_per_tick);
        let (has_samples, least) =
            (phases::has_samples, Ticks((LEAST_CALL_NS / ns_per_tick) as i64));
        watching::start(watching::Watcher { read_clocks, has_samples, claim_samples, least });
    }

    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        phases::set_paused(shared.run.parallel.is_paused);
        None
    }

    fn watches(&self) -> bool {
        true
    }

    fn thread_starts(&self, shared: &mut Shared, equipment: &mut Equipment) {
        let is_worker = !is_forked() && rayon::is_worker(&mut shared.memos);
        equipment.part = Some(if is_worker { Part::Worker } else { Part::Other });
    }

    fn thread_ends(&self, shared: &mut Shared, thread: &RecordedThread) {
        shared.memos.get::<Ended>().cpu_ns += thread.cpu_ns().unwrap_or(0);
    }

    fn snapshot(&self, threads: &ThreadList) -> Option<Box<dyn Contribution>> {
        // A benchmark subtracts many snapshots from each other, which takes measurements and no estimates.
        shared::locked(|shared| (!shared.run.is_benchmark).then_some(()))??;
        let (mut crew, unread_ns) = phases::so_far()?;
        claim_samples();
        let (ns_per_tick, ended_ns) = shared::locked(|shared| {
            (shared.time.clock.ns_per_tick(), shared.memos.get::<Ended>().cpu_ns)
        })?;
        let live_ns: u64 = threads.live().iter().filter_map(|thread| thread.cpu_ns()).sum();
        crew.others_cpu_ns = crew.others_cpu_ns.saturating_sub(ended_ns + live_ns);
        #[cfg(target_os = "linux")]
        {
            crew.others = others::list(threads, crew.others_cpu_ns);
        }
        rests::share_out(&mut crew, unread_ns, threads, ns_per_tick);
        let help = Arc::new(Help::of(&crew, threads, ns_per_tick));
        shared::locked(|shared| shared.memos.get::<Latest>().0 = Arc::clone(&help));
        Some(Box::new(Findings { crew, help }))
    }
}

struct Findings {
    crew: timed_state_profile::Crew,
    help: Arc<Help>,
}

impl Contribution for Findings {
    fn complete_thread(&mut self, thread: &mut Thread) {
        self.help.apply(thread);
    }

    fn more_threads(&mut self) -> Option<Thread> {
        self.help.pool()
    }

    fn finish(&mut self, profile: &mut Profile, _: f64) {
        profile.crew = std::mem::take(&mut self.crew);
        let of_threads =
            profile.threads.iter().map(|thread| thread.counters.of(MetricId::CORE_WAIT));
        let of_others = profile.crew.others.iter().map(|thread| u128::from(thread.core_wait_ns));
        if !profile.crew.others.is_empty() {
            profile.counters.set(MetricId::CORE_WAIT, of_threads.chain(of_others).sum());
        }
        profile.incidents.add(Incident::PoolShared, pool::was_shared().into());
    }
}

//! Keeping overhead within a budget.
//!
//! A *check* looks at how often each state was called, and gives each its instrument. The program's own threads make
//! the checks, after their batches of calls, so the budget needs no thread.
//!
//! A state that turns from many short calls to a few long ones fills no more batches. So while any state is not
//! exact, the thread for checkpoints makes checks too, in a process that has that thread, and so does a snapshot.

mod controller;
mod load;
mod plan;

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use timed_state_core::boundary;
use timed_state_core::clock;
use timed_state_core::recorder::equipment::Equipment;
use timed_state_core::recorder::thread_list::{RecordedThread, ThreadList};
use timed_state_core::recorder::timeline;
use timed_state_profile::{Incident, Profile, Thread};

use self::controller::{Controller, Next};
use self::load::Load;
use crate::config::Budget;
use crate::shared::service::{Contribution, Errand, Service};
use crate::shared::{self, Shared};
use crate::warn::warn;

/// The next check is due after this many more batches of calls, or else at this reading of the clock. The first
/// comes when any state could first have too many calls to be exact.
static BATCHES_LEFT: AtomicI64 = AtomicI64::new(256);
static DUE: AtomicU64 = AtomicU64::new(u64::MAX);

pub(super) struct Budgeting;

impl Service for Budgeting {
    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        if in_force(shared).is_none() && shared.memos.get::<Controller>().stand_down() {
            shared.registry.set_instruments(&[]);
        }
        // A check that has found no budget has asked for no other.
        if in_force(shared).is_some() {
            BATCHES_LEFT.fetch_max(1, Relaxed);
        }
        None
    }

    fn thread_starts(&self, _: &mut Shared, equipment: &mut Equipment) {
        equipment.after_batch = Some(after_batch);
    }

    fn thread_ends(&self, shared: &mut Shared, thread: &RecordedThread) {
        if let Some(load) = in_force(shared).and_then(|_| Load::take(thread)) {
            shared.memos.get::<Controller>().note_ended(load, thread.age());
        }
    }

    fn tick(&self) -> Option<Duration> {
        if clock::now().0 >= DUE.load(Relaxed) {
            check();
        }
        shared::with(|shared| shared.memos.get::<Controller>().wait_while_active())?
    }

    fn refresh(&self, shared: &mut Shared) {
        if clock::now().0 >= DUE.load(Relaxed) {
            let threads = shared.threads.list();
            let warning = steer(shared, loads(&threads), clock::now());
            shared.complaints.extend(warning);
        }
    }

    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        shared::locked(|shared| {
            let is_asked = shared.settings.budget.is_some();
            in_force(shared).map(|budget| Box::new(Verdict { budget, is_asked, tallied: 0 }) as _)
        })?
    }

    fn after_fork(&self, equipment: &mut Equipment) {
        // Another thread may have been in a check.
        BATCHES_LEFT.fetch_max(1, Relaxed);
        equipment.after_batch = Some(after_batch);
    }
}

/// A trace and a benchmark want every call, so they have a budget only if the user asks for one.
fn in_force(shared: &Shared) -> Option<Budget> {
    let wants_all = timeline::are_kept() || shared.run.is_benchmark;
    shared.settings.budget.unwrap_or((!wants_all).then_some(Budget::DEFAULT))
}

fn after_batch() {
    if BATCHES_LEFT.fetch_sub(1, Relaxed) == 1 || clock::now().0 >= DUE.load(Relaxed) {
        boundary::enter(check);
    }
}

fn loads(threads: &ThreadList) -> Vec<Load> {
    threads.live().iter().filter_map(|thread| Load::take(thread)).collect()
}

fn check() {
    // Other threads go on meanwhile.
    DUE.store(u64::MAX, Relaxed);
    let began = clock::now();
    let warning = shared::shielded_with_thread_list(|threads| {
        shared::locked(|shared| in_force(shared))??;
        let loads = loads(&threads);
        shared::locked(|shared| steer(shared, loads, began))?
    });
    warning.flatten().into_iter().for_each(warn);
}

/// Ends the check that `began` then. Returns a warning, if one is due.
fn steer(shared: &mut Shared, loads: Vec<Load>, began: clock::Reading) -> Option<String> {
    let budget = in_force(shared)?;
    let mut controller = std::mem::take(shared.memos.get::<Controller>());
    let was_active = controller.wait_while_active().is_some();
    let Next { batches, due, warning } = controller.steer(shared, budget, loads, began);
    BATCHES_LEFT.store(batches, Relaxed);
    DUE.store(due.0, Relaxed);
    if !was_active && controller.wait_while_active().is_some() {
        shared.ticker.inspect(|ticker| ticker.wake());
    }
    *shared.memos.get() = controller;
    warning
}

/// Notes the budget in a profile, and whether one that the user asked for was missed.
struct Verdict {
    budget: Budget,
    is_asked: bool,
    /// The calls that were turned to counting.
    tallied: u64,
}

impl Contribution for Verdict {
    fn add_thread(&mut self, thread: &Thread, _: f64) {
        let paths = thread.tree.nodes().iter();
        self.tallied += paths.map(|path| path.value.calls_only.at_run_time).sum::<u64>();
    }

    fn finish(&mut self, profile: &mut Profile, ns_per_tick: f64) {
        profile.clock.budget_ppm = (self.budget.share * 1e6).round().max(1.0) as u64;
        profile.clock.budget_is_strict = self.budget.is_strict;
        let tallying = self.tallied as f64 * profile.clock.tally_cost_ps as f64 / 1e3 / ns_per_tick;
        let overhead: u64 = profile.threads.iter().map(|thread| thread.overhead_ns).sum();
        let thread_time: u64 = profile.threads.iter().map(|thread| thread.span_ns).sum();
        let share = (overhead as f64 + tallying) / thread_time as f64;
        if self.is_asked && self.budget.is_missed_by(share) {
            profile.incidents.add(Incident::BudgetMissed, 1);
        }
    }
}

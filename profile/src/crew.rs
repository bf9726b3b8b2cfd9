//! How the threads of a process worked together, as their CPU clocks show it.
//!
//! The *lead* is the first thread to enter a state, which is usually the main one. Around its long calls, the runtime
//! reads its CPU time and that of the process:
//!
//! ```text
//! the lead's calls   [ serial_part ][ parallel_part          ]
//! the lead runs      ===============                             own_cpu_ns
//! the others run                     ========================    others_cpu_ns
//!                                    ==========                  waited_ns: the lead sleeps, and another thread runs
//! ```

use crate::histogram::scale;
use crate::{CoreSet, SortedMap, StateId};

/// The time in which the lead was on one call path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Phase {
    /// How long that was.
    pub wall_ns: u64,
    /// The lead's CPU time.
    pub own_cpu_ns: u64,
    /// That of the program's other threads.
    pub others_cpu_ns: u64,
    /// The most of the lead's time off its core that their work can have covered.
    pub waited_ns: u64,
    /// The part of their CPU time for which the lead was waiting, and which is therefore the path's.
    pub helped_ns: u64,
}

impl Phase {
    /// Adds `other`.
    pub fn merge(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    /// Multiplies each time by `factor`.
    pub fn scale(&mut self, factor: f64) {
        let Self { wall_ns, own_cpu_ns, others_cpu_ns, waited_ns, helped_ns } = self;
        [wall_ns, own_cpu_ns, others_cpu_ns, waited_ns, helped_ns]
            .into_iter()
            .for_each(|ns| *ns = scale(*ns, factor));
    }

    fn combine(&mut self, other: &Self, operation: fn(u64, u64) -> u64) {
        self.wall_ns = operation(self.wall_ns, other.wall_ns);
        self.own_cpu_ns = operation(self.own_cpu_ns, other.own_cpu_ns);
        self.others_cpu_ns = operation(self.others_cpu_ns, other.others_cpu_ns);
        self.waited_ns = operation(self.waited_ns, other.waited_ns);
        self.helped_ns = operation(self.helped_ns, other.helped_ns);
    }

    /// The time in which the lead slept, or waited for a core.
    #[must_use]
    pub fn off_core_ns(&self) -> u64 {
        self.wall_ns.saturating_sub(self.own_cpu_ns)
    }
}

/// A thread that has entered no state, such as one of a BLAS library.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OtherThread {
    /// The kernel's number for it.
    pub id: u32,
    /// The time for which it ran.
    pub cpu_ns: u64,
    /// The time for which it was ready to run and had no core.
    pub core_wait_ns: u64,
    /// The cores that it may run on.
    pub cores: CoreSet,
}

/// What a process knows of its threads as a whole. Its times are always in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Crew {
    /// By the states of a call path, outermost first. A path has the time of short calls below it too.
    pub phases: SortedMap<Vec<StateId>, Phase>,
    /// The time in which recording was paused. No other phase has any of it.
    pub pause: Phase,
    /// The threads that have entered no state, and were alive when the profile was taken.
    pub others: Vec<OtherThread>,
    /// The CPU time of all threads that have entered no state, ended ones included.
    pub others_cpu_ns: u64,
    /// The time that our own work has taken since the program ended, or reached `MPI_Finalize`.
    pub closing_ns: u64,
}

impl Crew {
    pub(crate) fn subtract(&mut self, earlier: &Self) {
        self.phases.retain(|path, phase| {
            earlier.phases.get(path).inspect(|before| phase.combine(before, u64::saturating_sub));
            phase.wall_ns > 0
        });
        self.pause.combine(&earlier.pause, u64::saturating_sub);
        self.others_cpu_ns = self.others_cpu_ns.saturating_sub(earlier.others_cpu_ns);
        self.closing_ns = self.closing_ns.saturating_sub(earlier.closing_ns);
        for own in &mut self.others {
            if let Some(before) = earlier.others.iter().find(|before| before.id == own.id) {
                own.cpu_ns = own.cpu_ns.saturating_sub(before.cpu_ns);
                own.core_wait_ns = own.core_wait_ns.saturating_sub(before.core_wait_ns);
            }
        }
    }
}

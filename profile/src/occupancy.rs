//! How long something took on a rank whose threads shared it.

use crate::Thread;

/// The time that some threads of one rank spent on one thing.
#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    sum_ns: u64,
    busiest_ns: u64,
    /// When each of the threads began (1) and ended (-1).
    lives: Vec<(u64, i64)>,
}

impl Occupancy {
    /// Adds all the time that `thread` spent on it.
    pub fn add(&mut self, thread: &Thread, ns: u64) {
        self.sum_ns = self.sum_ns.saturating_add(ns);
        self.busiest_ns = self.busiest_ns.max(ns / thread.count());
        // Threads that were folded into one entry are taken to have overlapped as the listed ones did.
        if thread.count() == 1 {
            let ended_ns = thread.started_ns.saturating_add(thread.span_ns);
            self.lives.extend([(thread.started_ns, 1), (ended_ns, -1)]);
        }
    }

    /// The most of the threads that lived at once, and at least 1.
    #[must_use]
    pub fn threads(&self) -> u64 {
        let mut changes = self.lives.clone();
        changes.sort_unstable();
        let alive = changes.into_iter().scan(0, |alive, (_, change)| {
            *alive += change;
            Some(*alive)
        });
        alive.max().unwrap_or(1).max(1) as u64
    }

    /// The time of the busiest thread. Threads that follow each other would make that too short, so it is
    /// at least their summed time over the most of them that lived at once.
    #[must_use]
    pub fn wall_ns(&self) -> u64 {
        self.busiest_ns.max(self.sum_ns / self.threads())
    }
}

//! How long something took on a rank whose threads shared it.

use crate::{Arrange, Thread};

/// A thread's life, and the time that it spent on the thing.
#[derive(Clone, Copy, Debug)]
struct Lifetime {
    started_ns: u64,
    span_ns: u64,
    ns: u64,
}

/// The time that some threads of one rank spent on one thing.
#[derive(Clone, Debug, Default)]
pub struct Occupancy {
    sum_ns: u64,
    busiest_ns: u64,
    /// Threads that were folded into one entry have none, and are taken to have overlapped as these did.
    lifetimes: Vec<Lifetime>,
}

impl Occupancy {
    /// Adds all the time that `thread` spent on it.
    pub fn add(&mut self, thread: &Thread, ns: u64) {
        // Its work lies within that of the thread that waited for it.
        if thread.number == Thread::POOL {
            return;
        }
        self.sum_ns = self.sum_ns.saturating_add(ns);
        self.busiest_ns = self.busiest_ns.max(ns / thread.count());
        if thread.count() == 1 && ns > 0 {
            self.lifetimes.push(Lifetime {
                started_ns: thread.started_ns,
                span_ns: thread.span_ns.max(ns),
                ns,
            });
        }
    }

    /// When each life begins (true) and ends (false), in order.
    fn changes(&self) -> Vec<(u64, bool, &Lifetime)> {
        let ends = |lifetime| {
            let &Lifetime { started_ns, span_ns, .. } = lifetime;
            [
                (started_ns.min(u64::MAX - 1), true, lifetime),
                (started_ns.saturating_add(span_ns), false, lifetime),
            ]
        };
        let mut changes: Vec<_> = self.lifetimes.iter().flat_map(ends).collect();
        changes.arrange_by_key(|&(at, begins, _)| (at, begins));
        changes
    }

    /// The most of the threads that lived at once, and at least 1.
    #[must_use]
    pub fn threads(&self) -> u64 {
        let alive = self.changes().into_iter().scan(0, |alive, (_, begins, _)| {
            *alive = if begins { *alive + 1 } else { *alive - 1 };
            Some(*alive)
        });
        alive.max().unwrap_or(1)
    }

    /// The time of the mean thread among those that lived at once.
    #[must_use]
    pub fn mean_ns(&self) -> u64 {
        self.sum_ns / self.threads()
    }

    /// The wall time. Each thread is taken to spread its time evenly over its life, and at each moment the busiest
    /// counts. For a pool that gives its busiest thread, and for threads that are started in each step the sum of
    /// each step's busiest.
    #[must_use]
    pub fn wall_ns(&self) -> u64 {
        if self.lifetimes.len() < 2 {
            return self.sum_ns;
        }
        // The shares of the live threads, ascending. Positive floats are ordered as their bits are.
        let (mut shares, mut before, mut listed_ns) = (Vec::<u64>::new(), 0, 0.0);
        for (at, begins, lifetime) in self.changes() {
            let largest = shares.last().map_or(0.0, |&bits| f64::from_bits(bits));
            listed_ns += largest * (at - std::mem::replace(&mut before, at)) as f64;
            let share = (lifetime.ns as f64 / lifetime.span_ns as f64).to_bits();
            match shares.binary_search(&share) {
                Ok(place) | Err(place) if begins => shares.insert(place, share),
                Ok(place) => _ = shares.remove(place),
                Err(_) => {}
            }
        }
        let listed_sum_ns: f64 = self.lifetimes.iter().map(|lifetime| lifetime.ns as f64).sum();
        self.busiest_ns.max((listed_ns * self.sum_ns as f64 / listed_sum_ns).round() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each thread has its start, its span and its time.
    fn of(threads: &[[u64; 3]]) -> (u64, u64) {
        let mut occupancy = Occupancy::default();
        for &[started_ns, span_ns, ns] in threads {
            occupancy.add(&Thread { started_ns, span_ns, ..Thread::default() }, ns);
        }
        (occupancy.wall_ns(), occupancy.threads())
    }

    #[test]
    fn a_pool_has_its_busiest_thread_and_new_threads_the_busiest_of_each_step() {
        assert_eq!(of(&[[0, 100, 30], [0, 100, 70]]), (70, 2));
        assert_eq!(of(&[[0, 40, 40], [0, 10, 10], [50, 10, 10], [50, 40, 40]]), (80, 2));
        assert_eq!(of(&[[0, 100, 0], [0, 40, 40], [50, 40, 40]]), (80, 1));
    }
}

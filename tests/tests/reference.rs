//! Seeded random programs, run through the public API and through a plain reference. The filter is
//! the process's, so this test has a process to itself.

use std::collections::BTreeMap;
use std::thread;

use fastrand::Rng;
use timed_state::{Snapshot, State, snapshot, timed};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "block", "sampled"];

type Path = Vec<&'static str>;
type Calls = BTreeMap<String, u64>;

/// One thread of a program.
struct Walker {
    rng: Rng,
    on: [bool; NAMES.len()],
    /// The path of each open call.
    open: Vec<Path>,
    calls: Calls,
    /// While the thread runs beside others, it may not change the filter or expect exact counts.
    alone: bool,
}

fn calls_in(snapshot: &Snapshot) -> Calls {
    let paths = snapshot.paths().filter(|(_, totals)| totals.calls() > 0);
    let name = |path: Vec<&timed_state::StateInfo>| {
        path.iter().map(|state| &*state.name).collect::<Vec<_>>().join(" > ")
    };
    paths.map(|(path, totals)| (name(path), totals.calls())).collect()
}

impl Walker {
    fn call(&mut self, which: usize, inside: impl FnOnce(&mut Self)) {
        let (name, depth) = (NAMES[which], self.open.len());
        if self.on[which] {
            // A state that is open already goes to the path where it is open.
            let again = self.open.iter().find(|path| path.last() == Some(&name)).cloned();
            let below = || [self.open.last().map_or(&[][..], |path| path), &[name]].concat();
            let path = again.unwrap_or_else(below);
            *self.calls.entry(path.join(" > ")).or_default() += 1;
            self.open.push(path);
        }
        match name {
            "block" => timed!("block", inside(self)),
            "sampled" => timed!("sampled", sample = 4, inside(self)),
            _ => {
                let _guard = State::new("random", name).enter();
                inside(self);
            }
        }
        self.open.truncate(depth);
    }

    fn walk(&mut self, depth: u32, start: &Snapshot) {
        for _ in 0..self.rng.u32(..=depth.min(4)) {
            let which = self.rng.usize(..NAMES.len());
            match self.rng.u8(..40) {
                0..3 if self.alone => self.refilter(),
                3 if self.alone => self.spawn(start),
                4 => self.check(start),
                // Enough to fill a log.
                5 => (0..self.rng.u32(..600)).for_each(|_| self.call(which, |_| ())),
                _ => self.call(which, |this| this.walk(depth - 1, start)),
            }
        }
    }

    fn refilter(&mut self) {
        self.on = self.on.map(|_| self.rng.u8(..4) > 0);
        let rules = NAMES.iter().zip(self.on).filter(|(_, on)| *on).map(|(name, _)| *name);
        timed_state::set_filter(&format!("-*,{}", Vec::from_iter(rules).join(","))).unwrap();
    }

    fn spawn(&mut self, start: &Snapshot) {
        let helpers: Vec<Calls> = thread::scope(|scope| {
            let threads = [(); 3].map(|()| {
                let mut helper = Walker::new(self.rng.fork(), self.on, false);
                scope.spawn(move || {
                    helper.walk(5, start);
                    helper.calls
                })
            });
            threads.map(|thread| thread.join().unwrap()).into()
        });
        for (path, calls) in helpers.into_iter().flatten() {
            *self.calls.entry(path).or_default() += calls;
        }
    }

    fn check(&self, start: &Snapshot) {
        let found = calls_in(&(snapshot() - start));
        if self.alone {
            assert_eq!(found, self.calls);
        } else {
            assert!(self.calls.iter().all(|(path, calls)| found.get(path) >= Some(calls)));
        }
    }

    fn new(rng: Rng, on: [bool; NAMES.len()], alone: bool) -> Self {
        Self { rng, on, open: Vec::new(), calls: Calls::new(), alone }
    }
}

#[test]
fn paths_and_counts_are_those_of_the_reference() {
    let mut total = 0;
    for seed in 0..20 {
        println!("seed {seed}");
        let (mut walker, start) =
            (Walker::new(Rng::with_seed(seed), [true; NAMES.len()], true), snapshot());
        walker.refilter();
        (0..3).for_each(|_| walker.walk(6, &start));
        walker.check(&start);
        total += walker.calls.values().sum::<u64>();
    }
    assert!(total > 20_000, "{total}");
}

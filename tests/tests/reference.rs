//! Seeded random programs, run through the public API and through a plain reference. The filter is
//! the process's, so this test has a process to itself.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hint::black_box;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread;

use fastrand::Rng;
use timed_state::{CallPath, Snapshot, State, TimedAlloc, snapshot, timed};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "block", "sampled"];
/// The first names are of states that are named at run time, and so can time a future.
const DYNAMIC: usize = 4;

/// The programs allocate these, and the reference does not.
#[repr(align(512))]
struct Block(#[expect(dead_code, reason = "it gives the type a size")] u8);

/// Counts only the allocations of a `Block`.
struct OnlyBlocks;

impl OnlyBlocks {
    fn allocator(layout: Layout) -> &'static dyn GlobalAlloc {
        static TIMED: TimedAlloc = TimedAlloc::system();
        if layout == Layout::new::<Block>() { &TIMED } else { &System }
    }
}

// SAFETY: a block goes back to the allocator that it came from.
unsafe impl GlobalAlloc for OnlyBlocks {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { Self::allocator(layout).alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { Self::allocator(layout).dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: OnlyBlocks = OnlyBlocks;

type Path = Vec<&'static str>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    calls: u64,
    allocs: u64,
}

type Profile = BTreeMap<String, Counts>;

/// A future that has begun.
struct Task {
    future: Pin<Box<dyn Future<Output = ()> + Send>>,
    /// Its state, unless that was off at its first poll.
    name: Option<&'static str>,
}

/// What a poll is to do, and for whom.
struct Turn {
    walker: Walker,
    depth: u32,
    is_last: bool,
}

thread_local!(static TURN: RefCell<Option<Turn>> = const { RefCell::new(None) });

/// One thread of a program.
#[derive(Default)]
struct Walker {
    rng: Rng,
    on: [bool; NAMES.len()],
    /// The paths that recursion can return to, and last the path that the thread is in.
    open: Vec<Path>,
    expected: Profile,
    /// While the thread runs beside others, it may not change the filter or expect exact counts.
    alone: bool,
    start: Option<Arc<Snapshot>>,
    tasks: Vec<Task>,
    /// Paths to adopt.
    saved: Vec<(CallPath, Path)>,
}

fn profile_of(snapshot: &Snapshot) -> Profile {
    let paths = snapshot.paths().map(|(path, totals)| {
        let names: Vec<_> = path.iter().map(|state| &*state.name).collect();
        (names.join(" > "), Counts { calls: totals.calls(), allocs: totals.allocs() })
    });
    paths.filter(|(_, counts)| *counts != Counts::default()).collect()
}

impl Walker {
    fn path(&self) -> Path {
        self.open.last().cloned().unwrap_or_default()
    }

    fn counts(&mut self) -> &mut Counts {
        self.expected.entry(self.path().join(" > ")).or_default()
    }

    /// A state that is open already goes to the path where it is open.
    fn open(&mut self, name: &'static str) {
        let again = self.open.iter().find(|path| path.last() == Some(&name)).cloned();
        self.open.push(again.unwrap_or_else(|| [self.path(), vec![name]].concat()));
    }

    fn call(&mut self, which: usize, inside: impl FnOnce(&mut Self)) {
        let (name, depth) = (NAMES[which], self.open.len());
        if self.on[which] {
            self.open(name);
            self.counts().calls += 1;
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

    fn allocate(&mut self) {
        drop(black_box(Box::new(Block(0))));
        if !self.open.is_empty() {
            self.counts().allocs += 1;
        }
    }

    /// Polls an old future or a new one. Only its first poll is a call, and each is below its maker.
    fn poll(&mut self, which: usize, depth: u32) {
        let (open, old) = (self.open.len(), self.tasks.pop_if(|_| self.rng.bool()));
        let is_first = old.is_none();
        let mut task = old.unwrap_or_else(|| {
            let turns = std::future::poll_fn(|_| {
                let mut turn = TURN.take().unwrap();
                turn.walker.walk(turn.depth);
                let poll = if turn.is_last { Poll::Ready(()) } else { Poll::Pending };
                TURN.set(Some(turn));
                poll
            });
            let future = Box::pin(State::new("random", NAMES[which]).time(turns));
            Task { future, name: self.on[which].then_some(NAMES[which]) }
        });
        task.name.inspect(|name| self.open(name));
        if is_first && task.name.is_some() {
            self.counts().calls += 1;
        }
        let is_last = self.rng.u8(..3) == 0;
        TURN.set(Some(Turn { walker: std::mem::take(self), depth, is_last }));
        let poll = task.future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        *self = TURN.take().unwrap().walker;
        self.tasks.extend(poll.is_pending().then_some(task));
        self.open.truncate(open);
    }

    /// Adopting another path hides the states that were open, and opens those of that path.
    fn adopt(&mut self, depth: u32) {
        let Some((saved, path)) = self.rng.choice(&self.saved).cloned() else { return };
        let before = self.open.clone();
        if path != self.path() {
            self.open = (1..=path.len()).map(|length| path[..length].to_vec()).collect();
        }
        saved.run(|| self.walk(depth));
        self.open = before;
    }

    fn walk(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(..=depth.min(4)) {
            let which = self.rng.usize(..NAMES.len());
            match self.rng.u8(..60) {
                0..3 if self.alone => self.refilter(),
                3 if self.alone => self.spawn(),
                4 => self.check(),
                // Enough to fill a log.
                5 => (0..self.rng.u32(..600)).for_each(|_| self.call(which, |_| ())),
                6..12 => self.allocate(),
                12..19 => self.poll(which % DYNAMIC, depth - 1),
                19..22 => self.saved.push((CallPath::current(), self.path())),
                22..27 => self.adopt(depth - 1),
                _ => self.call(which, |this| this.walk(depth - 1)),
            }
        }
    }

    fn refilter(&mut self) {
        self.on = self.on.map(|_| self.rng.u8(..4) > 0);
        let rules = NAMES.iter().zip(self.on).filter(|(_, on)| *on).map(|(name, _)| *name);
        timed_state::set_filter(&format!("-*,{}", Vec::from_iter(rules).join(","))).unwrap();
    }

    /// The helpers take over some of the futures, and may adopt any saved path.
    fn spawn(&mut self) {
        let helpers: [Walker; 3] = thread::scope(|scope| {
            let threads = [(); 3].map(|()| {
                let mut helper = Walker {
                    rng: self.rng.fork(),
                    on: self.on,
                    start: self.start.clone(),
                    tasks: Vec::from_iter(self.tasks.pop()),
                    saved: self.saved.clone(),
                    ..Walker::default()
                };
                scope.spawn(move || {
                    helper.walk(5);
                    helper
                })
            });
            threads.map(|thread| thread.join().unwrap())
        });
        for helper in helpers {
            self.tasks.extend(helper.tasks);
            for (path, counts) in helper.expected {
                let sum = self.expected.entry(path).or_default();
                (sum.calls, sum.allocs) = (sum.calls + counts.calls, sum.allocs + counts.allocs);
            }
        }
    }

    fn check(&self) {
        let found = profile_of(&(snapshot() - &**self.start.as_ref().unwrap()));
        if self.alone {
            return assert_eq!(found, self.expected);
        }
        for (path, own) in &self.expected {
            assert!(found[path].calls >= own.calls && found[path].allocs >= own.allocs);
        }
    }
}

#[test]
fn paths_calls_and_allocations_are_those_of_the_reference() {
    let mut all = Counts::default();
    for seed in 0..std::env::var("SEEDS").map_or(100, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let (rng, start) = (Rng::with_seed(seed), Some(Arc::new(snapshot())));
        let mut walker = Walker { rng, alone: true, start, ..Walker::default() };
        walker.refilter();
        (0..3).for_each(|_| walker.walk(6));
        walker.check();
        all.calls += walker.expected.values().map(|counts| counts.calls).sum::<u64>();
        all.allocs += walker.expected.values().map(|counts| counts.allocs).sum::<u64>();
    }
    assert!(all.calls > 20_000 && all.allocs > 400, "{all:?}");
}

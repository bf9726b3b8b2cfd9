use timed_state::backend::{Event, EventKind};
use timed_state::{Backend, Snapshot, StateInfo};

use crate::{leaf, outer};

crate::scenarios![busy, subscribes];

fn busy() {
    let work = || outer(|| (0..100_000).for_each(|_| leaf()));
    std::thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
}

#[derive(Default)]
struct Checker {
    names: Vec<String>,
    threads: std::collections::HashMap<u32, (Vec<u32>, std::time::Duration)>,
    batches: u32,
    leaves: u32,
}

impl Backend for Checker {
    fn describe(&mut self, state: &StateInfo) {
        self.names.push(state.name.clone());
    }

    fn wants_events(&self) -> bool {
        true
    }

    fn events(&mut self, thread: u32, events: &[Event]) {
        // Were this traced, the events would never end.
        crate::nap(0);
        self.batches += 1;
        let (open, time) = self.threads.entry(thread).or_default();
        for event in events {
            assert!(std::mem::replace(time, event.time) <= event.time);
            match event.kind {
                EventKind::Enter { state, .. } => open.push(state),
                EventKind::Exit { state, .. } => {
                    assert_eq!(open.pop(), Some(state));
                    self.leaves += u32::from(self.names[state as usize] == "leaf");
                }
                _ => unreachable!("there is no MPI here"),
            }
        }
    }

    fn finish(&mut self, _: &Snapshot) {
        let closed = self.threads.values().filter(|(open, _)| open.is_empty()).count();
        println!("{} calls, {closed} threads, in batches: {}", self.leaves, self.batches > 10);
    }
}

fn subscribes() {
    timed_state::builder().no_report().backend(Checker::default()).init();
    busy();
}

//! The gather at `MPI_Finalize`, simulated in one process with the real schedule and encoding.

use std::time::{Duration, Instant};

use timed_state_profile::{Summary, merge_partners};

use crate::saving::synthetic;
use crate::show;

/// The most that any rank had to bear.
#[derive(Default)]
struct Worst {
    message_bytes: usize,
    /// Its summary, a child's message and that child's summary, each by its encoded size.
    held_bytes: usize,
    children: usize,
}

/// Returns the message that `rank` sends up, and when it is ready if ranks work side by side.
fn gather(rank: u32, size: u32, worst: &mut Worst) -> (Vec<u8>, Duration) {
    let (mut summary, mut ready) = (Summary::of(&synthetic(rank, size)), Duration::ZERO);
    let children = merge_partners(rank, size).children;
    worst.children = worst.children.max(children.len());
    let mut longest = 0;
    for child in children {
        let (message, sent) = gather(child, size, worst);
        let began = Instant::now();
        summary.merge(&Summary::decode(&message).expect("a summary"));
        ready = ready.max(sent) + began.elapsed();
        longest = longest.max(message.len());
    }
    let began = Instant::now();
    let message = summary.encode();
    worst.message_bytes = worst.message_bytes.max(longest);
    worst.held_bytes = worst.held_bytes.max(message.len() + 2 * longest);
    (message, ready + began.elapsed())
}

pub fn run() {
    let [small, large] = [("100", 100), ("10,000", 10_000)].map(|(label, size)| {
        let mut worst = Worst::default();
        let (whole, ready) = gather(0, size, &mut worst);
        let summary = Summary::decode(&whole).expect("a summary");
        assert!(summary.is_complete() && summary.ranks.len() == u64::from(size));
        assert!(summary.by_state().iter().all(|state| state.stats.calls == 64 * u64::from(size)));
        let show = |what, value, unit| show(&format!("{label} ranks: {what}"), value, unit, None);
        show("largest message", worst.message_bytes as f64 / 1e3, "kB");
        show("summary of the whole job", whole.len() as f64 / 1e3, "kB");
        show("most held by one rank, as encoded", worst.held_bytes as f64 / 1e3, "kB");
        show("most messages into one rank", worst.children as f64, "");
        show("longest chain of merges, without the network", ready.as_secs_f64() * 1e3, "ms");
        [worst.message_bytes, whole.len(), worst.held_bytes].map(|bytes| bytes as f64)
    });
    // Counts take more bytes as they grow; a list of ranks would grow a hundredfold.
    for (at, what) in ["largest message", "summary", "most held"].into_iter().enumerate() {
        show(&format!("{what}, 10,000 ranks over 100"), large[at] / small[at], "×", Some(3.0));
    }
}

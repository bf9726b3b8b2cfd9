//! The mix under other profilers, each set up to record. A round's time leaves out what they do between
//! rounds or on threads of their own; `rounds::processor_time` includes it.

use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};

use crate::programs;
use crate::rounds::{CALLS, round_of_steps};

/// It returns the nanoseconds for each call.
type Round = fn() -> f64;

/// Each peer's name, and one round under it.
pub const ALL: [(&str, Round); 3] =
    [("fastrace", fastrace), ("hotpath", hotpath), ("puffin", puffin)];

struct Discard;

impl Reporter for Discard {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        assert!(spans.len().is_multiple_of(CALLS / 40 * 40 + 1), "fastrace recorded every call");
    }
}

pub fn start() {
    let hotpath = hotpath::HotpathGuardBuilder::new("peers").build();
    // It would print its report when dropped.
    std::mem::forget(hotpath);
    fastrace::set_reporter(Discard, Config::default());
    puffin::set_scopes_on(true);
}

fn hotpath() -> f64 {
    round_of_steps(programs::with_hotpath::STEPS[0], 40)
}

fn fastrace() -> f64 {
    let ns = {
        let root = fastrace::Span::root("round", SpanContext::random());
        let _parent = root.set_local_parent();
        round_of_steps(programs::with_fastrace::STEPS[0], 40)
    };
    fastrace::flush();
    ns
}

fn puffin() -> f64 {
    let ns = {
        // Without a scope around them, each step would be handed to the global profiler.
        puffin::profile_scope!("round");
        round_of_steps(programs::with_puffin::STEPS[0], 40)
    };
    puffin::GlobalProfiler::lock().new_frame();
    ns
}

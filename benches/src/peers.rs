//! The same function under other profilers, each set up to record. A round's time leaves out what they
//! do between rounds or on threads of their own; `rounds::processor_time` includes it.

use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};

use crate::rounds::{CALLS, round, work};

struct Discard;

impl Reporter for Discard {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        assert!(spans.len().is_multiple_of(CALLS + 1), "fastrace recorded every call");
    }
}

pub fn start() {
    let hotpath = hotpath::HotpathGuardBuilder::new("peers").build();
    // It would print its report when dropped.
    std::mem::forget(hotpath);
    fastrace::set_reporter(Discard, Config::default());
    puffin::set_scopes_on(true);
    let histogram =
        || tracing_timing::Histogram::new_with_max(1_000_000_000, 2).expect("valid bounds");
    let subscriber = tracing_timing::Builder::default().span_close_events().build(histogram);
    tracing::subscriber::set_global_default(subscriber).expect("the first subscriber");
}

pub fn hotpath() -> f64 {
    #[hotpath::measure]
    #[inline(never)]
    fn measured(x: u64) -> u64 {
        work(x)
    }
    round(&[measured])
}

pub fn fastrace() -> f64 {
    #[fastrace::trace]
    #[inline(never)]
    fn measured(x: u64) -> u64 {
        work(x)
    }
    let ns = {
        let root = fastrace::Span::root("round", SpanContext::random());
        let _parent = root.set_local_parent();
        round(&[measured])
    };
    fastrace::flush();
    ns
}

pub fn puffin() -> f64 {
    #[inline(never)]
    fn measured(x: u64) -> u64 {
        puffin::profile_function!();
        work(x)
    }
    let ns = {
        // Without a scope around them, each call would be handed to the global profiler.
        puffin::profile_scope!("round");
        round(&[measured])
    };
    puffin::GlobalProfiler::lock().new_frame();
    ns
}

pub fn tracing_timing() -> f64 {
    #[tracing::instrument(skip_all)]
    #[inline(never)]
    fn measured(x: u64) -> u64 {
        work(x)
    }
    round(&[measured])
}

//! Each test has a subscriber and span names of its own. Sleeps give each figure a lower bound.

use std::pin::pin;
use std::sync::Barrier;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use timed_state::{Totals, snapshot, timed, timed_state};
use tracing::dispatcher::{self, Dispatch};
use tracing::{info_span, instrument};
use tracing_subscriber::prelude::*;

const NAP: Duration = Duration::from_millis(20);

fn bridged<R>(work: impl FnOnce() -> R) -> R {
    timed_state::builder().no_report().init();
    tracing::subscriber::with_default(
        tracing_subscriber::registry().with(timed_state_tracing::layer()),
        work,
    )
}

fn on_other_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let dispatch = dispatcher::get_default(Dispatch::clone);
    thread::scope(|scope| scope.spawn(|| dispatcher::with_default(&dispatch, work)).join().unwrap())
}

fn totals(name: &str) -> Totals {
    snapshot().find(name).unwrap_or_else(|| panic!("no state {name} in {}", snapshot()))
}

fn calls_on(names: &[&str]) -> u64 {
    let profile = snapshot();
    let on_path = profile
        .paths()
        .filter(|(path, _)| path.iter().map(|state| &*state.name).eq(names.iter().copied()));
    on_path.map(|(_, totals)| totals.calls()).sum()
}

/// Sleeps, and returns for how long.
fn nap() -> Duration {
    let began = Instant::now();
    thread::sleep(NAP);
    began.elapsed()
}

/// The state's total has `naps`, and none of the `gaps` in the `whole` time.
#[track_caller]
fn assert_total(name: &str, naps: u32, whole: Duration, gaps: Duration) {
    let total = totals(name).total();
    assert!(
        total >= (NAP * naps).mul_f64(0.98) && total <= (whole - gaps).mul_f64(1.02),
        "{name}: {total:?} of {whole:?}"
    );
}

#[test]
fn spans_and_states_share_a_tree() {
    #[instrument]
    fn assemble(cell: u32) {
        timed!("quadrature", ());
    }
    bridged(|| timed!("matrix", (0..1000).for_each(assemble)));
    assert_eq!(
        [calls_on(&["matrix", "assemble"]), calls_on(&["matrix", "assemble", "quadrature"])],
        [1000; 2]
    );
    let state = timed_state::states().into_iter().find(|state| state.name == "assemble").unwrap();
    assert!(
        state.group == "spans" && state.file.ends_with("spans.rs") && state.line > 0,
        "{state:?}"
    );
}

#[test]
fn an_instrumented_future_is_one_call_wherever_it_is_polled() {
    #[instrument]
    async fn fetch() {
        let mut polls = 0;
        std::future::poll_fn(|_| {
            (_, polls) = (nap(), polls + 1);
            if polls < 3 { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }
    let (began, mut gaps) = (Instant::now(), Duration::ZERO);
    bridged(|| {
        for _ in 0..2 {
            let mut future = pin!(fetch());
            let mut poll =
                || future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready();
            assert!(!poll() && !on_other_thread(&mut poll));
            gaps += nap();
            assert!(poll());
        }
    });
    assert_eq!(totals("fetch").calls(), 2);
    assert_total("fetch", 6, began.elapsed(), gaps);
    assert!(totals("fetch").quantile(0.5) >= (NAP * 3).mul_f64(0.98));
}

#[test]
fn a_span_that_is_entered_again_or_on_another_thread_is_one_call() {
    let (began, mut gaps) = (Instant::now(), Duration::ZERO);
    bridged(|| {
        for _ in 0..2 {
            let span = info_span!("again");
            span.in_scope(|| span.in_scope(nap));
            gaps += nap();
            on_other_thread(|| span.in_scope(nap));
        }
        let moved: Vec<_> = (0..3000).map(|at| (at, info_span!("moved"))).collect();
        on_other_thread(|| moved.into_iter().for_each(|(_, span)| span.in_scope(|| ())));
        drop(info_span!("never"));
    });
    assert_eq!(["again", "moved", "never"].map(|name| totals(name).calls()), [2, 3000, 0]);
    assert_total("again", 4, began.elapsed(), gaps);
}

#[test]
fn a_span_that_is_entered_again_is_one_call_although_earlier_ones_of_its_line_were_not() {
    let began = Instant::now();
    bridged(|| {
        for entries in [1, 1, 3, 2, 1] {
            let span = tracing::info_span!("changing");
            (0..entries).for_each(|_| _ = span.in_scope(nap));
        }
    });
    assert_eq!(totals("changing").calls(), 5);
    assert_total("changing", 8, began.elapsed(), Duration::ZERO);
}

#[test]
fn plain_spans_that_wait_for_their_entry_are_counted_exactly() {
    bridged(|| {
        for batch in [1, 5000, 3] {
            let spans: Vec<_> = (0..batch).map(|_| info_span!("queued")).collect();
            on_other_thread(|| spans.iter().step_by(2).for_each(|span| span.in_scope(|| ())));
        }
    });
    assert_eq!(totals("queued").calls(), 1 + 2500 + 2);
}

#[test]
fn threads_that_are_in_one_span_at_once_work_for_its_one_call() {
    bridged(|| {
        let span = info_span!("shared");
        let _entered = span.enter();
        let (both, dispatch) = (Barrier::new(2), dispatcher::get_default(Dispatch::clone));
        let work = || {
            dispatcher::with_default(&dispatch, || {
                span.in_scope(|| timed!("part", _ = both.wait()))
            })
        };
        thread::scope(|scope| _ = [scope.spawn(work), scope.spawn(work)]);
    });
    assert_eq!([totals("shared").calls(), calls_on(&["shared", "part"])], [1, 2]);
}

#[test]
fn spans_that_end_out_of_order_have_their_true_lengths() {
    let (began, mut alone) = (Instant::now(), [Duration::ZERO; 2]);
    bridged(|| {
        // The first spans of a place are recorded in another way than the later ones.
        for _ in 0..3 {
            let first = info_span!("first").entered();
            alone[0] += nap();
            let second = info_span!("second").entered();
            nap();
            drop(first);
            alone[1] += nap();
            drop(second);
        }
    });
    assert_eq!([totals("first").calls(), totals("second").calls()], [3, 3]);
    assert_total("first", 6, began.elapsed(), alone[1]);
    assert_total("second", 6, began.elapsed(), alone[0]);
}

#[test]
fn a_function_that_is_timed_anyway_is_not_timed_twice() {
    #[instrument]
    #[timed_state(group = "own")]
    fn doubly() {}
    bridged(|| (0..5).for_each(|_| doubly()));
    let states = timed_state::states();
    assert_eq!(
        (states.iter().filter(|state| state.name == "doubly").count(), totals("doubly").calls()),
        (1, 5)
    );
}

#[test]
fn the_crate_profiling_gives_each_function_its_name() {
    #[profiling::function]
    fn render() {
        profiling::scope!("shadows");
    }
    #[profiling::function]
    fn present() {}
    bridged(|| (0..3).for_each(|_| _ = (render(), present())));
    assert_eq!(
        [calls_on(&["render", "shadows"]), calls_on(&["present"])],
        [3, 3],
        "{}",
        snapshot()
    );
}

//! Futures keep their types and their size, and leave no state open while they are suspended.

use std::fmt::Display;
use std::future::Future;
use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Waker};

use timed_state::{timed, timed_state};

use super::support::{Noisy, block_on, calls, events_of, paths, pause, require_send, take_events};

const LARGE: usize = 4096;

macro_rules! sized {
    ($module:ident $(, $attribute:meta)?) => {
        $(#[$attribute])?
        mod $module {
            use super::*;
            pub async fn local() { let a = [0_u8; LARGE]; pause().await; black_box(&a); }
            pub async fn argument(a: [u8; LARGE]) { pause().await; black_box(&a); }
            pub async fn after_unused(_: u8, a: [u8; LARGE]) { pause().await; black_box(&a); }
            pub async fn two() { local().await }
            pub async fn three() { two().await }
            pub async fn four() { three().await }
        }
    };
}

sized!(plain);
sized!(with_timing, timed_state);

pub fn size_grows_by_a_constant_for_each_level() {
    macro_rules! growth {
        ($($call:tt)*) => {
            size_of_val(&with_timing::$($call)*).saturating_sub(size_of_val(&plain::$($call)*))
        };
    }
    let each = [growth!(local()), growth!(argument([0; LARGE])), growth!(four()) / 4];
    assert!(each.iter().all(|&bytes| bytes <= 96), "{each:?}");
    // An argument that has to be bound anew is held once more.
    assert!(growth!(after_unused(0, [0; LARGE])) <= LARGE + 96);
}

#[timed_state]
async fn never() -> ! {
    pause().await;
    resume_unwind(Box::new(()))
}

#[timed_state]
async fn opaque(n: u8) -> impl Iterator<Item = impl Display> {
    pause().await;
    0..n
}

#[timed_state]
async fn borrows<'a, T>(slots: &'a mut [T], _: &str) -> &'a mut T {
    pause().await;
    &mut slots[0]
}

#[timed_state]
async fn coerces(array: &[u8; 2]) -> &[u8] {
    array
}

#[timed_state]
async fn recursive(n: u8) -> u8 {
    if n == 0 { 0 } else { 1 + Box::pin(recursive(n - 1)).await }
}

#[timed_state]
fn boxed(n: u8) -> Pin<Box<dyn Future<Output = Result<u8, String>>>> {
    Box::pin(async move { Ok(n.checked_add(1).ok_or("too large")?) })
}

pub fn return_types() {
    assert!(catch_unwind(|| block_on(never())).is_err());
    assert_eq!(block_on(opaque(3)).last().unwrap().to_string(), "2");
    assert_eq!(*block_on(borrows(&mut [7], &String::from("short"))), 7);
    assert_eq!(block_on(coerces(&[1, 2])), [1, 2]);
    assert_eq!(block_on(boxed(1)), Ok(2));
    assert_eq!(block_on(recursive(3)), 3);
    assert_eq!(calls(module_path!(), "recursive"), Some(4));
}

/// `Cell` is `Send` and not `Sync`, so a reference kept to the argument would spoil the future.
#[timed_state]
async fn migrates(cell: std::cell::Cell<u8>) -> u8 {
    timed!("migrating block", pause().await);
    cell.get()
}

pub fn moves_between_threads() {
    let mut future = Box::pin(require_send(migrates(5.into())));
    assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    timed!("meanwhile", black_box(()));
    assert_eq!(std::thread::spawn(|| block_on(future)).join().unwrap(), 5);
    assert_eq!(calls(module_path!(), "migrates"), Some(1));
    assert_eq!(paths(module_path!(), "migrating block"), ["migrates/migrating block"]);
    assert_eq!(paths(module_path!(), "meanwhile"), ["meanwhile"]);
}

#[async_trait::async_trait]
trait Store {
    async fn load(&self, key: u8) -> Box<dyn Display>;

    #[timed_state]
    async fn provided(&self) -> u8 {
        pause().await;
        1
    }
}

struct Before;
struct After;

#[timed_state]
#[async_trait::async_trait]
impl Store for Before {
    async fn load(&self, key: u8) -> Box<dyn Display> {
        pause().await;
        Box::new(timed!("in before", key))
    }
}

#[async_trait::async_trait]
#[timed_state]
impl Store for After {
    async fn load(&self, key: u8) -> Box<dyn Display> {
        pause().await;
        Box::new(timed!("in after", key))
    }
}

pub fn async_trait_in_either_order() {
    for store in [&Before as &(dyn Store + Sync), &After] {
        assert_eq!(block_on(require_send(store.load(3))).to_string(), "3");
        assert_eq!(block_on(store.provided()), 1);
    }
    assert_eq!(paths(module_path!(), "in before"), ["Before::load/in before"]);
    assert_eq!(paths(module_path!(), "in after"), ["After::load/in after"]);
    assert_eq!(calls(module_path!(), "After::load"), Some(1));
    assert_eq!(calls(module_path!(), "Store::provided"), Some(2));
}

#[timed_state]
fn panics() {
    resume_unwind(Box::new(9_u8));
}

#[timed_state]
async fn panics_later(_held: Noisy) {
    pause().await;
    panics();
}

pub fn panics_and_cancellation_close_the_state() {
    let payload = catch_unwind(|| block_on(panics_later(Noisy("held")))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&9_u8));
    assert_eq!(take_events(), ["held"]);
    assert_eq!(events_of(panics_later(Noisy("held")), 1), ["cancelled", "held"]);
    timed!("afterwards", black_box(()));
    assert_eq!(calls(module_path!(), "panics_later"), Some(2));
    assert_eq!(paths(module_path!(), "panics"), ["panics_later/panics"]);
    assert_eq!(paths(module_path!(), "afterwards"), ["afterwards"]);
}

#[timed_state]
async fn innermost(_held: Noisy) {
    pause().await;
}

#[timed_state]
async fn awaits_another() {
    timed!("awaiting block", innermost(Noisy("inner")).await);
}

pub fn cancelling_drops_each_future_below_its_caller() {
    assert_eq!(events_of(awaits_another(), 1), ["cancelled", "inner"]);
    assert_eq!(paths(module_path!(), "awaiting block"), ["awaits_another/awaiting block"]);
    assert_eq!(paths(module_path!(), "innermost"), ["awaits_another/awaiting block/innermost"]);
}

#[timed_state]
async fn holds_guards() {
    let _outer = timed_state::State::new(module_path!(), "outer guard").enter();
    let _inner = timed_state::State::new(module_path!(), "inner guard").enter();
    for _ in 0..3 {
        pause().await;
        timed!("below guards", ());
    }
}

pub fn a_guard_across_an_await_is_open_only_while_its_future_runs() {
    let mut tasks = [(); 3].map(|()| Box::pin(holds_guards()));
    for polls in [3, 3, 2, 2] {
        for task in &mut tasks[..polls] {
            _ = task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            timed!("between polls", ());
        }
    }
    drop(tasks);
    timed!("between polls", ());
    let all = ["holds_guards/outer guard/inner guard/below guards"];
    assert_eq!(paths(module_path!(), "below guards"), all);
    assert_eq!(paths(module_path!(), "between polls"), ["between polls"]);
    let snapshot = timed_state::snapshot();
    for name in ["outer guard", "inner guard"] {
        let mut states = snapshot.states();
        let (_, totals) =
            states.find(|(it, _)| it.group == module_path!() && it.name == name).unwrap();
        assert_eq!((totals.calls(), totals.histogram().len()), (3, 3));
    }
}

pub fn an_async_closure_keeps_its_own_awaits() {
    async fn twice(work: impl AsyncFn(u8, u8) -> u8, start: u8) -> u8 {
        work(work(start, 1).await, 2).await
    }
    async fn add<A: Into<u8>, B: Into<u8>>(a: A, b: B) -> u8 {
        pause().await;
        a.into() + b.into()
    }
    let sum = async {
        timed!("closure", twice(async |a, b| add::<u8, u8>(a, b).await, add(1, 2).await).await)
    };
    assert_eq!(block_on(sum), 6);
    assert_eq!(calls(module_path!(), "closure"), Some(1));
}

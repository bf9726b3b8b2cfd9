use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use timed_state::{State, snapshot, timed, timed_state};

use crate::{leaf, nap, outer};

crate::scenarios![
    nothing, plain, with_init, recursion, futures, snapshots, churn, refilter, many_names,
    odd_names, handover
];

fn nothing() {}

fn plain() {
    outer(|| {
        (0..1000).for_each(|_| leaf());
        nap(20);
    });
    leaf();
}

fn with_init() {
    timed_state::init();
    timed_state::init();
    timed_state::set_metadata("cells", 1e6);
    plain();
}

#[timed_state]
fn even(n: u32) -> bool {
    if n == 0 {
        nap(20);
    }
    n == 0 || odd(n - 1)
}

#[timed_state]
fn odd(n: u32) -> bool {
    n != 0 && even(n - 1)
}

fn recursion() {
    assert!(even(2000));
}

#[timed_state]
async fn task() {
    leaf();
    let mut first = true;
    std::future::poll_fn(
        |_| if std::mem::take(&mut first) { Poll::Pending } else { Poll::Ready(()) },
    )
    .await;
    nap(10);
}

fn poll(future: &mut Pin<Box<impl Future>>) -> bool {
    future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// One future moves to another thread, one is cancelled, and one is never polled.
fn futures() {
    let (mut moved, mut cancelled, _unpolled) = (Box::pin(task()), Box::pin(task()), task());
    assert!(!poll(&mut moved) && !poll(&mut cancelled));
    drop(cancelled);
    nap(200);
    assert!(thread::spawn(move || poll(&mut moved)).join().unwrap());
}

fn snapshots() {
    let calls = |snapshot: &timed_state::Snapshot, name| snapshot.find(name).unwrap().calls();
    thread::spawn(|| (0..7).for_each(|_| leaf())).join().unwrap();
    let ((entered, wait_entered), (release, wait_release)) =
        (mpsc::channel(), mpsc::channel::<()>());
    let idle = thread::spawn(move || {
        outer(|| {
            (0..3).for_each(|_| leaf());
            entered.send(()).unwrap();
            _ = wait_release.recv();
        });
    });
    wait_entered.recv().unwrap();
    nap(20);
    let first = snapshot();
    assert_eq!((calls(&first, "leaf"), calls(&first, "outer")), (10, 1));
    assert!(first.find("outer").unwrap().total() >= Duration::from_millis(19));
    assert!(first.find("no such state").is_none());

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            (0..300_000).for_each(|_| leaf());
            done.store(true, Ordering::Release);
        });
        let mut seen = 0;
        while !done.load(Ordering::Acquire) {
            let now = calls(&snapshot(), "leaf");
            assert!(now >= seen);
            seen = now;
        }
    });
    drop(release);
    idle.join().unwrap();
    let phase = snapshot() - &first;
    assert_eq!(
        (calls(&phase, "leaf"), calls(&phase, "outer"), calls(&phase, "nap")),
        (300_000, 0, 0)
    );
    assert_eq!(phase.find("leaf").unwrap().histogram().len(), 300_000);
    assert_eq!(calls(&(&first - &snapshot()), "leaf"), 0);
}

/// More threads than are listed one by one, with a snapshot taken while some are still live.
fn churn() {
    let spawn = || thread::spawn(|| outer(leaf)).join().unwrap();
    (0..300).for_each(|_| spawn());
    let (release, wait) = mpsc::channel::<()>();
    let straddling = thread::spawn(move || outer(|| _ = wait.recv()));
    while snapshot().find("outer").unwrap().calls() < 301 {}
    let before = snapshot();
    drop(release);
    straddling.join().unwrap();
    (0..700).for_each(|_| spawn());
    assert_eq!((snapshot() - before).find("outer").unwrap().calls(), 700);
}

fn refilter() {
    outer(|| {
        timed_state::set_filter("-*,+leaf,-M2L*").unwrap();
        leaf();
        nap(0);
        drop(State::new("fmm", "M2L level 3").enter());
    });
    assert!(timed_state::set_filter("leaf,-").is_err());
    outer(leaf);
    timed_state::set_filter("").unwrap();
    timed_state::pause();
    leaf();
    timed_state::resume();
    nap(0);
}

fn many_names() {
    assert_eq!(State::new("scenario", "leaf").info().role, timed_state::Role::Function);
    for number in (0..66_000).chain(0..1) {
        drop(State::new("files", format!("file {number}")).enter());
    }
}

fn odd_names() {
    timed_state::set_metadata("<b>\x1b[31m", "</script>\n");
    for name in [
        "\x1b[2Jline\nbreak \"quoted\" \\",
        "=1+1",
        "</script><img src=x onerror=alert(1)>",
        "semi;colon, comma",
        &"熱".repeat(200),
    ] {
        timed!(State::new("odd", name), outer(leaf));
    }
}

/// Each phase's guard replaces the one before.
fn handover() {
    let mut phase = State::new("phase", "first").enter();
    nap(1);
    drop(std::mem::replace(&mut phase, State::new("phase", "second").enter()));
    nap(20);
    drop(phase);
    outer(|| std::mem::forget(State::new("phase", "forgotten").enter()));
    leaf();
}

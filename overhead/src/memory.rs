//! What recording takes of memory, by the kernel's count of resident pages.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

use timed_state::{State, snapshot};

use crate::calls::timed_call;
use crate::show;

/// The most memory that the process has held so far, in MB.
pub fn peak_mb() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let kib = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
    });
    kib.expect("VmHWM") * 1024.0 / 1e6
}

fn calls() -> u64 {
    snapshot().find("timed_call").expect("a declared state").calls()
}

pub fn many_calls() {
    let before = peak_mb();
    (0..50_000_000).for_each(|x| _ = black_box(timed_call(x)));
    assert_eq!(calls(), 50_000_000);
    show("50 million calls, every one counted: more memory", peak_mb() - before, "MB", Some(5.0));
}

/// Each state's calls range over a factor of a hundred in length, so that its histogram is wide.
pub fn many_states() {
    let before = peak_mb();
    let states: Vec<State> =
        (0..1000).map(|number| State::new("many", format!("state {number}"))).collect();
    let all_entered = Barrier::new(17);
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                for (state, length) in (0..40)
                    .flat_map(|call| states.iter().map(move |state| (state, call * call * 4)))
                {
                    let _call = state.enter();
                    (0..length).for_each(|x| _ = black_box(x));
                }
                all_entered.wait();
                all_entered.wait();
            });
        }
        all_entered.wait();
        assert_eq!(snapshot().get(states[999]).calls(), 16 * 40);
        show(
            "1,000 states on 16 live threads, with a snapshot",
            peak_mb() - before,
            "MB",
            Some(64.0),
        );
        all_entered.wait();
    });
}

pub fn many_threads() {
    let spawn =
        |threads| (0..threads).for_each(|x| _ = thread::spawn(move || timed_call(x)).join());
    spawn(1000);
    assert_eq!(calls(), 1000);
    let before = peak_mb();
    spawn(99_000);
    assert_eq!(calls(), 100_000);
    show("growth from 1,000 to 100,000 short threads", peak_mb() - before, "MB", Some(1.0));
}

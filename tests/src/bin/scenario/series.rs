use std::time::Duration;

use timed_state::{CallPath, count, step, timed};

use crate::{leaf, nap, outer};

crate::scenarios![
    steps,
    steps_for_ever,
    steps_on_threads,
    steps_in_children,
    slows_down,
    warms_up,
    phases,
    shares_work,
    forks_and_joins,
    pauses,
    lengthens,
    outlives_others,
    drags_a_thread
];

/// Step `n` makes `n % 3` calls of `leaf`, and declares `n` cells.
fn one_step(number: u64) {
    timed!("advance", {
        (0..number % 3).for_each(|_| leaf());
        count!("cells", number);
    });
    step();
}

fn steps() {
    let steps = std::env::var("STEPS").map_or(1000, |steps| steps.parse().unwrap());
    timed!("set up", ());
    outer(|| (0..steps).for_each(one_step));
    timed!("write", ());
}

fn steps_for_ever() {
    outer(|| (0..u64::MAX).for_each(one_step));
}

/// Each step has threads of its own, which work for the caller, and any thread may end a step.
fn steps_on_threads() {
    for _ in 0..300 {
        outer(|| {
            let path = CallPath::current();
            std::thread::scope(|scope| {
                scope.spawn(|| path.run(leaf));
                scope.spawn(|| path.run(leaf));
            });
        });
        std::thread::spawn(step).join().unwrap();
    }
}

/// Children are forked while another thread ends steps, and end steps of their own.
fn steps_in_children() {
    leaf();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..20_000).for_each(one_step));
        for _ in 0..20 {
            // SAFETY: the child only calls into the runtime, which is what is tested, and then leaves at once.
            match unsafe { libc::fork() } {
                0 => {
                    (0..1000).for_each(one_step);
                    // SAFETY: `_exit` takes no pointer.
                    unsafe { libc::_exit(0) }
                }
                // SAFETY: the status is not asked for.
                child => {
                    assert_eq!(unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) }, child)
                }
            }
        }
    });
}

fn sleeping_steps(steps: u64, search_ms: impl Fn(u64) -> u64) {
    for number in 0..steps {
        nap(1);
        timed!("search", std::thread::sleep(Duration::from_millis(search_ms(number))));
        step();
    }
}

fn slows_down() {
    sleeping_steps(60, |number| if number < 40 { 1 } else { 40 });
}

fn warms_up() {
    sleeping_steps(40, |number| if number < 10 { 30 } else { 1 });
}

/// No steps: one state after the other.
fn phases() {
    (0..10).for_each(|_| timed!("early phase", nap(20)));
    timed!("late phase", std::thread::sleep(Duration::from_millis(200)));
}

/// The threads share some work, and then wait while the first does more.
fn shares_work() {
    let threads = threads();
    let barrier = &timed_state::sync::Barrier::named("barrier", threads as usize);
    let work = move |index| {
        for _ in 0..4 {
            nap(32 / threads);
            if index == 0 {
                timed!("serial", sleep(100));
            }
            if barrier.wait().is_leader() {
                step();
            }
        }
    };
    on_threads(threads, work);
}

fn threads() -> u64 {
    std::env::var("THREADS").map_or(1, |threads| threads.parse().unwrap())
}

fn sleep(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

fn on_threads(threads: u64, work: impl Fn(u64) + Sync) {
    let work = &work;
    std::thread::scope(|scope| (0..threads).for_each(|index| _ = scope.spawn(move || work(index))));
}

/// Each step has new threads, of which the first has most of the work. With `ADOPT`, they work for a caller.
fn forks_and_joins() {
    leaf();
    let work = |index| nap(if index == 0 { 100 } else { 5 });
    for _ in 0..4 {
        match std::env::var_os("ADOPT") {
            None => on_threads(threads(), work),
            Some(_) => outer(|| {
                let path = CallPath::current();
                on_threads(threads(), |index| path.run(|| work(index)));
            }),
        }
    }
}

/// All steps are alike, but what is recorded of them changes.
fn pauses() {
    timed_state::pause();
    for number in 0..90 {
        match number {
            30 => timed_state::resume(),
            60 => timed_state::set_filter("-nap").unwrap(),
            _ => {}
        }
        outer(|| nap(4));
        step();
    }
}

/// No steps. The calls grow from 5 ms to 25 ms, and so are about as long as a bin.
fn lengthens() {
    (0..100).for_each(|number| nap(5 + number / 5));
}

/// No steps. No thread's calls change, but those with the short ones end first.
fn outlives_others() {
    on_threads(4, |index| (0..20).for_each(|_| nap(if index == 0 { 40 } else { 10 })));
}

/// One thread's work grows, and the others wait for it.
fn drags_a_thread() {
    let barrier = timed_state::sync::Barrier::named("barrier", 3);
    on_threads(3, |index| {
        for number in 0..30 {
            nap(if index == 1 { 2 + 2 * number } else { 2 });
            if barrier.wait().is_leader() {
                step();
            }
        }
    });
}

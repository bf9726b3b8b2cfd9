use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use timed_state::snapshot;

use crate::{leaf, nap, outer};

crate::scenarios![
    exits,
    panics,
    forks,
    destructors,
    exits_holding_stderr,
    minds_sigpipe,
    exits_on_a_small_stack,
    keeps_errno
];

fn exits() {
    timed_state::init();
    thread::spawn(|| {
        loop {
            drop(timed_state::State::new("other", "spinning").enter())
        }
    });
    outer(|| {
        nap(10);
        std::process::exit(3);
    });
}

fn panics() {
    timed_state::init();
    assert!(std::panic::catch_unwind(|| outer(|| panic!("caught"))).is_err());
    leaf();
    outer(|| panic!("not caught"));
}

/// Forks while another thread keeps taking the runtime's locks.
fn forks() {
    timed_state::init();
    leaf();
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                drop(snapshot());
                thread::yield_now();
            }
        });
        outer(|| (0..20).for_each(|_| fork_and_wait()));
        done.store(true, Ordering::Relaxed);
    });
}

fn fork_and_wait() {
    // SAFETY: the child uses only the allocator and timed-state, both of which handle `fork`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        (0..1000).for_each(|_| leaf());
        let own = snapshot();
        let calls = |name| own.find(name).unwrap().calls();
        std::process::exit(i32::from((calls("leaf"), calls("outer")) != (1000, 1)));
    }
    let mut status = -1;
    // SAFETY: the pointer is to a live integer.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!(status, 0);
}

struct CallsOnDrop;

impl Drop for CallsOnDrop {
    fn drop(&mut self) {
        (0..1000).for_each(|_| leaf());
    }
}

extern "C" fn late_destructor(_: *mut libc::c_void) {
    nap(0);
}

fn destructors() {
    thread_local!(static LOCAL: CallsOnDrop = const { CallsOnDrop });
    outer(|| ());
    // This key is newer than the runtime's, so its destructor runs after the thread's figures are taken.
    let mut key = 0;
    // SAFETY: the pointer is to a live key.
    unsafe { libc::pthread_key_create(&mut key, Some(late_destructor)) };
    for enters_first in [false, true] {
        let work = move || {
            LOCAL.with(|_| ());
            // SAFETY: the key exists, and the value is never read through.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
            if enters_first {
                outer(|| ());
            }
        };
        thread::spawn(work).join().unwrap();
    }
}

fn exits_holding_stderr() {
    timed_state::init();
    let (held, wait) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let _stderr = std::io::stderr().lock();
        held.send(()).unwrap();
        loop {
            thread::park();
        }
    });
    wait.recv().unwrap();
    leaf();
}

fn minds_sigpipe() {
    // SAFETY: this restores the default, as a C program has it.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    leaf();
}

fn exits_on_a_small_stack() {
    let deep = (0..300).map(|depth| timed_state::State::new("deep", depth.to_string()).enter());
    let _open: Vec<_> = deep.collect();
    _ = thread::Builder::new().stack_size(64 << 10).spawn(|| std::process::exit(3)).unwrap().join();
}

/// Each step does cold work, in which calls of the C library fail.
fn keeps_errno() {
    let steps: [(&str, fn()); 6] = [
        ("the first call", leaf),
        ("a new call path", || outer(leaf)),
        ("a new state", || drop(timed_state::State::new("errno", "new").enter())),
        ("a full log", || (0..100_000).for_each(|_| leaf())),
        ("a step", timed_state::step),
        ("a snapshot", || drop(snapshot())),
    ];
    let run = || {
        for (name, step) in steps {
            // SAFETY: it takes any number, and fails for this one.
            unsafe { libc::close(-1) };
            step();
            assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::EBADF), "{name}");
        }
    };
    run();
    thread::scope(|scope| _ = scope.spawn(run));
}

//! A program on storage that hangs: `stalling sync|write|log CALLS`. It stands in front of the C library's
//! function of that name, which never returns for a file once the program has begun its work. With `log`,
//! it never returns for the standard error either.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

static SYNC_HANGS: AtomicBool = AtomicBool::new(false);
static WRITE_HANGS: AtomicBool = AtomicBool::new(false);
static LOG_HANGS: AtomicBool = AtomicBool::new(false);

fn hang_if(hangs: &AtomicBool) {
    while hangs.load(Relaxed) {
        std::thread::sleep(Duration::from_secs(1));
    }
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    hang_if(&SYNC_HANGS);
    // SAFETY: it touches no memory.
    unsafe { libc::fsync(descriptor) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(descriptor: c_int, bytes: *mut c_void, length: usize) -> isize {
    match descriptor {
        ..libc::STDERR_FILENO => {}
        libc::STDERR_FILENO => hang_if(&LOG_HANGS),
        _ => hang_if(&WRITE_HANGS),
    }
    // SAFETY: the caller's promises are passed on.
    unsafe { libc::writev(descriptor, &libc::iovec { iov_base: bytes, iov_len: length }, 1) }
}

#[timed_state::timed_state]
fn step() {}

fn main() {
    let [_, what, calls] = &std::env::args().collect::<Vec<_>>()[..] else {
        panic!("two arguments")
    };
    timed_state::init();
    if what == "sync" { &SYNC_HANGS } else { &WRITE_HANGS }.store(true, Relaxed);
    LOG_HANGS.store(what == "log", Relaxed);
    (0..calls.parse().unwrap()).for_each(|_: u64| step());
    // Checkpoints are stuck by now. Nothing else may be.
    std::thread::sleep(Duration::from_millis(50));
    std::thread::spawn(step).join().unwrap();
    println!("{} calls", timed_state::snapshot().find("step").unwrap().calls());
}

//! The programs whose counters are read.

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use timed_state::{CallPath, timed};
use timed_state_profile::Profile;

/// Executes exactly `count` instructions, and a few for the call.
#[inline(never)]
fn execute(count: u64) {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the loop changes only its own register and the flags.
    unsafe {
        std::arch::asm!("2: subs {0}, {0}, #2", "b.ne 2b", inout(reg) count => _, options(nomem, nostack));
    }
    #[cfg(not(target_arch = "aarch64"))]
    panic!("{count} instructions are known only on the emulated machine");
}

pub fn run(name: &str) {
    match name {
        "loops" => loops(),
        "long-call" => long_call(),
        "loses-the-counters" => loses_the_counters(),
        "reuses-the-descriptors" => reuses_the_descriptors(),
        "many-threads" => many_threads(),
        unknown => panic!("no subject {unknown:?}"),
    }
}

#[inline(never)]
fn call_execute() {
    execute(200_000_000);
    // This keeps the call above from becoming a jump.
    std::hint::black_box(());
}

/// No report has whole stacks, so the program notes the last functions of its heaviest.
#[inline(never)]
fn long_call() {
    timed!("long", call_execute());
    let Profile { stacks, .. } =
        timed_state::__companion::Results::profile(&timed_state::snapshot());
    let (_, frames, _) = stacks.iter().max_by_key(|(_, _, weight)| weight.ns).unwrap();
    let names =
        frames.iter().filter_map(|&frame| stacks.locations[frame].function.rsplit("::").next());
    let names: Vec<_> = names.skip_while(|&name| name != "long_call").collect();
    timed_state::set_metadata("callers", names.join(" > "));
}

fn loops() {
    timed!("outer", {
        execute(3_000_000);
        (0..5).for_each(|_| timed!("inner", execute(2_000_000)));
        let path = CallPath::current();
        std::thread::spawn(move || path.run(|| timed!("worker", execute(7_000_000))))
            .join()
            .unwrap();
    });
}

/// Events that are pinned to a whole core go before those of a thread, as a system's monitor's do.
fn loses_the_counters() {
    timed!("before", execute(2_000_000));
    // A `perf_event_attr` of 64 bytes: the hardware event for instructions, pinned.
    let attributes: [u64; 8] = [64 << 32, 1, 0, 0, 0, 1 << 2, 0, 0];
    for _ in 0..32 {
        // SAFETY: the attributes are valid for the size that they state.
        unsafe { libc::syscall(libc::SYS_perf_event_open, attributes.as_ptr(), -1, 0, -1, 0) };
    }
    std::thread::sleep(Duration::from_millis(10));
    timed!("after", execute(2_000_000));
}

fn reuses_the_descriptors() {
    timed!("before", execute(2_000_000));
    // SAFETY: this program has no descriptor of its own there.
    (3..64).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let files: Vec<_> = (0..8).map(|_| File::open("/init").unwrap()).collect();
    timed!("after", execute(2_000_000));
    for mut file in files {
        let mut magic = [0; 4];
        file.read_exact(&mut magic).unwrap();
        assert_eq!(&magic, b"\x7fELF");
    }
}

/// More threads than could each have a descriptor, all alive while the program opens files.
fn many_threads() {
    let limit = libc::rlimit { rlim_cur: 32, rlim_max: 32 };
    // SAFETY: the pointer is to a live `rlimit`.
    unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) };
    let barrier = std::sync::Barrier::new(41);
    std::thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| timed!("worker", (barrier.wait(), barrier.wait())));
        }
        barrier.wait();
        let opened: Result<Vec<_>, _> = (0..12).map(|_| File::open("/init")).collect();
        barrier.wait();
        opened.unwrap();
    });
}

//! What the kernel has counted for a thread, and for the process.

/// The counts of `getrusage`.
#[derive(Clone, Copy)]
pub struct Usage {
    pub page_faults: u64,
    pub forced_switches: u64,
}

fn usage(of: libc::c_int) -> Option<Usage> {
    // SAFETY: `rusage` is plain data, and the pointer is to a live one.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::getrusage(of, &mut usage) == 0).then_some(usage)?
    };
    let page_faults = (usage.ru_minflt + usage.ru_majflt) as u64;
    Some(Usage { page_faults, forced_switches: usage.ru_nivcsw as u64 })
}

/// The CPU time of `getrusage` moves only at the scheduler's ticks, while these clocks are exact.
fn cpu_ns(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0)
        .then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The number after `key` in a `status` file of `/proc`.
fn status_field(path: &str, key: &str) -> Option<u64> {
    // A thread's name may be any bytes.
    let status = std::fs::read(path).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
}

pub fn process_usage() -> Option<Usage> {
    usage(libc::RUSAGE_SELF)
}

pub fn process_cpu_ns() -> Option<u64> {
    cpu_ns(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The peak of `getrusage` would include that of the launcher, because it survives `exec`.
pub fn peak_resident_bytes() -> Option<u64> {
    status_field("/proc/self/status", "VmHWM:").map(|kibibytes| kibibytes * 1024)
}

#[cfg(target_os = "linux")]
pub mod main_thread {
    pub fn is_current() -> bool {
        super::Task::current().id() as u32 == std::process::id()
    }

    /// How many other threads the process has, if this one has ended.
    pub fn survivors() -> Option<u64> {
        let status = std::fs::read("/proc/self/status").ok()?;
        let has_ended = String::from_utf8_lossy(&status).contains("\nState:\tZ");
        // The kernel goes on counting it.
        super::status_field("/proc/self/status", "Threads:").filter(|_| has_ended)?.checked_sub(1)
    }
}

/// A thread of this process. Any thread may ask about it while it lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Task {
    thread: usize,
    #[cfg(target_os = "linux")]
    id: libc::pid_t,
    #[cfg(target_os = "linux")]
    clock: Option<libc::clockid_t>,
}

fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

#[cfg(target_os = "linux")]
impl Task {
    pub fn current() -> Self {
        let mut clock = 0;
        // SAFETY: the calling thread exists, and the pointer is to a live clock id.
        unsafe {
            let has_clock = libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) == 0;
            let id = libc::syscall(libc::SYS_gettid) as libc::pid_t;
            Self { thread: this_thread(), id, clock: has_clock.then_some(clock) }
        }
    }

    /// Another thread than the calling one.
    pub fn with_id(id: libc::pid_t) -> Self {
        // This is how the kernel numbers the CPU clock of a thread.
        Self { thread: 0, id, clock: Some((!id << 3) | 6) }
    }

    pub fn id(self) -> libc::pid_t {
        self.id
    }

    pub fn exists(self) -> bool {
        exists(self.id)
    }

    fn file(self, name: &str) -> String {
        format!("/proc/self/task/{}/{name}", self.id)
    }

    pub fn cpu_ns(self) -> Option<u64> {
        cpu_ns(self.clock?)
    }

    pub fn usage(self) -> Option<Usage> {
        if self.thread == this_thread() {
            return usage(libc::RUSAGE_THREAD);
        }
        let stat = std::fs::read(self.file("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // proc(5) numbers the fields from 1. The second is the name, which ends at the last parenthesis.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let forced_switches = status_field(&self.file("status"), "nonvoluntary_ctxt_switches:")?;
        Some(Usage { page_faults: field(10)? + field(12)?, forced_switches })
    }

    /// The time for which it has been ready to run and has had no core.
    pub fn core_wait_ns(self) -> Option<u64> {
        std::fs::read_to_string(self.file("schedstat")).ok()?.split(' ').nth(1)?.parse().ok()
    }

    /// The cores that it may run on.
    pub fn cores(self) -> Vec<u32> {
        // A `cpu_set_t` has room for 1,024 cores, and the kernel refuses a mask that is too short.
        let mut mask = [0_u64; 128];
        // SAFETY: the mask is valid for the length given. A failure leaves it empty.
        unsafe { libc::sched_getaffinity(self.id, size_of_val(&mask), mask.as_mut_ptr().cast()) };
        let words = (0..).step_by(64).zip(mask).filter(|&(_, word)| word != 0);
        let cores = |(first, word): (u32, u64)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| first + bit)
        };
        words.flat_map(cores).collect()
    }
}

/// Other systems tell a thread only its own CPU time.
#[cfg(not(target_os = "linux"))]
impl Task {
    pub fn current() -> Self {
        Self { thread: this_thread() }
    }

    pub fn exists(self) -> bool {
        false
    }

    pub fn cpu_ns(self) -> Option<u64> {
        cpu_ns(libc::CLOCK_THREAD_CPUTIME_ID).filter(|_| self.thread == this_thread())
    }

    pub fn usage(self) -> Option<Usage> {
        None
    }

    pub fn core_wait_ns(self) -> Option<u64> {
        None
    }

    pub fn cores(self) -> Vec<u32> {
        Vec::new()
    }
}

/// Whether this process has a thread with this id.
#[cfg(target_os = "linux")]
pub fn exists(thread: libc::pid_t) -> bool {
    // SAFETY: the signal 0 only asks.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, 0) == 0 }
}

/// Whether any copy of this crate has started the calling thread.
#[cfg(target_os = "linux")]
pub fn is_ours() -> bool {
    let mut name = [0_u8; 16];
    // SAFETY: a name fits in the buffer.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name.starts_with(crate::OWN_THREAD_PREFIX.as_bytes()) && !main_thread::is_current()
}

/// The addresses that the calling thread's stack can have, or none.
#[cfg(target_os = "linux")]
pub fn own_stack() -> std::ops::Range<usize> {
    let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are plain data until the first call fills them, and the pointers are to live values.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    lowest.addr()..lowest.addr() + size
}

//! The processor's counters and stack samples, through Linux's `perf_event_open`.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

/// The most events in a group.
const MAX_EVENTS: usize = 8;

/// `perf_event_attr` as Linux 3.7 has it, which every later kernel accepts.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    unused: [u64; 4],
    sample_registers: u64,
    sample_stack_bytes: u32,
    clock: i32,
}

/// Opens an event of `thread`, where 0 is the calling one.
fn open(attributes: Attributes, thread: libc::pid_t, leader: Option<RawFd>) -> io::Result<RawFd> {
    let attributes = Attributes { size: size_of::<Attributes>() as u32, ..attributes };
    // SAFETY: the attributes are valid for the size that they state.
    let descriptor = unsafe {
        libc::syscall(
            libc::SYS_perf_event_open,
            &raw const attributes,
            thread,
            -1,
            leader.unwrap_or(-1),
            CLOSE_ON_EXEC,
        )
    };
    if descriptor < 0 { Err(io::Error::last_os_error()) } else { Ok(descriptor as RawFd) }
}

/// An event that samples `thread` after each `period_ns` of its CPU time, unless it is in the kernel then. A sample
/// has its period, the `registers`, and the top of the stack.
pub fn sample_stacks(
    thread: libc::pid_t,
    period_ns: u64,
    registers: u64,
    stack_bytes: u32,
) -> io::Result<OwnedFd> {
    const TYPE_SOFTWARE: u32 = 1;
    const TASK_CLOCK: u64 = 1;
    const PERIOD_REGISTERS_AND_STACK: u64 = 1 << 8 | 1 << 12 | 1 << 13;
    let attributes = Attributes {
        kind: TYPE_SOFTWARE,
        config: TASK_CLOCK,
        sample_period: period_ns,
        sample_type: PERIOD_REGISTERS_AND_STACK,
        flags: EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR,
        sample_registers: registers,
        sample_stack_bytes: stack_bytes,
        ..Attributes::default()
    };
    // SAFETY: the descriptor is new, and nothing else owns it.
    open(attributes, thread, None).map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) })
}

/// The cause and the cure of an `error` that any kind of event can get.
pub fn explain(error: &io::Error) -> String {
    let setting = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
    explain_at(error, setting.ok().and_then(|level| level.trim().parse().ok()))
}

fn explain_at(error: &io::Error, paranoia: Option<i32>) -> String {
    match (error.raw_os_error().unwrap_or(0), paranoia) {
        (libc::EACCES | libc::EPERM, Some(level @ 3..)) => format!(
            "kernel.perf_event_paranoid is {level}; ask an administrator for `sysctl kernel.perf_event_paranoid=2`"
        ),
        (libc::EACCES | libc::EPERM | libc::ENOSYS, _) => format!(
            "perf_event_open is not allowed here ({error}); in a container, allow that system call or add the capability PERFMON"
        ),
        (libc::EMFILE, _) => "too many files are open; raise `ulimit -n`".to_owned(),
        _ => format!("perf_event_open fails ({error}); see whether `perf stat` works here"),
    }
}

const TYPE_HARDWARE: u32 = 0;
const PINNED: u64 = 1 << 2;
const EXCLUDE_KERNEL: u64 = 1 << 5;
const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
const FORMAT_TIMES: u64 = 0b11;
const FORMAT_GROUP: u64 = 1 << 3;
const CLOSE_ON_EXEC: libc::c_ulong = 1 << 3;

/// An open event. Programs close descriptors that they did not open, and the number may then be given
/// to a file of theirs. So the descriptor is used only while the kernel says that it is still this event.
struct Event {
    descriptor: RawFd,
    id: u64,
}

fn id_of(descriptor: RawFd) -> Option<u64> {
    let mut id = 0_u64;
    // SAFETY: this is `PERF_EVENT_IOC_ID`, which writes one `u64`. Other kinds of file refuse it.
    let result =
        unsafe { libc::ioctl(descriptor, libc::_IOR::<*mut u64>(b'$'.into(), 7), &raw mut id) };
    (result == 0).then_some(id)
}

impl Event {
    fn is_open(&self) -> bool {
        id_of(self.descriptor) == Some(self.id)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: the descriptor is ours, and is not used again.
            unsafe { libc::close(self.descriptor) };
        }
    }
}

/// Events of the thread that added them, which the processor counts all together or not at all.
#[derive(Default)]
pub struct Group {
    /// The leader comes first.
    events: Vec<Event>,
}

impl Group {
    /// Starts counting the generic hardware event `config` in user space, on the calling thread.
    pub fn add(&mut self, config: u64) -> io::Result<()> {
        let leader = self.events.first().map(|leader| leader.descriptor);
        let attributes = Attributes {
            kind: TYPE_HARDWARE,
            config,
            read_format: FORMAT_GROUP | FORMAT_TIMES,
            // The kernel never multiplexes a pinned group. One that loses its counters stops reading.
            flags: EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | if leader.is_none() { PINNED } else { 0 },
            ..Attributes::default()
        };
        let descriptor = open(attributes, 0, leader)?;
        let event =
            Event { descriptor, id: id_of(descriptor).ok_or_else(io::Error::last_os_error)? };
        // The program must not run out of descriptors because its many threads are counted.
        if descriptor as u64 >= super::descriptors::open_files_limit() / 2 {
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        self.events.push(event);
        Ok(())
    }

    /// The counts so far, in the order of adding. `None` if they do not cover all of the thread's time.
    pub fn read(&self) -> Option<impl Iterator<Item = u64> + use<>> {
        let leader = self.events.first().filter(|leader| leader.is_open())?;
        let mut words = [0_u64; 3 + MAX_EVENTS];
        // SAFETY: the buffer is valid for the length given.
        let bytes = unsafe {
            libc::read(leader.descriptor, words.as_mut_ptr().cast(), size_of_val(&words))
        };
        let [events, enabled_ns, running_ns, ..] = words;
        let is_whole =
            bytes > 0 && events as usize == self.events.len() && running_ns == enabled_ns;
        is_whole.then(|| words.into_iter().skip(3).take(events as usize))
    }
}

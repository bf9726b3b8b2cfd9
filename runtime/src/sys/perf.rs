//! The processor's counters, through Linux's `perf_event_open`.

use std::io;
use std::os::fd::RawFd;

/// The most events in a group.
const MAX_EVENTS: usize = 8;

/// The first version of `perf_event_attr`, which every kernel accepts.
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
    unused: [u64; 2],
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
pub(crate) struct Group {
    /// The leader comes first.
    events: Vec<Event>,
}

impl Group {
    /// Starts counting the generic hardware event `config` in user space, on the calling thread.
    pub(crate) fn add(&mut self, config: u64) -> io::Result<()> {
        let leader = self.events.first().map(|leader| leader.descriptor);
        let attributes = Attributes {
            kind: TYPE_HARDWARE,
            size: size_of::<Attributes>() as u32,
            config,
            read_format: FORMAT_GROUP | FORMAT_TIMES,
            // The kernel never multiplexes a pinned group. One that loses its counters stops reading.
            flags: EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR | if leader.is_none() { PINNED } else { 0 },
            ..Attributes::default()
        };
        // SAFETY: the attributes are valid for the size that they state.
        let descriptor = unsafe {
            libc::syscall(
                libc::SYS_perf_event_open,
                &raw const attributes,
                0,
                -1,
                leader.unwrap_or(-1),
                CLOSE_ON_EXEC,
            )
        } as RawFd;
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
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
    pub(crate) fn read(&self) -> Option<impl Iterator<Item = u64> + use<>> {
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

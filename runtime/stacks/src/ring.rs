//! One thread's samples, in the ring buffer of `perf_event_open(2)`. The signal handler fills a ring in the same
//! way, so nothing after this module needs to know where a sample came from.
//!
//! ```text
//! a sample, in words   header | period | ABI | registers | size | the stack from its pointer up | bytes copied
//! ```

#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::{MmapOptions, MmapRaw};
use timed_state_os::perf;

use super::registers::{PERF_MASK, Registers};

/// How much of its stack a sample holds. Frames beyond that are not seen.
const STACK_BYTES: usize = 8192;
const STACK_AT: usize = 4 + size_of::<Registers>() / 8;
const SAMPLE_BYTES: usize = 8 * STACK_AT + STACK_BYTES + 8;

// The words of the first page that hold `data_head` and `data_tail`. The kernel does not use the third.
const END: usize = 128;
const START: usize = 129;
const LOST: usize = 256;

const RECORD_LOST: u32 = 2;
const RECORD_SAMPLE: u32 = 9;

pub(super) struct Ring {
    memory: MmapRaw,
    /// The words before the records.
    header: usize,
}

/// A sample that is still in its ring.
pub(super) struct Sample<'a> {
    ring: &'a Ring,
    /// Where it begins, in bytes since the ring was made.
    pub(super) position: u64,
    pub(super) period_ns: u64,
    pub(super) registers: Registers,
    copied: u64,
}

impl Sample<'_> {
    /// The word that the stack had at `address`, if that was copied.
    pub(super) fn stack(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.registers.stack_pointer())?;
        (offset % 8 == 0 && offset < self.copied)
            .then(|| self.ring.word(self.position + offset, STACK_AT).load(Relaxed))
    }
}

fn page_size() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Ring {
    /// A ring of at least `bytes`, which the kernel fills. The mapping keeps the event alive, so we hold no
    /// descriptor that the program could close or run out of.
    pub(super) fn of_kernel(thread: libc::pid_t, period_ns: u64, bytes: usize) -> io::Result<Self> {
        let event = perf::sample_stacks(thread, period_ns, PERF_MASK, STACK_BYTES as u32)?;
        let length = page_size() + bytes.max(page_size()).next_power_of_two();
        let memory = MmapOptions::new().len(length).map_raw(event.as_raw_fd());
        // Its `EPERM` means something else than that of opening the event.
        let memory = memory.map_err(|error| io::Error::new(io::ErrorKind::OutOfMemory, error))?;
        Ok(Self { memory, header: page_size() / 8 })
    }

    /// A ring of about `bytes`, for [`Self::write`]. No sample wraps around its end.
    pub(super) fn of_our_own(bytes: usize) -> io::Result<Self> {
        let length = page_size() + bytes / SAMPLE_BYTES * SAMPLE_BYTES;
        Ok(Self {
            memory: MmapOptions::new().len(length).map_anon()?.into(),
            header: page_size() / 8,
        })
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned to a page, lives as long as `self`, and is only used as atomic words.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len() / 8) }
    }

    /// The word that lies `index` words after `position`.
    fn word(&self, position: u64, index: usize) -> &AtomicU64 {
        let records = &self.words()[self.header..];
        &records[((position / 8) as usize + index) % records.len()]
    }

    /// How many samples it can hold.
    pub(super) fn capacity(&self) -> usize {
        (self.memory.len() - 8 * self.header) / SAMPLE_BYTES
    }

    /// The position after the latest record.
    pub(super) fn end(&self) -> &AtomicU64 {
        &self.words()[END]
    }

    pub(super) fn is_empty(&self) -> bool {
        self.end().load(Acquire) == self.words()[START].load(Relaxed)
    }

    /// Gives `take` the unread samples before `end`, and frees their room. Returns how many had found no room.
    /// Only one thread may read at a time.
    pub(super) fn read(&self, end: u64, mut take: impl FnMut(&Sample<'_>)) -> u64 {
        let mut lost = self.words()[LOST].swap(0, Relaxed);
        let mut position = self.words()[START].load(Relaxed);
        while position < end {
            let word = |index| self.word(position, index).load(Relaxed);
            let (kind, length) = (word(0) as u32, word(0) >> 48);
            if kind == RECORD_LOST {
                lost += word(2);
            } else if kind == RECORD_SAMPLE && length > 8 * STACK_AT as u64 {
                // The kernel takes less where the stack is near the end of the address space, as under gdb.
                let taken = length - 8 * (STACK_AT as u64 + 1);
                take(&Sample {
                    ring: self,
                    position,
                    period_ns: word(1),
                    registers: Registers(std::array::from_fn(|index| word(3 + index))),
                    copied: word(STACK_AT + taken as usize / 8).min(taken),
                });
            }
            position += length.max(8);
        }
        self.words()[START].store(position, Release);
        lost
    }

    /// Appends a sample of the calling thread. It is safe in a signal handler, of which only one may write.
    pub(super) fn write(&self, period_ns: u64, registers: Registers) {
        let position = self.end().load(Relaxed);
        let unread = position - self.words()[START].load(Acquire);
        if unread as usize / SAMPLE_BYTES >= self.capacity() {
            self.words()[LOST].fetch_add(1, Relaxed);
            return;
        }
        let header = u64::from(RECORD_SAMPLE) | (SAMPLE_BYTES as u64) << 48;
        for (index, word) in [header, period_ns, 0].into_iter().chain(registers.0).enumerate() {
            self.word(position, index).store(word, Relaxed);
        }
        let copied = self.copy_stack(position, registers.stack_pointer() as usize);
        self.word(position, STACK_AT + STACK_BYTES / 8).store(copied, Relaxed);
        self.end().store(position + SAMPLE_BYTES as u64, Release);
    }

    /// Returns the bytes copied. The kernel does the copying, because it stops where the stack ends.
    fn copy_stack(&self, position: u64, from: usize) -> u64 {
        const PAGE: usize = 4096;
        let into = self.word(position, STACK_AT).as_ptr().cast();
        let into = libc::iovec { iov_base: into, iov_len: STACK_BYTES };
        let pages: [libc::iovec; STACK_BYTES / PAGE + 1] = std::array::from_fn(|page| {
            let start = (from / PAGE + page) * PAGE;
            let first = start.max(from);
            libc::iovec { iov_base: first as *mut _, iov_len: start + PAGE - first }
        });
        // SAFETY: the target is this sample's part of the ring, which no reader has yet. The kernel checks the source.
        let copied = unsafe {
            libc::process_vm_readv(libc::getpid(), &into, 1, pages.as_ptr(), pages.len() as _, 0)
        };
        copied.max(0) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_ring_counts_what_it_loses_and_goes_on_once_it_is_read() {
        let ring = Ring::of_our_own(3 * SAMPLE_BYTES + 100).unwrap();
        let stack = [11_u64, 22, 33];
        let registers = Registers(Registers::default().0.map(|_| stack.as_ptr() as u64));
        for round in 0..3 {
            (0..5).for_each(|sample| ring.write(10 * round + sample, registers));
            let mut periods = Vec::new();
            let lost = ring.read(ring.end().load(Acquire), |sample| {
                let words = [-8, 0, 16, 8192].map(|offset| {
                    sample.stack(registers.stack_pointer().wrapping_add_signed(offset))
                });
                assert_eq!(words, [None, Some(11), Some(33), None]);
                periods.push(sample.period_ns - 10 * round);
            });
            assert_eq!((periods, lost, ring.is_empty()), (vec![0, 1, 2], 2, true));
        }
    }
}

//! A heap for which no thread ever waits, so that it works in a signal's handler and in a forked child.
//!
//! There are a few *arenas*, and a small block comes from the first that is not in use. A block that is freed while
//! its arena is in use goes on a list, which that arena's next user empties. Any other block is mapped by itself.

use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use dlmalloc::Dlmalloc;
use timed_state_os::memory;

use crate::pages::Pages;

/// Blocks from this size on go back to the kernel when they are freed.
const LARGE: usize = 256 << 10;

struct Arena {
    blocks: Mutex<Dlmalloc<Pages>>,
    /// The first word of each of these allocations leads to the next.
    freed: AtomicPtr<u8>,
}

static ARENAS: [Arena; 8] = [const {
    Arena {
        blocks: Mutex::new(Dlmalloc::new_with_allocator(Pages)),
        freed: AtomicPtr::new(null_mut()),
    }
}; 8];

impl Arena {
    /// `None` if the arena is in use.
    fn with<R>(&self, work: impl FnOnce(&mut Dlmalloc<Pages>) -> R) -> Option<R> {
        let mut blocks = self.blocks.try_lock().ok()?;
        if !self.freed.load(Relaxed).is_null() {
            let mut next = self.freed.swap(null_mut(), Acquire);
            while !next.is_null() {
                // SAFETY: `free` has linked these allocations of this arena, which nothing else uses.
                unsafe {
                    let allocation = next;
                    next = allocation.cast::<*mut u8>().read();
                    blocks.c_free(allocation);
                }
            }
        }
        Some(work(&mut blocks))
    }

    /// # Safety
    ///
    /// The caller gives up an allocation of this arena.
    unsafe fn free(&self, allocation: *mut u8) {
        // SAFETY: the caller has promised that, and each allocation has room for a pointer.
        unsafe {
            if self.with(|blocks| blocks.c_free(allocation)).is_none() {
                _ = self.freed.fetch_update(Release, Relaxed, |next| {
                    allocation.cast::<*mut u8>().write(next);
                    Some(allocation)
                });
            }
        }
    }
}

/// What lies just before each block.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Header {
    /// The size of the allocation, which holds this and the block.
    whole: usize,
    /// How far into the allocation the block begins.
    offset: u32,
    /// The arena's index, unless the allocation is mapped by itself.
    arena: Option<u8>,
}

/// What a new block holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Any,
    Zeros,
}

/// Memory that is in use. Dropping this does not free it.
pub(crate) struct Block(NonNull<u8>);

impl Block {
    /// `align` is a power of two, and no less than the size of a header.
    pub(crate) fn new(size: usize, align: usize, contents: Contents) -> Option<Self> {
        let whole = size.checked_add(u32::try_from(align).ok()? as usize)?;
        let mapped = || Some((memory::map(whole)?, None));
        let from_arena = || {
            (0..).zip(&ARENAS).find_map(|(index, arena)| {
                // SAFETY: it has no preconditions.
                let allocation = arena.with(|blocks| unsafe { blocks.c_malloc(whole) })?;
                Some((NonNull::new(allocation)?, Some(index)))
            })
        };
        // Only the arenas can draw on the reserve.
        let (allocation, arena) = if whole < LARGE {
            from_arena().or_else(mapped)
        } else {
            mapped().or_else(from_arena)
        }?;
        let offset = align - allocation.addr().get() % align;
        // SAFETY: the allocation is aligned for a header, so that and the block both fit.
        unsafe {
            let start = allocation.add(offset);
            start.cast::<Header>().sub(1).write(Header { whole, offset: offset as u32, arena });
            if contents == Contents::Zeros && arena.is_some() {
                start.write_bytes(0, size);
            }
            Some(Self(start))
        }
    }

    /// # Safety
    ///
    /// A block begins at `start`, and the caller owns it.
    pub(crate) unsafe fn at(start: NonNull<u8>) -> Self {
        Self(start)
    }

    pub(crate) fn start(&self) -> NonNull<u8> {
        self.0
    }

    fn allocation(&self) -> (NonNull<u8>, Header) {
        // SAFETY: `new` has written the header.
        unsafe {
            let header = self.0.cast::<Header>().sub(1).read();
            (self.0.sub(header.offset as usize), header)
        }
    }

    pub(crate) fn free(self) {
        let (allocation, Header { whole, arena, .. }) = self.allocation();
        // SAFETY: the header says where the allocation has come from, and the block is given up.
        unsafe {
            match arena {
                Some(index) => ARENAS[usize::from(index)].free(allocation.as_ptr()),
                None => _ = libc::munmap(allocation.as_ptr().cast(), whole),
            }
        }
    }

    /// A block of another size with the same contents. If there is none, this one stays as it is.
    pub(crate) fn resize(self, size: usize) -> Option<Self> {
        let (allocation, header @ Header { offset, arena, .. }) = self.allocation();
        let whole = size.checked_add(offset as usize)?;
        // SAFETY: the header describes the allocation, and either block has room for the bytes that are copied.
        unsafe {
            if arena.is_none() && whole >= LARGE {
                let from = allocation.as_ptr().cast();
                let moved = libc::mremap(from, header.whole, whole, libc::MREMAP_MAYMOVE);
                if moved != libc::MAP_FAILED {
                    let start = NonNull::new(moved)?.cast::<u8>().add(offset as usize);
                    start.cast::<Header>().sub(1).write(Header { whole, ..header });
                    return Some(Self(start));
                }
            }
            let new = Self::new(size, size_of::<Header>(), Contents::Any)?;
            new.0.copy_from_nonoverlapping(self.0, size.min(header.whole - offset as usize));
            self.free();
            Some(new)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A block, and what it should hold.
    struct Filled(Block, Vec<u8>);

    // SAFETY: any thread may use a block that it owns.
    unsafe impl Send for Filled {}

    impl Filled {
        fn bytes(&mut self) -> &mut [u8] {
            // SAFETY: the block has this size.
            unsafe { std::slice::from_raw_parts_mut(self.0.start().as_ptr(), self.1.len()) }
        }

        fn check(&mut self) {
            let expected = self.1.clone();
            assert!(*self.bytes() == expected);
        }

        fn fill(mut self, size: usize, byte: u8) -> Self {
            self.1 = vec![byte; size];
            self.bytes().fill(byte);
            self
        }
    }

    #[test]
    fn blocks_keep_their_contents_whichever_thread_resizes_and_frees_them() {
        let shared = Mutex::new(Vec::<Filled>::new());
        let churn = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..3000 {
                let (most, align) = (1 << random.u32(1..21), 16 << random.u32(0..10));
                let size = random.usize(..most);
                let old = random.bool().then(|| shared.lock().unwrap().pop()).flatten();
                let mut new = match old {
                    None => {
                        let block = Block::new(size, align, Contents::Zeros).unwrap();
                        assert_eq!(block.start().addr().get() % align, 0);
                        Filled(block, vec![0; size])
                    }
                    Some(mut old) if random.u8(..4) > 0 => {
                        old.check();
                        old.0.free();
                        continue;
                    }
                    Some(Filled(block, mut contents)) => {
                        contents.truncate(size);
                        Filled(block.resize(size).unwrap(), contents)
                    }
                };
                new.check();
                shared.lock().unwrap().push(new.fill(size, random.u8(1..)));
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|seed| _ = scope.spawn(move || churn(seed))));
        shared.into_inner().unwrap().iter_mut().for_each(Filled::check);
    }

    #[test]
    fn nothing_waits_for_arenas_that_are_in_use() {
        let before = Block::new(100, 16, Contents::Any).unwrap();
        let held: Vec<_> = ARENAS.iter().map(|arena| arena.blocks.lock().unwrap()).collect();
        let meanwhile = Block::new(100, 16, Contents::Any).unwrap();
        assert_eq!(meanwhile.allocation().1.arena, None);
        before.free();
        meanwhile.free();
        drop(held);
    }
}

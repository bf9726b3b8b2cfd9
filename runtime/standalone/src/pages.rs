//! Memory from the kernel, and a reserve for when the kernel has no more.

use std::cell::UnsafeCell;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use timed_state_os::memory;

/// Enough to start the runtime, or to go on with the call paths that it has. Until it is used, it takes only address
/// space.
const RESERVE_SIZE: usize = 3 << 20;

#[repr(align(4096))]
struct Reserve(UnsafeCell<[u8; RESERVE_SIZE]>);

// SAFETY: each part is handed out once.
unsafe impl Sync for Reserve {}

static RESERVE: Reserve = Reserve(UnsafeCell::new([0; RESERVE_SIZE]));
static USED: AtomicUsize = AtomicUsize::new(0);

fn from_reserve(size: usize) -> Option<NonNull<u8>> {
    let take = |used: usize| used.checked_add(size).filter(|&end| end <= RESERVE_SIZE);
    let start = USED.fetch_update(Relaxed, Relaxed, take).ok()?;
    NonNull::new(RESERVE.0.get().cast::<u8>().wrapping_add(start))
}

/// Where a heap gets its memory. The heap keeps all that it gets, which is for small blocks only.
pub(crate) struct Pages;

// SAFETY: the memory is new, zeroed and aligned to a page, and nothing else uses it.
unsafe impl dlmalloc::Allocator for Pages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let start = memory::map(size).or_else(|| from_reserve(size));
        start.map_or((null_mut(), 0, 0), |start| (start.as_ptr(), size, 0))
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        4096
    }
}

//! Whether the process can spare us more memory.
//!
//! Rust aborts when an allocation fails. So whatever would take more memory asks [`has_room`] first, and does
//! without if there is none. Once the answer has been no, what is left belongs to the program and to the last profile.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What must be free beyond any request, for the small allocations that do not ask.
const MARGIN: usize = 4 << 20;

static IS_SHORT: AtomicBool = AtomicBool::new(false);

/// New pages of zeros.
pub fn map(size: usize) -> Option<NonNull<u8>> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the mapping is new.
    let start = unsafe { libc::mmap(null_mut(), size, access, flags, -1, 0) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

pub fn note_shortage() {
    IS_SHORT.store(true, Relaxed);
}

/// Whether memory has run short at any time.
pub fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

/// Whether `size` more bytes could be allocated now.
pub fn is_free(size: usize) -> bool {
    // SAFETY: it is the whole of a mapping that nothing uses.
    map(size).inspect(|start| _ = unsafe { libc::munmap(start.as_ptr().cast(), size) }).is_some()
}

/// Whether we may take `size` more bytes. Asking takes two system calls.
pub fn has_room(size: usize) -> bool {
    if !is_short() && !is_free(size.saturating_add(MARGIN)) {
        note_shortage();
    }
    !is_short()
}

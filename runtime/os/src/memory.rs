//! Whether the process can spare us more memory.
//!
//! Rust aborts when an allocation fails. So whatever would take more memory asks [`has_room`] first, and does
//! without if there is none. What is left then belongs to the program and to the last profile.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::Relaxed};

/// What must be free beyond any request, for the small allocations that do not ask.
const MARGIN: usize = 8 << 20;
/// Enough for the report of about a thousand call paths.
const RESERVE_SIZE: usize = 12 << 20;

static HAS_BEEN_SHORT: AtomicBool = AtomicBool::new(false);
static RESERVE: AtomicPtr<u8> = AtomicPtr::new(null_mut());
/// The size of the files that have been mapped.
static FILES: AtomicU64 = AtomicU64::new(0);

/// New pages of zeros.
pub fn map(size: usize) -> Option<NonNull<u8>> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the mapping is new.
    let start = unsafe { libc::mmap(null_mut(), size, access, flags, -1, 0) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

/// Sets memory aside for the last profile and its report, once. Until then it takes only address space.
pub fn keep_reserve() {
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    if !HAS_TRIED.swap(true, Relaxed) && has_room(RESERVE_SIZE) {
        RESERVE.store(map(RESERVE_SIZE).map_or(null_mut(), NonNull::as_ptr), Relaxed);
    }
}

/// For a process that is ending: lets any allocator have the reserve.
pub fn release_reserve() {
    if let Some(start) = NonNull::new(RESERVE.swap(null_mut(), Relaxed)) {
        // SAFETY: it is the whole of a mapping that nothing uses.
        unsafe { libc::munmap(start.as_ptr().cast(), RESERVE_SIZE) };
    }
}

/// Whether anything has had to do without memory.
pub fn has_been_short() -> bool {
    HAS_BEEN_SHORT.load(Relaxed)
}

fn noted(is_granted: bool) -> bool {
    HAS_BEEN_SHORT.fetch_or(!is_granted, Relaxed);
    is_granted
}

/// Whether we may take `size` more bytes. Asking takes two system calls.
pub fn has_room(size: usize) -> bool {
    let size = size.saturating_add(MARGIN);
    // SAFETY: it is the whole of a mapping that nothing uses.
    noted(map(size).map(|start| unsafe { libc::munmap(start.as_ptr().cast(), size) }).is_some())
}

/// Whether we may map a file for the rest of the run. That takes only address space, which is free unless `ulimit -v`
/// limits it. All files then get a hundredth of the limit, or 16 MB if that is more.
pub fn may_map_file(size: u64) -> bool {
    // SAFETY: the pointer is to a live `rlimit`.
    let limit =
        crate::descriptors::limit(|limit| unsafe { libc::getrlimit(libc::RLIMIT_AS, limit) });
    let add = |sum: u64| Some(sum + size).filter(|&sum| sum <= (limit / 100).max(16_000_000));
    has_room(size as usize) && noted(FILES.fetch_update(Relaxed, Relaxed, add).is_ok())
}

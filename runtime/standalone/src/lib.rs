//! What lets our shared libraries be loaded into any program: each has its own heap and its own unwinder.
//!
//! The C library's `malloc` would give each of our threads an arena of 64 MB of address space. It also waits for a
//! lock, which the code that a signal has interrupted may hold, and it has nothing in reserve when memory runs out.
//!
//! A `#[global_allocator]` will not do, because Rust programs link the same crates and choose their own. So the
//! build script has the linker bind the shared library's calls of `malloc` to the functions here.
//!
//! This crate serves the other crates of `timed-state`, which pin it to one version. None of it is a stable interface.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod heap;
mod pages;

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{NonNull, null_mut};

use self::heap::{Block, Contents};

/// What `malloc` promises.
const ALIGN: usize = 16;

fn to_c(block: Option<Block>) -> *mut c_void {
    block.map_or(null_mut(), |block| block.start().as_ptr().cast())
}

/// The functions below call none of each other, since the loader may send such a call to another library's heap.
fn allocate(size: usize) -> *mut c_void {
    to_c(Block::new(size, ALIGN, Contents::Any))
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_own_malloc(size: usize) -> *mut c_void {
    allocate(size)
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_own_calloc(count: usize, size: usize) -> *mut c_void {
    to_c(count.checked_mul(size).and_then(|size| Block::new(size, ALIGN, Contents::Zeros)))
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_own_posix_memalign(
    result: &mut *mut c_void,
    align: usize,
    size: usize,
) -> c_int {
    *result = to_c(Block::new(size, align.max(ALIGN), Contents::Any));
    if result.is_null() { libc::ENOMEM } else { 0 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timed_state_own_realloc(start: *mut c_void, size: usize) -> *mut c_void {
    match NonNull::new(start.cast()) {
        // SAFETY: the caller gives up a block that one of these functions has made.
        Some(start) => to_c(unsafe { Block::at(start) }.resize(size)),
        None => allocate(size),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timed_state_own_free(start: *mut c_void) {
    if let Some(start) = NonNull::new(start.cast()) {
        // SAFETY: the caller gives up a block that one of these functions has made.
        unsafe { Block::at(start) }.free();
    }
}

/// This is the one function of the C library whose result Rust's standard library passes to `free`.
#[unsafe(no_mangle)]
unsafe extern "C" fn timed_state_own_realpath(path: *const c_char, to: *mut c_char) -> *mut c_char {
    unsafe extern "C" {
        fn __realpath_chk(path: *const c_char, to: *mut c_char, size: usize) -> *mut c_char;
    }
    const SIZE: usize = libc::PATH_MAX as usize;
    let own = to.is_null().then(|| Block::new(SIZE, ALIGN, Contents::Any)).flatten();
    let buffer = NonNull::new(to).or(own.as_ref().map(|own| own.start().cast()));
    // SAFETY: the caller has given a path, and either buffer has the size that `realpath` needs.
    let found =
        buffer.map_or(null_mut(), |buffer| unsafe { __realpath_chk(path, buffer.as_ptr(), SIZE) });
    own.filter(|_| found.is_null()).into_iter().for_each(Block::free);
    found
}

// In a library that is loaded by `dlopen`, each thread calls `malloc` for its thread-local data, and ours would so get
// arenas. The loader finds that data a fixed place instead, if any of it is reached through a *descriptor*. aarch64
// reaches all in that way.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss.timed_state_described, \"awT\", @nobits",
    "timed_state_described: .zero 1",
    ".section .text.timed_state_describe, \"ax\", @progbits",
    "timed_state_describe: leaq timed_state_described@tlsdesc(%rip), %rax",
    "call *timed_state_described@tlscall(%rax)",
    "ret",
    ".section .init_array, \"aw\", @init_array",
    ".balign 8",
    ".quad timed_state_describe",
    ".popsection",
    options(att_syntax)
);

timed_state_os::on_load!(prepare_unwinder);

/// A C++ exception that passes through our code is handled by two unwinders, the program's and ours. Ours would
/// abort then unless it has filled in its table of registers, which it does at its first own use.
extern "C" fn prepare_unwinder() {
    timed_state_os::signals::is_in_handler();
}

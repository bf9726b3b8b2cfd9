//! The C types that the copies in a process share. No copy is ever unloaded, so all of them last for the whole run.
//!
//! They belong to one [`VERSION`], and only copies of the same version work together.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicU32};

use timed_state_core::caller::Caller;
use timed_state_core::key::Token;
use timed_state_core::polls::Polls;
use timed_state_core::recorder::notes::{Moved, Receipt};

use crate::directory::Entry;

/// Raise this with any change to [`Runtime`], to the types in its functions, to `Extent`'s numbers, or to an existing request. Adding a
/// request, or a tagged field to an argument, needs no new version.
pub(crate) const VERSION: u32 = 2;

// Snapshots and summaries pass between copies in the format of files.
const _: () = assert!(timed_state_profile::file::VERSION == 2, "raise the interface's version too");

/// The host's site for a state. A guest only hands it back.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct HostSite(pub(crate) std::ptr::NonNull<c_void>);

/// Leads the host to the calling thread's slot. In a library, finding that again would take a call of the loader.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct HostThread(pub(crate) *const c_void);

/// A strong reference to a call path in the host, as `Arc::into_raw` gives it. A guest only hands it back.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct HostRoute(pub(crate) std::ptr::NonNull<c_void>);

/// Bytes that are lent for the length of a call.
#[repr(C)]
pub(crate) struct Bytes {
    pub(crate) start: *const u8,
    pub(crate) length: usize,
}

/// Takes the answer to a request. Its first argument is the `asker` that came with the request.
pub(crate) type Answer = unsafe extern "C" fn(asker: *mut c_void, answer: Bytes);

/// Begins a call. The word's lowest four bits are the call's `Extent`, and its others mean nothing to the host.
type Enter = unsafe extern "C-unwind" fn(HostThread, u64, HostSite) -> Token;
/// Ends a call. The unused argument leaves the token in the register where both copies have it.
type Exit = unsafe extern "C-unwind" fn(HostThread, MaybeUninit<usize>, Token);

/// The host's hot path. None of these unwinds, but only a function that is declared so can end in a tail call.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Calls {
    pub(crate) enter_function: Enter,
    pub(crate) enter_guarded: Enter,
    pub(crate) exit_function: Exit,
    pub(crate) exit_guarded: Exit,
    /// Charges an amount to the thread's innermost call.
    pub(crate) add: unsafe extern "C-unwind" fn(metric: u32, amount: u64, HostThread),
}

/// One copy of this crate.
#[repr(C)]
pub(crate) struct Runtime {
    pub(crate) entry: Entry,
    /// The sum of its [`HostPriority`]s.
    pub(crate) priority: AtomicU32,
    /// In the first copy of this version: the host, once it is chosen.
    pub(crate) host: AtomicPtr<Runtime>,
    /// In the first copy of this version: the copy that times OpenMP's regions.
    pub(crate) of_openmp: AtomicPtr<Runtime>,

    pub(crate) calls: Calls,
    /// Gives the calling thread a slot. Null if the thread is in the host's own code.
    pub(crate) attach: extern "C" fn() -> HostThread,
    /// The calling thread, which need not have a slot.
    pub(crate) this_thread: extern "C" fn() -> HostThread,

    // These too are declared to unwind only for the sake of tail calls.
    /// Enters the wrapper of a library's function.
    pub(crate) enter_from: unsafe extern "C-unwind" fn(HostThread, HostSite, &Caller) -> Token,
    pub(crate) begin_poll: unsafe extern "C-unwind" fn(&mut Polls, HostSite, HostThread) -> Token,
    pub(crate) end_poll: unsafe extern "C-unwind" fn(&mut Polls, Token, is_last: bool, HostThread),
    pub(crate) charge: unsafe extern "C-unwind" fn(HostThread, &Moved),
    /// Writes the receipt for the thread's innermost call, and says whether there is one.
    pub(crate) receipt: unsafe extern "C-unwind" fn(HostThread, &mut MaybeUninit<Receipt>) -> bool,
    pub(crate) current_route: unsafe extern "C-unwind" fn(HostThread) -> Option<HostRoute>,
    /// Begins work for a call path, or for the root.
    pub(crate) adopt: unsafe extern "C-unwind" fn(HostThread, Option<HostRoute>) -> Token,
    pub(crate) clone_route: unsafe extern "C-unwind" fn(HostRoute),
    pub(crate) drop_route: unsafe extern "C-unwind" fn(HostRoute),
    pub(crate) depth_of_route: unsafe extern "C" fn(HostRoute) -> usize,

    pub(crate) state_id: unsafe extern "C" fn(HostSite) -> u32,
    /// Carries out one of the `requests`, and calls `answer` unless it does not know that one.
    pub(crate) serve:
        unsafe extern "C" fn(request: u32, arguments: Bytes, asker: *mut c_void, answer: Answer),
}

/// The reasons to make a copy the host. The copy with the highest sum is chosen.
#[derive(Clone, Copy)]
pub(crate) enum HostPriority {
    /// The program's copy probably gets the most calls, and reaches thread-local values faster than
    /// a library does.
    InProgram = 1,
    /// Each MPI call would make several requests if the wrappers' copy were a guest.
    WrapsMpi = 2,
    /// Only the host can sample stacks and name call sites.
    HasStacks = 4,
    /// It counts for nothing, and loses a tie. The preload library has this, since the program calls it least.
    OnlyIfNeeded = 8,
    /// Only this copy knows that `cargo timed-state` has built the program, and is to report.
    TimesWholeProgram = 16,
}

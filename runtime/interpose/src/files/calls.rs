//! The functions that the program calls in place of the C library's.
//!
//! A thread can be cancelled in any of them, which unwinds its stack. So no frame here has anything to drop, and the
//! call that is then left open ends with the thread.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::OnceLock;

use timed_state_core::key::Token;
use timed_state_core::recorder::local;
use timed_state_core::recorder::notes::Moved;
use timed_state_core::site::Site;
use timed_state_core::{boundary, fork, probe};
use timed_state_os::monotonic_ns;

use super::functions::{ALL, Direction, Effect, Function, STATES, Target};
use super::table::{self, Descriptor, File};
use crate::stand_in_list::StandInList;

/// Reading the clock for the file as well as for the state would double the cost of a short call. So after a
/// file's first calls, one short call in this many is timed for it.
const ONE_IN: u64 = 32;
const FIRST_CALLS: u64 = 256;
/// Copying this many bytes takes some microseconds, beside which the clock does not count.
const LONG_FROM: usize = 64 << 10;

/// What timing files needs of the runtime.
pub struct Timer {
    /// In the order of [`STATES`].
    pub sites: &'static [Site; STATES.len()],
    /// Whether any copy records.
    pub is_recording: fn() -> bool,
    /// Whether the calling thread is in a call of MPI. This may be in a signal's handler.
    pub is_in_mpi: fn() -> bool,
    /// A file is new to the table. This may be in a signal's handler.
    pub has_new_file: fn(),
    /// Charges bytes for which the thread's slot has no call.
    pub charge: fn(&Moved),
}

static FUNCTIONS: [Function; ALL.len()] = ALL;
pub(super) static TIMER: OnceLock<&Timer> = OnceLock::new();
pub(super) static LIST: StandInList<{ ALL.len() }> = StandInList::new({
    let (mut names, mut at) = ([c""; ALL.len()], 0);
    while at < ALL.len() {
        names[at] = ALL[at].name;
        at += 1;
    }
    names
});

/// All of these functions take only integers and pointers, and ignore the words after their own.
type Arguments = [usize; 5];
type Signature = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize) -> usize;

macro_rules! at {
    ($($index:literal)*) => { [$(stand_in::<$index> as *const ()),*] };
}

/// The variadic functions have none here.
pub(super) fn stand_ins() -> [*const (); ALL.len()] {
    #[rustfmt::skip]
    let plain: [_; ALL.len() - super::functions::VARIADIC] = at!(
        0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26
        27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48
    );
    std::array::from_fn(|index| plain.get(index).copied().unwrap_or(std::ptr::null()))
}

#[inline(always)]
unsafe fn pass_on(index: usize, [a, b, c, d, e]: Arguments) -> usize {
    // SAFETY: the caller has the program's own arguments for that function.
    unsafe { std::mem::transmute::<*const (), Signature>(LIST.next(index))(a, b, c, d, e) }
}

fn errno() -> c_int {
    // SAFETY: each thread has one.
    unsafe { *libc::__errno_location() }
}

/// Whether the calling thread's calls are the program's. A thread of ours even has descriptors of its own.
#[inline(always)]
fn is_program() -> bool {
    thread_local!(static IS_OURS: Cell<Option<bool>> = const { Cell::new(None) });
    let is_ours = IS_OURS.with(|known| {
        known.set(known.get().or_else(|| Some(timed_state_os::task::is_ours())));
        known.get()
    });
    is_ours == Some(false) && boundary::is_counting() && !fork::is_forked()
}

/// The timer, if the calling thread may change the tables. A child of `vfork` shares them, but not the descriptors.
fn timer_here() -> Option<&'static Timer> {
    TIMER.get().copied().filter(|it| is_program() && (it.is_recording)() && !fork::is_unannounced())
}

#[cold]
fn learn(descriptor: c_int, path: Option<&[u8]>) -> Option<&'static File> {
    let (timer, before) = (timer_here()?, errno());
    // MPI also opens files by calls that we do not see, such as `mkstemp`.
    let file = if path.is_none() && descriptor > libc::STDERR_FILENO && (timer.is_in_mpi)() {
        table::ignore(descriptor);
        None
    } else {
        table::learn(descriptor, path).inspect(|_| (timer.has_new_file)())
    };
    timed_state_os::set_errno(before);
    file
}

/// -1 for a stream that has none.
#[inline(always)]
unsafe fn descriptor_of(stream: usize) -> c_int {
    if stream == 0 {
        return -1;
    }
    // SAFETY: the program passes an open stream.
    let (before, descriptor) = (errno(), unsafe { libc::fileno(pointer(stream)) });
    if descriptor < 0 {
        timed_state_os::set_errno(before);
    }
    descriptor
}

/// # Safety
///
/// The arguments are those of a call of the function at `INDEX`.
pub(super) unsafe extern "C-unwind" fn stand_in<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
) -> usize {
    let (Function { target, effect, .. }, arguments) = (const { ALL[INDEX] }, [a, b, c, d, e]);
    // SAFETY: the list says what the arguments are.
    unsafe {
        let descriptor = match target {
            Target::Path(at) => return open(INDEX, arguments, at),
            Target::Descriptor(at) => arguments[at] as c_int,
            Target::Stream(at) => descriptor_of(arguments[at]),
        };
        match (effect, table::look_up(descriptor)) {
            (Effect::Close | Effect::Replace, known) => {
                close::<INDEX>(arguments, descriptor, known)
            }
            (_, Descriptor::Ignored) => pass_on(INDEX, arguments),
            (_, known) => {
                match known.file().filter(|_| is_program()).or_else(|| learn(descriptor, None)) {
                    Some(file) => timed::<INDEX>(arguments, file),
                    None => pass_on(INDEX, arguments),
                }
            }
        }
    }
}

/// Whether the file is a regular one shows only afterwards.
#[inline(never)]
unsafe fn open(index: usize, arguments: Arguments, path_at: usize) -> usize {
    // SAFETY: the program passes a path, or null to get an error.
    let path =
        (arguments[path_at] != 0).then(|| unsafe { CStr::from_ptr(pointer(arguments[path_at])) });
    let path = path.map(CStr::to_bytes).filter(|path| table::may_be_file(path));
    let timer = timer_here().filter(|_| path.is_some());
    let is_for_mpi = timer.is_some_and(|timer| (timer.is_in_mpi)());
    let enter = |timer: &Timer| probe::enter(&timer.sites[FUNCTIONS[index].state]);
    let token = timer.filter(|_| !is_for_mpi).map_or(Token::NONE, enter);
    // SAFETY: they are the program's arguments, and the result is what the list says.
    let (began, result) = (monotonic_ns(), unsafe { pass_on(index, arguments) });
    let ns = monotonic_ns() - began;
    probe::exit(token);
    let descriptor = match FUNCTIONS[index].effect {
        // SAFETY: as above.
        Effect::OpenStream => unsafe { descriptor_of(result) },
        _ => result as c_int,
    };
    if is_for_mpi {
        table::ignore(descriptor)
    } else {
        table::forget(descriptor)
    }
    if let Some(file) = (token != Token::NONE).then(|| learn(descriptor, path)).flatten() {
        file.count(0, false);
        file.add_time(ns);
    }
    result
}

#[inline(always)]
unsafe fn close<const INDEX: usize>(
    arguments: Arguments,
    descriptor: c_int,
    known: Descriptor,
) -> usize {
    // Once the call has freed the number, another thread may open a file under it.
    let is_replaced = matches!(FUNCTIONS[INDEX].effect, Effect::Replace);
    if is_program() && !matches!(known, Descriptor::Unknown) {
        table::forget(descriptor);
    }
    // SAFETY: they are the program's arguments.
    unsafe {
        match known {
            Descriptor::Of(file) if !is_replaced && timer_here().is_some() => {
                timed::<INDEX>(arguments, file)
            }
            _ => pass_on(INDEX, arguments),
        }
    }
}

/// After a system call the processor mispredicts returns and jumps, so each function has this without either.
#[inline(always)]
unsafe fn timed<const INDEX: usize>(arguments: Arguments, file: &File) -> usize {
    let Function { state, effect, .. } = const { ALL[INDEX] };
    let timer = TIMER.get();
    let token = timer.map_or(Token::NONE, |timer| probe::enter(&timer.sites[state]));
    let (Some(timer), true) = (timer, token != Token::NONE) else {
        // SAFETY: they are the program's arguments.
        return unsafe { pass_on(INDEX, arguments) };
    };
    let is_short = match effect {
        Effect::Bytes(_, Some(at)) => arguments[at] < LONG_FROM,
        Effect::Items(_, at) => arguments[at].saturating_mul(arguments[at + 1]) < LONG_FROM,
        Effect::Line | Effect::Text | Effect::Print | Effect::Scan => true,
        _ => false,
    };
    // The golden ratio spreads the chosen calls so that no period of the program's falls in step with them.
    let stands_for = match file.calls() {
        calls if !is_short || calls < FIRST_CALLS => 1,
        calls if calls.wrapping_mul(0x9e37_79b9_7f4a_7c15) <= u64::MAX / ONE_IN => ONE_IN,
        _ => 0,
    };
    let began = if stands_for > 0 { monotonic_ns() } else { 0 };
    // SAFETY: they are the program's arguments, and the list says what they and the result are.
    let (result, (direction, bytes)) = unsafe {
        let result = pass_on(INDEX, arguments);
        let length = |text: usize| libc::strlen(pointer(text));
        let moved = match effect {
            Effect::Bytes(direction, _) => (direction, result.cast_signed().max(0) as usize),
            Effect::Items(direction, at) => (direction, result.saturating_mul(arguments[at])),
            Effect::Line if result != 0 => (Direction::In, length(result)),
            Effect::Text if result as c_int >= 0 => (Direction::Out, length(arguments[0])),
            Effect::Print => (Direction::Out, (result as c_int).max(0) as usize),
            _ => (Direction::In, 0),
        };
        (result, moved)
    };
    if stands_for > 0 {
        file.add_time((monotonic_ns() - began) * stands_for);
    }
    let (bytes, is_read) = (bytes as u64, direction == Direction::In);
    file.count(bytes, is_read);
    if bytes > 0 {
        let moved = if is_read { Moved::Received { bytes } } else { Moved::Sent { bytes } };
        moved.charge_on(local::current()).unwrap_or_else(|| (timer.charge)(&moved));
    }
    probe::exit(token);
    result
}

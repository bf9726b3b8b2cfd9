//! Hearing of it when a task's body runs.
//!
//! libgomp calls a body with a pointer to its copy of the task's data, and with nothing else. So we lengthen the data,
//! put the program's body at its end, and give libgomp a body of ours that knows the length. There is one for each
//! of a fixed set of lengths, so they serve any number of tasks.

use std::cell::Cell;
use std::ptr;

use timed_state_core::boundary::uncounted;

use super::stand_ins::{Arguments, Function};
use super::team;

type Body = unsafe extern "C-unwind" fn(*mut u8);
type Copier = unsafe extern "C-unwind" fn(to: *mut u8, from: *mut u8);

/// Each is a quarter or less longer than the one before, since libgomp may put the data on the stack.
const fn length(row: usize, column: usize) -> usize {
    (4 + column) << (3 + row)
}

macro_rules! bodies {
    ($($row:literal)*) => { [$([body::<$row, 0>, body::<$row, 1>, body::<$row, 2>, body::<$row, 3>]),*] };
}

/// The longest is for more than 200 MB of data.
static BODIES: [[Body; 4]; 23] =
    bodies!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22);

unsafe extern "C-unwind" fn body<const ROW: usize, const COLUMN: usize>(data: *mut u8) {
    // SAFETY: libgomp passes a copy of the data that `make` has lengthened for this body.
    unsafe { run(data, length(ROW, COLUMN)) }
}

#[inline(never)]
unsafe fn run(data: *mut u8, length: usize) {
    // SAFETY: the program's body lies after its data, which it gets as it would have.
    team::run_task(|| unsafe { data.add(length).cast::<Body>().read_unaligned()(data) });
}

/// What the innermost call of [`make`] has for [`copy`], which libgomp calls before it returns.
#[derive(Clone, Copy)]
struct Making {
    body: usize,
    copier: Copier,
    length: usize,
}

thread_local!(static MAKING: Cell<Option<Making>> = const { Cell::new(None) });

/// For data that the program's own function has to copy, as C++ objects are.
unsafe extern "C-unwind" fn copy(to: *mut u8, from: *mut u8) {
    if let Some(Making { body, copier, length }) = MAKING.get() {
        // SAFETY: libgomp has made room for the lengthened data, and passes the program's own as the source.
        unsafe {
            copier(to, from);
            to.add(length).cast::<usize>().write_unaligned(body);
        }
    }
}

/// Calls `function`, which makes tasks.
///
/// # Safety
///
/// `arguments` are those of a call of it.
pub(super) unsafe fn make(function: Function, mut arguments: Arguments) -> usize {
    let [body, data, copier, size, align, ..] = arguments;
    let mut lengths = (0..4 * BODIES.len()).map(|at| (at, length(at / 4, at % 4)));
    let Some((at, length)) = lengths.find(|&(_, length)| length >= size) else {
        // SAFETY: the caller has promised that.
        return unsafe { function.call(arguments) };
    };
    arguments[0] = (BODIES.as_flattened()[at] as *const ()).expose_provenance();
    arguments[3] = length + size_of::<usize>();
    // SAFETY: the pointers are the program's, and our copy of the data is aligned as the program has asked.
    unsafe {
        let copier = ptr::with_exposed_provenance::<()>(copier);
        if let Some(copier) = std::mem::transmute::<*const (), Option<Copier>>(copier) {
            arguments[2] = (copy as *const ()).expose_provenance();
            let outer = MAKING.replace(Some(Making { body, copier, length }));
            let result = function.call(arguments);
            MAKING.set(outer);
            return result;
        }
        let (mut small, room) = ([0_u8; 192], arguments[3] + align);
        let mut large = uncounted(|| vec![0_u8; if room > small.len() { room } else { 0 }]);
        let buffer = if large.is_empty() { small.as_mut_ptr() } else { large.as_mut_ptr() };
        let own = buffer.add(buffer.align_offset(align.max(1)));
        if size > 0 {
            own.copy_from(ptr::with_exposed_provenance(data), size);
        }
        own.add(length).cast::<usize>().write_unaligned(body);
        arguments[1] = own.expose_provenance();
        let result = function.call(arguments);
        uncounted(|| drop(large));
        result
    }
}

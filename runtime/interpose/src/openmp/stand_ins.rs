//! The functions that the program calls in place of libgomp's.
//!
//! A stand-in takes as many arguments as the function that it stands for. Those past the sixth are on the stack,
//! and reading one too many could go past the end of a fiber's.

use std::sync::OnceLock;

use super::states::Wait;

/// Every argument of libgomp's functions is an integer or a pointer, and none takes more than this many. So all can be
/// called alike: a function ignores the words after its own.
pub(super) type Arguments = [usize; 11];

#[rustfmt::skip]
type Signature = unsafe extern "C-unwind" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> usize;

/// The address of a function of libgomp, or of one that the program gives it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Function(pub(super) usize);

impl Function {
    /// # Safety
    ///
    /// `arguments` begin with those that it expects.
    pub(super) unsafe fn call(self, [a, b, c, d, e, f, g, h, i, j, k]: Arguments) -> usize {
        let address = std::ptr::with_exposed_provenance::<()>(self.0);
        // SAFETY: C's calling conventions on 64-bit Linux let a caller pass more words than are used.
        unsafe {
            std::mem::transmute::<*const (), Signature>(address)(a, b, c, d, e, f, g, h, i, j, k)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Runs a region. Its first arguments are the region's body and that one's argument.
    Region,
    /// The same, and it reads the first word of the body's argument.
    RegionWithReductions,
    /// Starts a region, whose body the caller then runs itself. GCC used this before version 4.9.
    RegionStart,
    RegionEnd,
    Wait(Wait),
    /// Makes tasks.
    Tasks,
}

/// What a stand-in stands for, and what it does.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub(super) kind: Kind,
    pub(super) function: Function,
    /// It gets those two, and the arguments of a call of `function`.
    pub(super) act: unsafe fn(Kind, Function, Arguments) -> usize,
}

/// The stand-ins that take one number of arguments. They are handed out in order, and for good.
struct Table {
    roles: &'static [OnceLock<Role>],
    address: fn(usize) -> usize,
}

/// # Safety
///
/// `given` are the arguments of a call of the function of `role`.
#[inline(never)]
unsafe fn play(role: &OnceLock<Role>, given: &[usize]) -> usize {
    let (Role { kind, function, act }, mut arguments) = (*role.wait(), Arguments::default());
    arguments[..given.len()].copy_from_slice(given);
    // SAFETY: the caller has promised that.
    unsafe { act(kind, function, arguments) }
}

/// A table of 16 stand-ins for each row.
macro_rules! table {
    ($($argument:ident)*; $($row:literal)*) => {{
        const ROWS: usize = [$($row),*].len();
        type StandIn = unsafe extern "C-unwind" fn($($argument: usize),*) -> usize;
        static ROLES: [OnceLock<Role>; 16 * ROWS] = [const { OnceLock::new() }; 16 * ROWS];
        static STAND_INS: [[StandIn; 16]; ROWS] = [$(table!(@row $row; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*];
        unsafe extern "C-unwind" fn stand_in<const ROW: usize, const COLUMN: usize>($($argument: usize),*) -> usize {
            // SAFETY: the program has called this in place of the function that it stands for.
            unsafe { play(&ROLES[16 * ROW + COLUMN], &[$($argument),*]) }
        }
        Table { roles: &ROLES, address: |at| (STAND_INS.as_flattened()[at] as *const ()).expose_provenance() }
    }};
    (@row $row:literal; $($column:literal)*) => { [$(stand_in::<$row, $column>),*] };
}

/// How many arguments a function takes. Up to six are in registers, which can always be read.
#[derive(Clone, Copy)]
pub(super) enum Arity {
    Six,
    Seven,
    Eight,
    Ten,
    Eleven,
}

/// By their arity. Each has enough for eight OpenMP libraries in a process.
static TABLES: [Table; 5] = [
    table!(a b c d e f; 0 1 2 3 4 5 6 7 8 9 10),
    table!(a b c d e f g; 0 1 2),
    table!(a b c d e f g h; 0 1 2),
    table!(a b c d e f g h i j; 0),
    table!(a b c d e f g h i j k; 0),
];

/// The stand-in for `role`. `None` if all are taken.
pub(super) fn stand_in_for(arity: Arity, role: Role) -> Option<usize> {
    let Table { roles, address } = &TABLES[arity as usize];
    let is_it = |taken: &Role| (taken.kind, taken.function) == (role.kind, role.function);
    roles.iter().position(|taken| is_it(taken.get_or_init(|| role))).map(address)
}

pub(super) fn is_stand_in(address: usize) -> bool {
    TABLES.iter().any(|table| (0..table.roles.len()).any(|at| (table.address)(at) == address))
}

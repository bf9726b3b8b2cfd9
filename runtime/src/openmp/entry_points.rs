//! Standing between GCC's code and libgomp, which has no interface for tools.
//!
//! GCC turns a directive into a call of a `GOMP_*` function. Each such import is redirected to a *stand-in*, which
//! knows the kind of the function and where the import led. A process may hold several OpenMP libraries, as Python's
//! packages often do, and each object so keeps its own.

#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::{Once, OnceLock};

use super::team;
use crate::sys::objects::{self, Object, Watch};
use crate::warn::warn;

/// Every argument of these functions is an integer or a pointer, and none takes more than this many. So all can be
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
    Barrier,
    /// Makes tasks. Its first argument is their body.
    Tasks,
    TaskBody,
}

const ENTRY_POINTS: [(&CStr, Kind); 27] = [
    (c"GOMP_parallel", Kind::Region),
    (c"GOMP_parallel_sections", Kind::Region),
    (c"GOMP_parallel_loop_static", Kind::Region),
    (c"GOMP_parallel_loop_dynamic", Kind::Region),
    (c"GOMP_parallel_loop_guided", Kind::Region),
    (c"GOMP_parallel_loop_runtime", Kind::Region),
    (c"GOMP_parallel_loop_nonmonotonic_dynamic", Kind::Region),
    (c"GOMP_parallel_loop_nonmonotonic_guided", Kind::Region),
    (c"GOMP_parallel_loop_nonmonotonic_runtime", Kind::Region),
    (c"GOMP_parallel_loop_maybe_nonmonotonic_runtime", Kind::Region),
    (c"GOMP_parallel_reductions", Kind::RegionWithReductions),
    (c"GOMP_parallel_start", Kind::RegionStart),
    (c"GOMP_parallel_sections_start", Kind::RegionStart),
    (c"GOMP_parallel_loop_static_start", Kind::RegionStart),
    (c"GOMP_parallel_loop_dynamic_start", Kind::RegionStart),
    (c"GOMP_parallel_loop_guided_start", Kind::RegionStart),
    (c"GOMP_parallel_loop_runtime_start", Kind::RegionStart),
    (c"GOMP_parallel_end", Kind::RegionEnd),
    (c"GOMP_barrier", Kind::Barrier),
    (c"GOMP_barrier_cancel", Kind::Barrier),
    (c"GOMP_loop_end", Kind::Barrier),
    (c"GOMP_loop_end_cancel", Kind::Barrier),
    (c"GOMP_sections_end", Kind::Barrier),
    (c"GOMP_sections_end_cancel", Kind::Barrier),
    (c"GOMP_task", Kind::Tasks),
    (c"GOMP_taskloop", Kind::Tasks),
    (c"GOMP_taskloop_ull", Kind::Tasks),
];

/// How the names of the libraries that have those begin: GCC's, LLVM's and Intel's.
const LIBRARIES: [&str; 3] = ["libgomp", "libomp", "libiomp"];

const STAND_INS: usize = 256;
/// What each stand-in stands for. They are handed out in order, and for good.
static ROLES: [OnceLock<(Kind, Function)>; STAND_INS] = [const { OnceLock::new() }; STAND_INS];

#[rustfmt::skip]
#[allow(clippy::too_many_arguments)]
unsafe extern "C-unwind" fn stand_in<const ROW: usize, const COLUMN: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize, j: usize, k: usize,
) -> usize {
    // SAFETY: the program has called this in place of the function that it stands for.
    unsafe { act(16 * ROW + COLUMN, &[a, b, c, d, e, f, g, h, i, j, k]) }
}

macro_rules! stand_ins {
    ($($row:literal)*; $columns:tt) => { [$(stand_ins!(@row $row $columns)),*] };
    (@row $row:literal [$($column:literal)*]) => { [$(stand_in::<$row, $column>),*] };
}

static ADDRESSES: [[Signature; 16]; STAND_INS / 16] =
    stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]);

/// The stand-in for `function`. `None` if all are taken.
fn stand_in_for(kind: Kind, function: Function) -> Option<usize> {
    let role = (kind, function);
    let number = ROLES.iter().position(|taken| *taken.get_or_init(|| role) == role)?;
    Some((ADDRESSES.as_flattened()[number] as *const ()).expose_provenance())
}

/// # Safety
///
/// `arguments` are those of a call of the function that stand-in `number` stands for.
#[inline(never)]
unsafe fn act(number: usize, arguments: &Arguments) -> usize {
    let (mut arguments, (kind, function)) = (*arguments, *ROLES[number].wait());
    // SAFETY: each function gets the program's arguments, but for a body that does the same as theirs.
    unsafe {
        match kind {
            Kind::Region | Kind::RegionWithReductions => {
                let result = function.call(team::open(kind, arguments));
                team::close(kind);
                result
            }
            Kind::RegionStart => function.call(team::open(kind, arguments)),
            Kind::RegionEnd => {
                let result = team::wait(|| function.call(arguments));
                team::close(Kind::RegionStart);
                result
            }
            Kind::Barrier => team::wait(|| function.call(arguments)),
            Kind::Tasks => {
                let body = Function(arguments[0]);
                arguments[0] = stand_in_for(Kind::TaskBody, body).unwrap_or(body.0);
                function.call(arguments)
            }
            Kind::TaskBody => team::run_task(|| function.call(arguments)),
        }
    }
}

fn is_openmp(library: &CStr) -> bool {
    LIBRARIES.iter().any(|start| library.to_bytes().starts_with(start.as_bytes()))
}

fn entry_point(name: &CStr) -> Option<(&'static CStr, Kind)> {
    ENTRY_POINTS.into_iter().find(|&(known, _)| known == name)
}

/// Where the loader would send a call that has yet to be made.
#[derive(Default)]
struct Definitions {
    global: HashMap<&'static CStr, usize>,
    by_library: HashMap<CString, HashMap<&'static CStr, usize>>,
}

impl Definitions {
    /// `None` if no OpenMP library is loaded.
    fn find() -> Option<Self> {
        let mut found = Self::default();
        objects::each(|object| {
            if let Some(library) = object.soname().filter(|&name| is_openmp(name)) {
                let own =
                    object.exports().filter_map(|(name, at)| Some((entry_point(name)?.0, at)));
                found.by_library.insert(library.to_owned(), own.collect());
            }
        });
        let names = found.by_library.values().flat_map(|own| own.keys().copied());
        found.global =
            names.filter_map(|name| Some((name, objects::global_symbol(name)?))).collect();
        Some(found).filter(|found| !found.by_library.is_empty())
    }

    fn for_object(&self, object: &Object<'_>, name: &CStr) -> Option<usize> {
        let mut own = object.needs().filter_map(|library| self.by_library.get(library)?.get(name));
        self.global.get(name).or_else(|| own.next()).copied()
    }
}

/// Redirects the imports of the objects that have been loaded since the last time.
pub(super) fn redirect() {
    static LOADED: Watch = Watch::new();
    static WARNED: Once = Once::new();
    let is_stand_in = |target| ADDRESSES.as_flattened().iter().any(|&own| own as usize == target);
    let mut failure = None;
    LOADED.catch_up(Definitions::find, |definitions, object| {
        if !object.needs().any(is_openmp) {
            return;
        }
        for import in object.imports() {
            let Some((name, kind)) = entry_point(import.name) else { continue };
            let target = import.target().or_else(|| definitions.for_object(object, name));
            let target = target.filter(|&target| !is_stand_in(target)).map(Function);
            if let Some(stand_in) = target.and_then(|target| stand_in_for(kind, target)) {
                // SAFETY: the stand-in passes each call on to where it would have gone.
                failure = failure.take().or(unsafe { import.redirect(stand_in) }.err());
            }
        }
    });
    if let Some(error) = failure {
        WARNED.call_once(|| {
            warn(format_args!("OpenMP's regions are not timed: cannot redirect a call: {error}"));
        });
    }
}

//! Standing between GCC's code and libgomp, which has no interface for tools.
//!
//! GCC turns a directive into a call of a `GOMP_*` function. Each such import is redirected to a *stand-in*, which
//! knows the kind of the function and where the import led. A process may hold several OpenMP libraries, as Python's
//! packages often do, and each object so keeps its own.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::io;

use super::stand_ins::{Arguments, Arity, Function, Kind, Role, is_stand_in, stand_in_for};
use super::states::{self, Wait};
use super::timer::Timer;
use super::{ompt, tasks, team};
use crate::objects::{self, Object, Watch};

const ENTRY_POINTS: [(&CStr, Kind, Arity); 35] = [
    (c"GOMP_parallel", Kind::Region, Arity::Six),
    (c"GOMP_parallel_sections", Kind::Region, Arity::Six),
    (c"GOMP_parallel_loop_static", Kind::Region, Arity::Eight),
    (c"GOMP_parallel_loop_dynamic", Kind::Region, Arity::Eight),
    (c"GOMP_parallel_loop_guided", Kind::Region, Arity::Eight),
    (c"GOMP_parallel_loop_runtime", Kind::Region, Arity::Seven),
    (c"GOMP_parallel_loop_nonmonotonic_dynamic", Kind::Region, Arity::Eight),
    (c"GOMP_parallel_loop_nonmonotonic_guided", Kind::Region, Arity::Eight),
    (c"GOMP_parallel_loop_nonmonotonic_runtime", Kind::Region, Arity::Seven),
    (c"GOMP_parallel_loop_maybe_nonmonotonic_runtime", Kind::Region, Arity::Seven),
    (c"GOMP_parallel_reductions", Kind::RegionWithReductions, Arity::Six),
    (c"GOMP_parallel_start", Kind::RegionStart, Arity::Six),
    (c"GOMP_parallel_sections_start", Kind::RegionStart, Arity::Six),
    (c"GOMP_parallel_loop_static_start", Kind::RegionStart, Arity::Seven),
    (c"GOMP_parallel_loop_dynamic_start", Kind::RegionStart, Arity::Seven),
    (c"GOMP_parallel_loop_guided_start", Kind::RegionStart, Arity::Seven),
    (c"GOMP_parallel_loop_runtime_start", Kind::RegionStart, Arity::Six),
    (c"GOMP_parallel_end", Kind::RegionEnd, Arity::Six),
    (c"GOMP_barrier", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_barrier_cancel", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_loop_end", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_loop_end_cancel", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_sections_end", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_sections_end_cancel", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_single_copy_start", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_single_copy_end", Kind::Wait(Wait::Barrier), Arity::Six),
    (c"GOMP_taskwait", Kind::Wait(Wait::Tasks), Arity::Six),
    (c"GOMP_taskwait_depend", Kind::Wait(Wait::Tasks), Arity::Six),
    (c"GOMP_taskgroup_end", Kind::Wait(Wait::Tasks), Arity::Six),
    (c"GOMP_critical_start", Kind::Wait(Wait::Critical), Arity::Six),
    (c"GOMP_critical_name_start", Kind::Wait(Wait::Critical), Arity::Six),
    (c"GOMP_ordered_start", Kind::Wait(Wait::Ordered), Arity::Six),
    (c"GOMP_task", Kind::Tasks, Arity::Ten),
    (c"GOMP_taskloop", Kind::Tasks, Arity::Eleven),
    (c"GOMP_taskloop_ull", Kind::Tasks, Arity::Eleven),
];

/// How the names of the libraries that have those begin: GCC's, LLVM's and Intel's.
const LIBRARIES: [&str; 3] = ["libgomp", "libomp", "libiomp"];

/// # Safety
///
/// `arguments` are those of a call of `function`.
unsafe fn act(kind: Kind, function: Function, arguments: Arguments) -> usize {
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
                let result = team::wait(Wait::Barrier, || function.call(arguments));
                team::close(Kind::RegionStart);
                result
            }
            Kind::Wait(wait) => team::wait(wait, || function.call(arguments)),
            Kind::Tasks => tasks::make(function, arguments),
        }
    }
}

fn is_openmp(library: &CStr) -> bool {
    LIBRARIES.iter().any(|start| library.to_bytes().starts_with(start.as_bytes()))
}

fn entry_point(name: &CStr) -> Option<(&'static CStr, Kind, Arity)> {
    let is_of_libgomp = name.to_bytes().starts_with(b"GOMP_");
    is_of_libgomp.then(|| ENTRY_POINTS.into_iter().find(|&(known, ..)| known == name))?
}

/// Where the loader would send a call that has yet to be made.
#[derive(Default)]
struct Definitions {
    global: HashMap<&'static CStr, usize>,
    /// The same for the function by which a library looks for a tool.
    tool: Option<usize>,
    by_library: HashMap<CString, HashMap<&'static CStr, usize>>,
}

impl Definitions {
    /// `None` if no OpenMP library is loaded.
    fn find() -> Option<Self> {
        let mut found = Self::default();
        objects::each(|object| {
            if let Some(library) = object.soname().filter(|&name| is_openmp(name)) {
                let own = ENTRY_POINTS
                    .iter()
                    .filter_map(|&(name, ..)| Some((name, object.export(name)?)));
                found.by_library.insert(library.to_owned(), own.collect());
            }
        });
        let names = found.by_library.values().flat_map(|own| own.keys().copied());
        found.global =
            names.filter_map(|name| Some((name, objects::global_symbol(name)?))).collect();
        (!found.by_library.is_empty())
            .then(|| Self { tool: objects::global_symbol(ompt::START), ..found })
    }

    fn for_object(&self, object: &Object<'_>, name: &CStr) -> Option<usize> {
        let mut own = object.needs().filter_map(|library| self.by_library.get(library)?.get(name));
        self.global.get(name).or_else(|| own.next()).copied()
    }
}

/// Redirects the imports of the objects that have been loaded since the last time, so that `timer` times them.
pub fn redirect(timer: &'static dyn Timer) -> io::Result<()> {
    static LOADED: Watch = Watch::new();
    states::set_timer(timer);
    let mut failure = None;
    LOADED.catch_up(Definitions::find, |definitions, object| {
        // A library may use OpenMP and leave it to the program to link that, as MKL's does.
        if object.soname().is_some_and(is_openmp) {
            failure = failure.take().or(ompt::offer(object, definitions.tool).err());
            return;
        }
        for import in object.imports() {
            let Some((name, kind, arity)) = entry_point(import.name) else { continue };
            let target = import.target().or_else(|| definitions.for_object(object, name));
            let target = target.filter(|&target| !is_stand_in(target)).map(Function);
            if let Some(stand_in) =
                target.and_then(|function| stand_in_for(arity, Role { kind, function, act }))
            {
                // SAFETY: the stand-in passes each call on to where it would have gone.
                failure = failure.take().or(unsafe { import.redirect(stand_in) }.err());
            }
        }
    });
    failure.map_or(Ok(()), Err)
}

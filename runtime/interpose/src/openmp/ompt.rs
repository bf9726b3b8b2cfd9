//! Regions in code from Clang and from Intel's compilers, whose libraries tell a tool of them through OMPT.
//!
//! Such a library looks for a tool by calling `ompt_start_tool`. We redirect that call, and so export no symbol that
//! could hide another tool's. The states are those that `team` gives GCC's code. The numbers are OpenMP 5's.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, ptr};

use timed_state_core::boundary::uncounted;
use timed_state_core::key::Extent;
use timed_state_core::probe::Guarded;
use timed_state_os::per_thread::PerThread;

use super::idle::Idle;
use super::states::{self, Wait, timer};
use super::team;
use super::timer::Adopt;
use crate::objects::Object;

pub(super) const START: &CStr = c"ompt_start_tool";

const BEGIN: c_int = 1;

/// A word that the library keeps for us with each region and each task.
type Data = *mut usize;

struct Region {
    adopt: Adopt,
    idle: Idle,
}

/// What a thread is in. The library reports these in order, so they nest.
enum Open {
    /// A region that this thread has opened.
    Region {
        call: Guarded,
        region: Arc<Region>,
    },
    /// Its share of a region. A worker's has adopted the region's path, until the barrier at its end.
    Share {
        region: Option<Arc<Region>>,
        is_worker: bool,
        adopted: Option<Guarded>,
    },
    Wait {
        _call: Option<Guarded>,
    },
    /// A task that has interrupted the one with the data at `resumes`.
    Task {
        resumes: usize,
        _adopted: Option<Guarded>,
        idle_since: Option<(Arc<Region>, u64)>,
    },
}

static OPEN: PerThread<RefCell<Vec<Open>>> = PerThread::new();
/// The library's own function, which finds any other tool.
static NEXT: AtomicUsize = AtomicUsize::new(0);

fn push(open: Open) {
    uncounted(|| OPEN.with(|all| all.borrow_mut().push(open)));
}

fn pop_if(is_it: impl FnOnce(&mut Open) -> bool) -> Option<Open> {
    OPEN.with(|all| all.borrow_mut().pop_if(is_it)).flatten()
}

/// Gives `work` the thread's innermost share, if that is of a region which is timed here.
fn with_share<R>(work: impl FnOnce(&Arc<Region>, bool, &mut Option<Guarded>) -> R) -> Option<R> {
    OPEN.with(|all| {
        match all.borrow_mut().iter_mut().rfind(|it| matches!(it, Open::Share { .. }))? {
            Open::Share { region: Some(region), is_worker, adopted } => {
                Some(work(region, *is_worker, adopted))
            }
            _ => None,
        }
    })?
}

unsafe extern "C" fn parallel_begin(
    _: Data,
    _: usize,
    data: Data,
    _: c_uint,
    _: c_int,
    after_call: usize,
) {
    if !team::is_opening() {
        let call = Guarded::enter(states::of_region(after_call.wrapping_sub(1)), Extent::Guard);
        let region =
            uncounted(|| Arc::new(Region { adopt: timer().current_path(), idle: Idle::default() }));
        let address = Arc::as_ptr(&region).expose_provenance();
        push(Open::Region { call, region });
        let is_kept = OPEN.with(|all| matches!(all.borrow().last(), Some(Open::Region { .. })));
        // SAFETY: the library passes the region's word.
        unsafe { data.write(if is_kept == Some(true) { address } else { 0 }) };
    }
}

unsafe extern "C" fn parallel_end(data: Data) {
    // SAFETY: the library passes the region's word.
    let address = unsafe { data.as_ref() }.copied().unwrap_or(0);
    let is_it = |open: &mut Open| matches!(open, Open::Region { region, .. } if Arc::as_ptr(region).addr() == address);
    if let Some(Open::Region { call, region }) = pop_if(is_it) {
        if call.is_recorded() {
            timer().add_idle(region.idle.total_ns());
        }
        drop(call);
        uncounted(|| drop(region));
    }
}

/// A worker's share ends only when its next begins, so the barrier before that has to do the work.
unsafe extern "C" fn implicit_task(endpoint: c_int, data: Data, _: Data, _: c_uint, index: c_uint) {
    if endpoint != BEGIN {
        return uncounted(|| drop(pop_if(|open| matches!(open, Open::Share { .. }))));
    }
    // SAFETY: the word is 0, or from an `Arc` that the opener holds until all threads have finished.
    let region = unsafe { data.as_ref() }.filter(|&&address| address != 0).map(|&address| unsafe {
        let region = ptr::with_exposed_provenance::<Region>(address);
        Arc::increment_strong_count(region);
        Arc::from_raw(region)
    });
    let adopted = region.as_ref().filter(|_| index != 0).map(|region| (region.adopt)());
    push(Open::Share { region, is_worker: index != 0, adopted });
}

fn begin_wait(wait: Option<Wait>) {
    push(Open::Wait {
        _call: wait.map(|wait| Guarded::enter(states::of_wait(wait), Extent::Guard)),
    });
}

fn end_wait() {
    drop(pop_if(|open| matches!(open, Open::Wait { .. })));
}

extern "C" fn sync_region_wait(kind: c_int, endpoint: c_int, _: Data, _: Data, after_call: usize) {
    const IMPLICIT: c_int = 2;
    const TASKWAIT: c_int = 5;
    const TASKGROUP: c_int = 6;
    const END_OF_REGION: c_int = 9;
    if endpoint != BEGIN {
        return end_wait();
    }
    // Before OpenMP 5.1, the barrier at the end differs from others only in that a worker has not called for it.
    let is_last = kind == END_OF_REGION || (kind == IMPLICIT && after_call == 0);
    let wait = with_share(|region, is_worker, adopted| {
        if is_worker && is_last {
            *adopted = None;
            region.idle.begin();
            return None;
        }
        Some(if matches!(kind, TASKWAIT | TASKGROUP) { Wait::Tasks } else { Wait::Barrier })
    });
    begin_wait(wait.flatten());
}

fn wait_for_mutex(kind: c_int) -> Option<Wait> {
    const CRITICAL: c_int = 5;
    const ORDERED: c_int = 7;
    [(CRITICAL, Wait::Critical), (ORDERED, Wait::Ordered)]
        .into_iter()
        .find(|it| it.0 == kind)
        .map(|it| it.1)
}

extern "C" fn mutex_acquire(kind: c_int) {
    if let Some(wait) = wait_for_mutex(kind) {
        begin_wait(with_share(|_, _, _| wait));
    }
}

extern "C" fn mutex_acquired(kind: c_int) {
    wait_for_mutex(kind).inspect(|_| end_wait());
}

/// Threads run tasks while they wait. That time is the region's.
extern "C" fn task_schedule(prior: Data, status: c_int, next: Data) {
    const YIELD: c_int = 2;
    const SWITCH: c_int = 7;
    match pop_if(|open| matches!(open, Open::Task { resumes, .. } if *resumes == next.addr())) {
        Some(Open::Task { idle_since: Some((region, since_ns)), .. }) => {
            region.idle.resume(since_ns)
        }
        None if matches!(status, YIELD | SWITCH) => {
            let is_waiting =
                OPEN.with(|all| matches!(all.borrow().last(), Some(Open::Wait { .. })));
            let share = with_share(|region, is_worker, adopted| {
                (Arc::clone(region), is_worker && adopted.is_none())
            });
            let share = share.filter(|_| is_waiting == Some(true));
            let _adopted = share.as_ref().map(|(region, _)| (region.adopt)());
            let is_outermost =
                || OPEN.with(|all| matches!(&all.borrow()[..], [.., Open::Share { .. }, _]));
            let idle = share.filter(|&(_, is_idle)| is_idle && is_outermost() == Some(true));
            let idle_since = idle.map(|(region, _)| (region, timed_state_os::monotonic_ns()));
            push(Open::Task { resumes: prior.addr(), _adopted, idle_since });
        }
        _ => {}
    }
}

type Lookup =
    unsafe extern "C" fn(*const c_char) -> Option<unsafe extern "C" fn(c_int, *const ()) -> c_int>;

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(Lookup) -> c_int,
    finalize: extern "C" fn(),
    data: AtomicUsize,
}

unsafe extern "C" fn initialize(look_up: Lookup) -> c_int {
    let callbacks = [
        (3, parallel_begin as *const ()),
        (4, parallel_end as _),
        (6, task_schedule as _),
        (7, implicit_task as _),
        (16, sync_region_wait as _),
        (26, mutex_acquire as _),
        (27, mutex_acquired as _),
    ];
    // SAFETY: each callback takes the first arguments of its event.
    unsafe {
        let Some(set) = look_up(c"ompt_set_callback".as_ptr()) else { return 0 };
        callbacks.into_iter().for_each(|(event, callback)| _ = set(event, callback));
    }
    1
}

unsafe extern "C" fn start_tool(version: c_uint, library: *const c_char) -> *const c_void {
    extern "C" fn finalize() {}
    static TOOL: Tool = Tool { initialize, finalize, data: AtomicUsize::new(0) };
    type Start = unsafe extern "C" fn(c_uint, *const c_char) -> *const c_void;
    // SAFETY: this is the library's function of the same name, and the variable's name ends in a NUL.
    unsafe {
        let next = std::mem::transmute::<*const (), Start>(ptr::with_exposed_provenance(
            NEXT.load(Relaxed),
        ));
        // A library has room for one tool, and one that the user has asked for goes first.
        match next(version, library) {
            other
                if !other.is_null() || !libc::getenv(c"OMP_TOOL_LIBRARIES".as_ptr()).is_null() =>
            {
                other
            }
            _ => ptr::from_ref(&TOOL).cast(),
        }
    }
}

/// Has an OpenMP `library` find us when it starts. `global` is the function that the loader would give it.
pub(super) fn offer(library: &Object<'_>, global: Option<usize>) -> io::Result<()> {
    let Some(own) = library.export(START).filter(|&own| global.is_none_or(|it| it == own)) else {
        return Ok(());
    };
    _ = NEXT.compare_exchange(0, own, Relaxed, Relaxed);
    let mut imports =
        library.imports().filter(|import| import.name == START && import.target().is_none());
    // SAFETY: the stand-in passes the call on.
    imports.try_for_each(|import| unsafe {
        import.redirect((start_tool as *const ()).expose_provenance())
    })
}

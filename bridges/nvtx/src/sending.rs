//! Calls as ranges in the default domain, for a tool such as Nsight Systems.

use std::cell::Cell;
use std::ffi::{CString, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use timed_state_names::Table;

use crate::{Attributes, CALLBACKS, CORE, Callbacks, DOMAINS, GetExportTable, Module, ModuleTable};

/// The places of `nvtxRangePushEx` and `nvtxRangePop` in the table of `CORE`, and the length of each table.
const PUSH: usize = 8;
const POP: usize = 11;
const FUNCTIONS: usize = 16;
/// Calls that lie deeper are not passed on.
const MAX_DEPTH: usize = 128;

/// It is cleared once it is known that no tool listens.
static MAY_LISTEN: AtomicBool = AtomicBool::new(true);
static SLOTS: [[AtomicPtr<c_void>; FUNCTIONS]; 2] =
    [const { [const { AtomicPtr::new(null_mut()) }; FUNCTIONS] }; 2];
/// By the address of a state's declaration.
static RANGES: Table<Attributes, 8192> = Table::new();

/// The keys of a thread's ranges, outermost first. `depth` also counts those that have no room.
struct Open {
    depth: Cell<usize>,
    keys: [Cell<usize>; MAX_DEPTH],
}

thread_local! {
    static OPEN: Open = const { Open { depth: Cell::new(0), keys: [const { Cell::new(0) }; MAX_DEPTH] } };
}

/// What a range shows.
pub struct Look {
    /// The state's name.
    pub name: String,
    /// Its red, green and blue.
    pub color: [u8; 3],
}

/// False once it is known that no tool listens.
#[inline(always)]
pub fn may_listen() -> bool {
    MAY_LISTEN.load(Relaxed)
}

#[inline(always)]
fn find(key: usize) -> Option<&'static Attributes> {
    RANGES.find(key as u64, |_| true).map(|(_, range)| range)
}

/// Begins a range of the state with this `key`. If that has not been [described](describe), it calls `otherwise`.
#[inline(always)]
pub fn push(key: usize, otherwise: impl FnOnce()) {
    let Some(range) = find(key) else { return otherwise() };
    let keep =
        |open: &Open| open.keys.get(open.depth.replace(open.depth.get() + 1)).map(|it| it.set(key));
    if OPEN.with(keep).is_some() {
        tell_push(range);
    }
}

/// Ends the innermost range with `key`, if the thread has one.
#[cold]
#[inline(never)]
pub extern "C" fn pop(key: usize) {
    let is_innermost = |open: &Open| {
        let below = open.depth.get().wrapping_sub(1);
        open.keys.get(below).filter(|top| top.get() == key).map(|_| open.depth.set(below))
    };
    match OPEN.with(is_innermost) {
        Some(()) => tell_pop(),
        None => pop_from_below(key),
    }
}

/// Ranges have to nest, so those that began later and are still open end too, and begin again.
#[cold]
#[inline(never)]
extern "C" fn pop_from_below(key: usize) {
    OPEN.with(|open| {
        let Some(keys) = open.keys.get(..open.depth.get()) else {
            return open.depth.set(open.depth.get() - 1);
        };
        let Some(at) = keys.iter().rposition(|own| own.get() == key) else { return };
        keys[at..].iter().for_each(|_| tell_pop());
        for pair in keys[at..].windows(2) {
            pair[0].set(pair[1].get());
            find(pair[0].get()).into_iter().for_each(|range| tell_push(range));
        }
        open.depth.set(keys.len() - 1);
    });
}

#[inline(always)]
fn tell_push(range: *const Attributes) {
    // SAFETY: no range is described unless the tool has put its function here, and a range is never freed.
    unsafe {
        let push: unsafe extern "C" fn(*const Attributes) -> c_int =
            std::mem::transmute(SLOTS[0][PUSH].load(Relaxed));
        push(range);
    }
}

#[inline(always)]
fn tell_pop() {
    // SAFETY: as above.
    unsafe {
        std::mem::transmute::<*mut c_void, unsafe extern "C" fn() -> c_int>(
            SLOTS[0][POP].load(Relaxed),
        )()
    };
}

/// Makes a state known, and loads the tool if it is the first. The error says why a tool that is named does not listen.
pub fn describe(key: usize, look: impl FnOnce() -> Look) -> Result<(), String> {
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    static LISTENS: AtomicBool = AtomicBool::new(false);
    // A thread that waited for another here could hold the loader's lock. So its ranges are left out meanwhile.
    if !HAS_TRIED.swap(true, Relaxed) {
        let listens = load_tool();
        MAY_LISTEN.store(listens == Ok(true), Relaxed);
        LISTENS.store(listens?, Release);
    }
    let is_new = find(key).is_none() && RANGES.count() < 4096;
    if is_new && LISTENS.load(Acquire) {
        let Look { name, color: [red, green, blue] } = look();
        let name = CString::new(name.replace('\0', " ")).unwrap_or_default();
        let range = Attributes {
            version: Attributes::VERSION,
            size: size_of::<Attributes>() as u16,
            color_type: Attributes::ARGB,
            color: u32::from_be_bytes([0xff, red, green, blue]),
            message_type: Attributes::TEXT,
            message: name.into_raw().expose_provenance(),
            ..Attributes::default()
        };
        RANGES.add(key as u64, range);
    }
    Ok(())
}

/// Whether a tool listens.
fn load_tool() -> Result<bool, String> {
    let Some(path) = std::env::var_os(crate::VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(false);
    };
    let failure =
        |what: &str| Err(format!("{}, which {} names, {what}", path.display(), crate::VARIABLE));
    let name = CString::new(path.clone().into_vec()).unwrap_or_default();
    // SAFETY: the names end in a NUL, and NVTX gives the function this type. The library is never closed.
    let is_accepted = unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() {
            libc::dlerror();
            return failure("cannot be loaded");
        }
        let [ours, begin] = [c"timed_state_preloaded", c"InitializeInjectionNvtx2"]
            .map(|symbol| libc::dlsym(library, symbol.as_ptr()));
        libc::dlerror();
        // Our own receiver would make each range a second state.
        if !ours.is_null() {
            return Ok(false);
        }
        !begin.is_null()
            && std::mem::transmute::<*mut c_void, unsafe extern "C" fn(GetExportTable) -> c_int>(
                begin,
            )(export_table)
                != 0
    };
    match is_accepted {
        true => Ok([PUSH, POP].iter().all(|&at| !SLOTS[0][at].load(Relaxed).is_null())),
        false => failure("does not accept NVTX's ranges"),
    }
}

extern "C" fn export_table(which: u32) -> *const c_void {
    /// `NvtxExportTableVersionInfo`, which has the number 3.
    #[repr(C)]
    struct Version(usize, u32, u32, extern "C" fn(u32));
    extern "C" fn ignore_version(_: u32) {}

    static OF_CALLBACKS: Callbacks =
        Callbacks { size: size_of::<Callbacks>(), get_table: Some(get_table) };
    static OF_VERSION: Version =
        Version(size_of::<Version>(), Attributes::VERSION as u32, 0, ignore_version);
    match which {
        CALLBACKS => ptr::from_ref(&OF_CALLBACKS).cast(),
        3 => ptr::from_ref(&OF_VERSION).cast(),
        _ => ptr::null(),
    }
}

unsafe extern "C" fn get_table(
    module: Module,
    table: *mut ModuleTable,
    last: *mut c_uint,
) -> c_int {
    let Some(at) = [CORE, DOMAINS].iter().position(|&known| known == module) else { return 0 };
    // The first and the last pointer are null, as in NVTX's own tables.
    let place = |index: usize| {
        SLOTS[at].get(index).filter(|_| index > 0).map_or(null_mut(), |it| it.as_ptr().cast())
    };
    let places = Vec::from_iter((0..=FUNCTIONS).map(place)).leak();
    // SAFETY: the tool passes null, or room for each.
    unsafe {
        table.as_mut().into_iter().for_each(|table| *table = places.as_ptr());
        last.as_mut().into_iter().for_each(|last| *last = FUNCTIONS as c_uint);
    }
    1
}

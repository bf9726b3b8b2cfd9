//! NVTX's ranges. `timed-state-nvtx` describes how a binary hands its calls to a tool.

use std::borrow::Cow;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use libc::wchar_t;
use timed_state::__companion::behind_boundary;
use timed_state::State;
use timed_state_nvtx::{
    Attributes, CALLBACKS, CORE, Callbacks, DOMAINS, GetExportTable, in_domain,
};

use crate::mistake::Mistake;
use crate::names::{Handle, Names, Tool, bytes};
use crate::ranges::{self, Kind, Mark};

static NAMES: Names = Names::new();
static NVTX: Tool = Tool { group: "NVTX", readable: |name| Cow::Borrowed(name), names: &NAMES };

/// What a push and a pop return where no tool listens, so that the program sees no difference.
const NO_LEVEL: c_int = -2;
/// More ranges than this that other threads have ended are left open.
const MAX_ELSEWHERE: usize = 1024;

/// A domain only keeps its pushes apart from others. The default one is 0.
type Domain = u64;
type RangeId = u64;

/// The ranges that another thread than their own has ended.
static ELSEWHERE: Mutex<Vec<RangeId>> = Mutex::new(Vec::new());
static ANY_ELSEWHERE: AtomicBool = AtomicBool::new(false);

/// NVTX calls this once for each binary that uses it.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(export_table: Option<GetExportTable>) -> c_int {
    type Function = (usize, *const c_void);
    let core: [Function; 8] = [
        (4, start as _),
        (5, start_text as _),
        (6, start_wide as _),
        (7, end as _),
        (8, push as _),
        (9, push_text as _),
        (10, push_wide as _),
        (11, pop as _),
    ];
    let domains: [Function; 8] = [
        (in_domain::START, start_in as _),
        (in_domain::END, end_in as _),
        (in_domain::PUSH, push_in as _),
        (in_domain::POP, pop_in as _),
        (in_domain::REGISTER, register as _),
        (in_domain::REGISTER_WIDE, register_wide as _),
        (in_domain::CREATE, create_domain as _),
        (in_domain::CREATE_WIDE, create_wide_domain as _),
    ];
    // SAFETY: NVTX gives these types. Its struct says how large it is, and each table how long.
    unsafe {
        let callbacks =
            export_table.map_or(ptr::null(), |table| table(CALLBACKS)).cast::<Callbacks>();
        let is_whole = !callbacks.is_null() && (*callbacks).size >= size_of::<Callbacks>();
        let Some(get_table) = is_whole.then(|| (*callbacks).get_table).flatten() else {
            Mistake::UnknownVersion(0).tell(NVTX.group);
            return 0;
        };
        for (module, functions) in [(CORE, core), (DOMAINS, domains)] {
            let (mut table, mut length) = (ptr::null(), 0);
            if get_table(module, &mut table, &mut length) != 0 && !table.is_null() {
                for (at, function) in functions.into_iter().filter(|&(at, _)| at < length as usize)
                {
                    (*table.add(at)).as_mut().into_iter().for_each(|slot| *slot = function);
                }
            }
        }
    }
    1
}

/// # Safety
///
/// `text` is null or ends in a NUL.
#[cold]
unsafe fn wide_handle(text: *const wchar_t) -> Handle {
    // SAFETY: the caller has promised that.
    let units =
        (!text.is_null()).then(|| unsafe { std::slice::from_raw_parts(text, libc::wcslen(text)) });
    let letter = |&unit| char::from_u32(unit as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    let handle =
        || NVTX.handle(String::from_iter(units.unwrap_or_default().iter().map(letter)).as_bytes());
    behind_boundary(handle).unwrap_or(Handle(0))
}

/// # Safety
///
/// `attributes` is null, or is as NVTX describes it. It may be shorter than ours, if its size says so.
#[inline(always)]
unsafe fn state_of(attributes: *const Attributes) -> Option<State> {
    // SAFETY: the caller has promised that.
    unsafe {
        if attributes.is_null() {
            return NVTX.state_of(Handle(0));
        }
        let (version, size) = ((*attributes).version, usize::from((*attributes).size));
        if version > Attributes::VERSION || size < size_of::<Attributes>() {
            Mistake::UnknownVersion(version.into()).tell(NVTX.group);
            return NVTX.state_of(Handle(0));
        }
        let Attributes { message_type, message, .. } = *attributes;
        match message_type {
            Attributes::REGISTERED => NVTX.state_of(Handle(message)),
            Attributes::TEXT => NVTX.state(bytes(ptr::with_exposed_provenance(message))),
            Attributes::WIDE_TEXT => {
                NVTX.state_of(wide_handle(ptr::with_exposed_provenance(message)))
            }
            _ => NVTX.state_of(Handle(0)),
        }
    }
}

#[inline(always)]
fn begin(mark: Mark, state: Option<State>) {
    if ANY_ELSEWHERE.load(Relaxed) {
        end_those_ended_elsewhere();
    }
    ranges::begin(&NVTX, mark, state);
}

#[cold]
#[inline(never)]
fn end_those_ended_elsewhere() {
    // A forked child may have inherited the lock.
    if let Ok(mut ids) = ELSEWHERE.try_lock() {
        ids.retain(|&id| !ranges::try_end(&NVTX, Mark::new(Kind::Started, id)));
        ANY_ELSEWHERE.store(!ids.is_empty(), Relaxed);
    }
}

#[inline(always)]
fn pushed(domain: Domain, state: Option<State>) -> c_int {
    begin(Mark::new(Kind::Pushed, domain), state);
    NO_LEVEL
}

fn started(state: Option<State>) -> RangeId {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let id = NEXT.fetch_add(1, Relaxed);
    begin(Mark::new(Kind::Started, id), state);
    id
}

// The safety of all these rests on the program's passing what NVTX asks for.

unsafe extern "C" fn push_in(domain: Domain, attributes: *const Attributes) -> c_int {
    // SAFETY: see above.
    pushed(domain, unsafe { state_of(attributes) })
}

unsafe extern "C" fn push(attributes: *const Attributes) -> c_int {
    // SAFETY: see above.
    unsafe { push_in(0, attributes) }
}

unsafe extern "C" fn push_text(text: *const c_char) -> c_int {
    // SAFETY: see above.
    pushed(0, NVTX.state(unsafe { bytes(text) }))
}

unsafe extern "C" fn push_wide(text: *const wchar_t) -> c_int {
    // SAFETY: see above.
    pushed(0, NVTX.state_of(unsafe { wide_handle(text) }))
}

extern "C" fn pop_in(domain: Domain) -> c_int {
    ranges::end(&NVTX, Mark::new(Kind::Pushed, domain));
    NO_LEVEL
}

extern "C" fn pop() -> c_int {
    pop_in(0)
}

unsafe extern "C" fn start_in(_: Domain, attributes: *const Attributes) -> RangeId {
    // SAFETY: see above.
    started(unsafe { state_of(attributes) })
}

unsafe extern "C" fn start(attributes: *const Attributes) -> RangeId {
    // SAFETY: see above.
    unsafe { start_in(0, attributes) }
}

unsafe extern "C" fn start_text(text: *const c_char) -> RangeId {
    // SAFETY: see above.
    started(NVTX.state(unsafe { bytes(text) }))
}

unsafe extern "C" fn start_wide(text: *const wchar_t) -> RangeId {
    // SAFETY: see above.
    started(NVTX.state_of(unsafe { wide_handle(text) }))
}

extern "C" fn end_in(_: Domain, id: RangeId) {
    end(id);
}

extern "C" fn end(id: RangeId) {
    // NVTX defines 0 as no range.
    if id == 0 || ranges::try_end(&NVTX, Mark::new(Kind::Started, id)) {
        return;
    }
    Mistake::EndedElsewhere.tell(NVTX.group);
    behind_boundary(|| {
        let mut ids = ELSEWHERE.try_lock().ok()?;
        let too_many = ids.len().saturating_sub(MAX_ELSEWHERE);
        ids.drain(..too_many);
        ids.push(id);
        ANY_ELSEWHERE.store(true, Relaxed);
        Some(())
    });
}

unsafe extern "C" fn register(_: Domain, text: *const c_char) -> Handle {
    // SAFETY: see above.
    NVTX.handle(unsafe { bytes(text) })
}

unsafe extern "C" fn register_wide(_: Domain, text: *const wchar_t) -> Handle {
    // SAFETY: see above.
    unsafe { wide_handle(text) }
}

unsafe extern "C" fn create_domain(text: *const c_char) -> Domain {
    // SAFETY: see above.
    unsafe { register(0, text) }.0 as Domain
}

unsafe extern "C" fn create_wide_domain(text: *const wchar_t) -> Domain {
    // SAFETY: see above.
    unsafe { wide_handle(text) }.0 as Domain
}

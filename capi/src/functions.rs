//! The functions of `timed_state.h`. Each pointer to text is null, or leads to text that ends in a NUL.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};

use timed_state::__companion::{behind_boundary, define_foreign, redirect_new_libraries_if_main};
use timed_state::Role;

use crate::handles::{CounterHandle, StateHandle};
use crate::mistake::Mistake;
use crate::open_calls;

/// # Safety
///
/// `start` is null, or leads to text that ends in a NUL and outlives the result.
unsafe fn text<'a>(start: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller has promised that.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy())
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_init() {
    timed_state::builder().init();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timed_state_define(group: *const c_char, name: *const c_char) -> StateHandle {
    // SAFETY: the header asks that of both.
    unsafe { define(text(group), text(name), Role::Code) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timed_state_define_with_role(
    group: *const c_char,
    name: *const c_char,
    role: c_int,
) -> StateHandle {
    let known = usize::try_from(role).ok().and_then(|at| Role::ALL.get(at).copied());
    if known.is_none() {
        Mistake::UnknownRole(role).tell();
    }
    // SAFETY: as above.
    unsafe { define(text(group), text(name), known.unwrap_or(Role::Code)) }
}

fn define(group: Option<Cow<'_, str>>, name: Option<Cow<'_, str>>, role: Role) -> StateHandle {
    // The caller may be a plug-in that has only just been loaded.
    redirect_new_libraries_if_main();
    let Some(name) = name.filter(|name| !name.is_empty()) else {
        Mistake::NoText { function: "timed_state_define", argument: "name" }.tell();
        return StateHandle::NULL;
    };
    behind_boundary(|| StateHandle::of(define_foreign(&group.unwrap_or_default(), &name, role)))
        .unwrap_or(StateHandle::NULL)
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_begin(state: StateHandle) {
    open_calls::begin(state);
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_end(state: StateHandle) {
    open_calls::end(state);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timed_state_define_counter(
    name: *const c_char,
    unit: *const c_char,
) -> CounterHandle {
    // SAFETY: as above.
    let (name, unit) = unsafe { (text(name), text(unit)) };
    let Some(name) = name.filter(|name| !name.is_empty()) else {
        Mistake::NoText { function: "timed_state_define_counter", argument: "name" }.tell();
        return CounterHandle::NULL;
    };
    behind_boundary(|| CounterHandle::of(&name, &unit.unwrap_or_default()))
        .unwrap_or(CounterHandle::NULL)
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_count(counter: CounterHandle, amount: u64) {
    match counter.site() {
        // Both C and Fortran turn a negative number into such a one without a word.
        Some(_) if amount.cast_signed() < 0 => Mistake::NegativeAmount(amount.cast_signed()).tell(),
        Some(site) => site.add(amount),
        None => Mistake::bad_handle("timed_state_count", counter == CounterHandle::NULL).tell(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_step() {
    timed_state::step();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timed_state_set_metadata(key: *const c_char, value: *const c_char) {
    // SAFETY: as above.
    match unsafe { (text(key), text(value)) } {
        (Some(key), Some(value)) => timed_state::set_metadata(&key, value),
        (key, _) => {
            let argument = if key.is_none() { "key" } else { "value" };
            Mistake::NoText { function: "timed_state_set_metadata", argument }.tell();
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_pause() {
    timed_state::pause();
}

#[unsafe(no_mangle)]
extern "C" fn timed_state_resume() {
    timed_state::resume();
}

// From a static library, a linker takes only the parts that the program uses. So these two stand beside the functions.

#[cfg(target_os = "linux")]
#[used]
// SAFETY: the loader calls each function pointer in this section, which this is.
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn loaded() {
        timed_state::__companion::redirect_new_libraries();
    }
    loaded
};

#[cfg(target_os = "linux")]
#[used]
// SAFETY: as above, at exit.
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn exiting() {
        // A handler that ends the program leaves calls open by no mistake.
        if !timed_state_os::signals::is_in_handler() {
            behind_boundary(open_calls::abandon);
        }
    }
    exiting
};

//! A shared library with a copy of `timed-state` of its own. A test that wants several loads copies of the file.

use std::ffi::{CStr, c_char};

use timed_state::{CallPath, State, count, timed_state};

/// Calls `inner` inside a state with this name.
///
/// # Safety
///
/// `name` ends in a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn within(name: *const c_char, inner: extern "C" fn()) {
    // SAFETY: the caller has promised that.
    let _call = State::new("plug-in", unsafe { CStr::from_ptr(name) }.to_string_lossy()).enter();
    inner();
}

#[timed_state]
#[unsafe(no_mangle)]
pub extern "C" fn assemble() {
    count!("flops", 5);
}

#[timed_state]
pub fn never_entered() {}

/// Preloaded, this copy becomes the host before any other has been loaded. So the program's copy is a guest.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn loaded() {
        if std::env::var("LD_PRELOAD").is_ok_and(|list| list.contains("test_plugin")) {
            timed_state::__companion::Member::stay_dormant();
            _ = CallPath::current();
        }
    }
    loaded
};

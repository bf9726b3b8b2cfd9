//! Being told when the process ends or forks, and when a thread ends.

use std::ffi::c_void;

/// Runs `$hook` before `main`, or when a library that holds this crate is loaded.
#[cfg_attr(feature = "off", allow(unused_macros))]
macro_rules! on_load {
    ($hook:path) => {
        #[allow(unsafe_code)]
        #[used]
        // SAFETY: the loader calls each function pointer in this section, which this is.
        #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
        static ON_LOAD: extern "C" fn() = $hook;
    };
}
#[cfg_attr(feature = "off", allow(unused_imports))]
pub(crate) use on_load;

pub(crate) fn on_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a safe function that cannot unwind.
    unsafe { libc::atexit(hook) };
}

pub(crate) fn on_fork(
    before: extern "C" fn(),
    in_parent: extern "C" fn(),
    in_child: extern "C" fn(),
) {
    // SAFETY: the hooks are safe functions that cannot unwind.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// A function that runs when a thread ends. Unlike a `thread_local!` destructor it runs after all
/// of those, and can be armed again from any of them and from inside an allocator.
#[derive(Clone, Copy)]
pub(crate) struct ThreadExit(libc::pthread_key_t);

impl ThreadExit {
    pub(crate) fn new(hook: extern "C" fn(*mut c_void)) -> Option<Self> {
        stay_loaded(hook as *const c_void);
        let mut key = 0;
        // SAFETY: the pointer is to a live key, and the hook is a safe function that cannot unwind.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
    }

    /// Has the hook run for the calling thread.
    pub(crate) fn arm(self) {
        // SAFETY: the key is never deleted, and the value is never read through.
        unsafe { libc::pthread_setspecific(self.0, std::ptr::dangling()) };
    }
}

/// Keeps `dlclose` from unmapping the library that holds `code`, which threads have yet to call.
fn stay_loaded(code: *const c_void) {
    // SAFETY: `Dl_info` is plain data, `dladdr` fills it, and its name is used only on success.
    // `RTLD_NOLOAD` runs no code: it only marks a library that is loaded already.
    unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        if libc::dladdr(code, &mut info) != 0
            && libc::dlopen(
                info.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            )
            .is_null()
        {
            // The program itself is no library. Leave no error behind for its next `dlerror`.
            libc::dlerror();
        }
    }
}

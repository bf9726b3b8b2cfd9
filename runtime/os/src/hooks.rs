//! Being told when the process ends or forks, and when a thread ends.

use std::ffi::c_void;

/// Runs `$hook` before `main`, or when a library that holds this crate is loaded.
#[macro_export]
macro_rules! on_load {
    ($hook:path) => {
        #[allow(unsafe_code)]
        #[used]
        // SAFETY: the loader calls each function pointer in this section, which this is.
        #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
        pub(crate) static ON_LOAD: extern "C" fn() = $hook;
    };
}

/// Leaves an ELF note named `timed-state` in the program or library, which shows that it holds a copy of the runtime
/// before any of its code has run.
#[macro_export]
macro_rules! leave_note {
    () => {
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        #[used]
        // SAFETY: the section holds only notes, and this is one: the sizes of its name and its text, its kind, its name.
        #[unsafe(link_section = ".note.timed-state")]
        pub(crate) static NOTE: $crate::hooks::Note =
            $crate::hooks::Note([12, 0, 1], *b"timed-state\0");
    };
}

#[repr(C)]
pub struct Note(pub [u32; 3], pub [u8; 12]);

/// Runs `$hook` with the exit status, after the destructors of the program and of all its libraries. A library has to
/// call `stay_loaded` for that.
///
/// Destructors run inside the last of the `atexit` hooks, and glibc goes on with any hook that is added
/// meanwhile. So a destructor of ours adds this one.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[macro_export]
macro_rules! after_destructors {
    ($hook:path) => {
        #[allow(unsafe_code)]
        const _: () = {
            use std::ffi::c_void;
            unsafe extern "C" {
                fn __cxa_atexit(
                    hook: extern "C" fn(*mut c_void, status: i32),
                    argument: *mut c_void,
                    library: *mut c_void,
                ) -> i32;
            }
            extern "C" fn last(_: *mut c_void, status: i32) {
                $hook(status);
            }
            extern "C" fn destructor() {
                // SAFETY: the hook cannot unwind. Tied to no library, it is not run with ours.
                unsafe { __cxa_atexit(last, std::ptr::null_mut(), std::ptr::null_mut()) };
            }
            #[used]
            // SAFETY: the loader calls each function pointer in this section, which this is.
            #[unsafe(link_section = ".fini_array")]
            static DESTRUCTOR: extern "C" fn() = destructor;
        };
    };
}

/// Other C libraries have no such moment, so there the hook runs with the other `atexit` hooks, and gets 0.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
#[macro_export]
macro_rules! after_destructors {
    ($hook:path) => {
        const _: () = {
            extern "C" fn last() {
                $hook(0);
            }
            extern "C" fn loaded() {
                $crate::hooks::on_exit(last);
            }
            $crate::on_load!(loaded);
        };
    };
}

pub fn on_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a safe function that cannot unwind.
    unsafe { libc::atexit(hook) };
}

pub fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the hooks are safe functions that cannot unwind.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// A function that runs when a thread ends. Unlike a `thread_local!` destructor it runs after all
/// of those, and can be armed again from any of them and from inside an allocator.
#[derive(Clone, Copy)]
pub struct ThreadExit(libc::pthread_key_t);

impl ThreadExit {
    pub fn new(hook: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: the pointer is to a live key, and the hook is a safe function that cannot unwind.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
    }

    /// Has the hook run for the calling thread.
    pub fn arm(self) {
        // SAFETY: the key is never deleted, and the value is never read through.
        unsafe { libc::pthread_setspecific(self.0, std::ptr::dangling()) };
    }
}

/// The program or library that holds `address`.
pub fn object_at(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: `Dl_info` is plain data, which `dladdr` fills.
    unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        (libc::dladdr(std::ptr::without_provenance(address), &mut info) != 0).then_some(info)
    }
}

/// The shared library that holds `address`. `None` if the program itself does.
fn library_of(address: *const c_void) -> Option<libc::Dl_info> {
    #[cfg(target_os = "linux")]
    // SAFETY: it has no preconditions.
    let program = object_at(unsafe { libc::getauxval(libc::AT_PHDR) } as usize);
    #[cfg(not(target_os = "linux"))]
    let program = None::<libc::Dl_info>;
    let found = object_at(address.addr())?;
    program.is_none_or(|program| program.dli_fbase != found.dli_fbase).then_some(found)
}

fn own_library() -> Option<libc::Dl_info> {
    library_of(own_library as *const c_void)
}

/// The path of the shared library that holds `address`.
///
/// `dladdr` would wait for a `dlopen` on another thread, whose constructors may be waiting for a lock of the caller's.
#[cfg(target_os = "linux")]
pub fn library_at(address: *const c_void) -> Option<String> {
    struct Search {
        address: usize,
        path: Option<String>,
    }
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> i32 {
        // SAFETY: the loader describes a mapped object, and `search` is the pointer that is given below.
        unsafe {
            let (info, search) = (&*info, &mut *search.cast::<Search>());
            let in_file = search.address.wrapping_sub(info.dlpi_addr as usize);
            let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let is_here = segments.iter().any(|segment| {
                let offset = in_file.wrapping_sub(segment.p_vaddr as usize);
                segment.p_type == libc::PT_LOAD && offset < segment.p_memsz as usize
            });
            if is_here && !info.dlpi_name.is_null() {
                search.path =
                    Some(std::ffi::CStr::from_ptr(info.dlpi_name).to_string_lossy().into());
            }
            is_here.into()
        }
    }
    let mut search = Search { address: address.addr(), path: None };
    // SAFETY: `visit` gets the kind of pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.path.filter(|path| !path.is_empty())
}

#[cfg(not(target_os = "linux"))]
pub fn library_at(_: *const c_void) -> Option<String> {
    None
}

/// Whether this crate is known to be part of a shared library.
pub fn is_in_library() -> bool {
    cfg!(target_os = "linux") && own_library().is_some()
}

/// Keeps `dlclose` from unmapping our code, which threads and hooks have yet to run.
pub fn stay_loaded() {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: the name is that of a loaded library, and `RTLD_NOLOAD` runs no code.
    unsafe {
        if own_library().is_some_and(|own| libc::dlopen(own.dli_fname, flags).is_null()) {
            // Leave no error behind for the program's next `dlerror`.
            libc::dlerror();
        }
    }
}

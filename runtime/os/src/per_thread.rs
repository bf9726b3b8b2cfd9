//! A value for each thread, whose first use takes no lock.
//!
//! For a `thread_local!` that has a destructor, glibc takes the loader's lock. A library's constructor holds that
//! lock, and may be waiting for the thread, as for the workers of an OpenMP region.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::OnceLock;

/// Each thread's value begins as the default, and is dropped when that thread ends.
pub struct PerThread<T> {
    key: OnceLock<Option<libc::pthread_key_t>>,
    value: PhantomData<fn() -> T>,
}

impl<T: Default + 'static> PerThread<T> {
    #[allow(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        const { assert!(size_of::<T>() > 0) };
        Self { key: OnceLock::new(), value: PhantomData }
    }

    /// Gives `work` the calling thread's value. `None` if the system has no key or no memory for that.
    #[inline]
    pub fn with<R>(&'static self, work: impl FnOnce(&T) -> R) -> Option<R> {
        let key = (*self.key.get_or_init(Self::new_key))?;
        // SAFETY: the key has null or a value of `new_value`, which lives until the thread has left all its calls.
        let value = unsafe {
            libc::pthread_getspecific(key)
                .cast::<T>()
                .as_ref()
                .or_else(|| Self::new_value(key).as_ref())
        };
        value.map(work)
    }

    fn new_key() -> Option<libc::pthread_key_t> {
        let mut key = 0;
        // SAFETY: the pointer is to a live key, and the runtime keeps its library from being unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(Self::free)) } == 0).then_some(key)
    }

    /// It is null if that fails. The memory is not from the global allocator, which may charge it to a state.
    #[cold]
    fn new_value(key: libc::pthread_key_t) -> *const T {
        // SAFETY: the layout has a size, and the value is written before anything reads it.
        unsafe {
            let value = System.alloc(Layout::new::<T>()).cast::<T>();
            if !value.is_null() {
                value.write(T::default());
                if libc::pthread_setspecific(key, value.cast()) != 0 {
                    Self::free(value.cast());
                    return std::ptr::null();
                }
            }
            value
        }
    }

    /// # Safety
    ///
    /// `value` is from `new_value`, and is not used again.
    unsafe extern "C" fn free(value: *mut c_void) {
        // SAFETY: the caller has promised that.
        unsafe {
            value.cast::<T>().drop_in_place();
            System.dealloc(value.cast(), Layout::new::<T>());
        }
    }
}

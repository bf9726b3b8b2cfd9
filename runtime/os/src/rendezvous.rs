//! One word that all the copies of this crate in a process can find.
//!
//! A symbol will not do: a program exports none, and `RTLD_LOCAL` hides a library's. A variable of the environment
//! would outlive `exec`, and cannot be set safely beside other threads. But the C library keeps a table of folders by
//! name for `gettext`. That table belongs to the process, has a lock, and needs no system call. So the word is stored
//! there, as the "folder" of a domain that has no translations.

/// The word that the first caller in this process gave.
#[cfg(all(target_os = "linux", any(target_env = "gnu", target_env = "musl")))]
pub fn meet(own: usize) -> usize {
    use std::ffi::{CStr, c_char};
    use std::io::Write;

    const DOMAIN: &CStr = c"timed-state copies";
    unsafe extern "C" {
        fn bindtextdomain(domain: *const c_char, folder: *const c_char) -> *const c_char;
    }

    // SAFETY: the domain ends in a NUL, and a null folder only asks. The answer is null or text that lasts.
    let stored = unsafe {
        let folder = bindtextdomain(DOMAIN.as_ptr(), std::ptr::null());
        (!folder.is_null()).then(|| CStr::from_ptr(folder))
    };
    // For a domain that it does not know, glibc gives a real folder, which is no number.
    stored.and_then(|text| text.to_str().ok()?.parse().ok()).unwrap_or_else(|| {
        let mut digits = [0; 24];
        _ = write!(&mut digits[..], "{own}");
        // SAFETY: both end in a NUL, since no word has that many digits, and both are copied.
        unsafe { bindtextdomain(DOMAIN.as_ptr(), digits.as_ptr().cast()) };
        own
    })
}

/// Other systems' C libraries have no such table, so there each copy keeps to itself.
#[cfg(not(all(target_os = "linux", any(target_env = "gnu", target_env = "musl"))))]
pub fn meet(own: usize) -> usize {
    own
}

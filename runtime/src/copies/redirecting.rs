//! One copy times OpenMP's regions and the calls on files for the process, since an import can lead to only one stand-in.

use std::sync::OnceLock;

type FileSums = Vec<(String, timed_state_profile::FileIo)>;

static FILE_SUMS: OnceLock<fn() -> FileSums> = OnceLock::new();
static REDIRECT: OnceLock<fn()> = OnceLock::new();

/// Has the copy that first called this redirect the imports that are new. If that is this copy, `redirect` does it.
#[cfg(feature = "interpose")]
pub(crate) fn redirect_in_one_copy(redirect: fn()) {
    use super::GuestRequests;

    _ = REDIRECT.set(redirect);
    match crate::directory::claim(
        &super::choice::eldest().of_openmp,
        super::interface::Runtime::own(),
    ) {
        copy if copy.is_own() => redirect(),
        copy => copy.time_openmp_regions(),
    }
}

/// For the copy that was first.
pub(super) fn redirect_here() {
    REDIRECT.get().inspect(|redirect| redirect());
}

/// For the copy that times the calls on files.
#[cfg(all(feature = "interpose", target_os = "linux", target_pointer_width = "64"))]
pub(crate) fn set_file_sums(sums: fn() -> FileSums) {
    _ = FILE_SUMS.set(sums);
}

pub(super) fn file_sums_here() -> FileSums {
    FILE_SUMS.get().map(|sums| sums()).unwrap_or_default()
}

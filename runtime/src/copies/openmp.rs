//! One copy times OpenMP's regions for the process, since an import can lead to only one stand-in.

use std::sync::OnceLock;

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

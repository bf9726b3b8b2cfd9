//! Finding copies from the first release, which knows of no other copies and cannot be asked.
//!
//! Such a copy has written its output by the time that this one does. Nothing of it is lost: a report's file is set aside,
//! and its profile is a run of its own in the folder. But the user has to be told why there are two.

use crate::sys::objects::{self, Object};

/// The start of a message that only that release has. It stands here in capitals, so that we do not find ourselves.
const MARK: &[u8] = b"THE PRELOADED LIBRARY AND THE PROGRAM MAKE SEPARATE";

fn holds_one(object: &Object<'_>, mark: &[u8]) -> bool {
    // Few libraries but Rust's ask for this, so the others need not be read.
    let is_rust = || object.imports().any(|import| import.name == c"__cxa_thread_atexit_impl");
    let has_mark = |bytes: &[u8]| crate::sys::contains(bytes, mark);
    is_rust() && object.constant_bytes().any(has_mark)
}

/// A sentence that names the first such copy.
pub(crate) fn complaint() -> Option<String> {
    let (mark, mut place) = (std::hint::black_box(MARK).to_ascii_lowercase(), None);
    objects::each(|object| {
        if place.is_none() && holds_one(object, &mark) {
            place = Some(object.path().to_string_lossy().into_owned());
        }
    });
    let place = place?;
    Some(format!(
        "an older copy of timed-state in {} cannot join this one, and keeps a profile of its own; build both with one release of timed-state",
        if place.is_empty() { "the program" } else { &place }
    ))
}

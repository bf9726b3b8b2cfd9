//! Telling our own code from the program's.

use std::sync::OnceLock;

/// What a function of ours does.
pub(super) enum Part {
    /// Its time is overhead, with that of all that it calls.
    Recording,
    /// It may call the program, as an MPI wrapper or a timed allocator does.
    Adapter,
}

/// One of our crates.
pub struct OwnCrate {
    /// How the paths of its functions begin, such as `timed_state::`.
    pub prefix: &'static str,
    /// Where its source was when it was built. An inlined function can only be told by its file.
    pub source: &'static str,
    /// How the names begin of its modules that never call the program.
    pub recording_modules: &'static [&'static str],
}

const EVERY_MODULE: &[&str] = &[""];

static BELOW: [OwnCrate; 3] = [
    OwnCrate { prefix: "timed_state_os::", source: timed_state_os::SOURCE, recording_modules: &[] },
    OwnCrate {
        prefix: "timed_state_core::",
        source: timed_state_core::SOURCE,
        recording_modules: EVERY_MODULE,
    },
    OwnCrate {
        prefix: "timed_state_stacks::",
        source: concat!(env!("CARGO_MANIFEST_DIR"), "/src/"),
        recording_modules: EVERY_MODULE,
    },
];

static ABOVE: OnceLock<&[OwnCrate]> = OnceLock::new();

/// Tells of our crates on which this one does not depend.
pub fn set_own_crates(crates: &'static [OwnCrate]) {
    _ = ABOVE.set(crates);
}

/// `None` if the function with this `path`, whose line is in `file`, is not ours.
pub(super) fn part(path: &str, file: &str) -> Option<Part> {
    let crates = || BELOW.iter().chain(ABOVE.get().copied().unwrap_or_default());
    let by_path = crates().find_map(|own| Some((own, path.strip_prefix(own.prefix)?)));
    let found =
        by_path.or_else(|| crates().find_map(|own| Some((own, file.strip_prefix(own.source)?))));
    match found {
        Some((own, module))
            if own.recording_modules.iter().any(|name| module.starts_with(name)) =>
        {
            Some(Part::Recording)
        }
        Some(_) => Some(Part::Adapter),
        None => ["timed_state::", "timed_state_mpi::"]
            .iter()
            .any(|own| path.starts_with(own))
            .then_some(Part::Adapter),
    }
}

//! Places in a program's code. They hold names and no addresses, so ranks merge whatever their memory's
//! layout, and a saved run needs no binary.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::Arc;

const SYSTEM_LIBRARIES: [&str; 11] = [
    "libc.so",
    "libm.so",
    "libpthread.so",
    "ld-linux",
    "libgcc_s.so",
    "libstdc++.so",
    "libgomp.so",
    "libomp.so",
    "libiomp5.so",
    "libgfortran.so",
    "vdso",
];

/// Why a [`Location`] is not known in full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Gap {
    /// Nothing is missing that the user could add.
    #[default]
    None,
    /// The binary has no line table for it.
    NoLines,
    /// The same, in a binary that rustc built.
    NoRustLines,
    /// The binary has no symbol for it.
    Stripped,
    /// The binary's file could not be read, or was no longer the one that the process had loaded.
    Replaced,
}

/// A line of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// The demangled name. Code without a symbol has its binary's name in brackets.
    pub function: Arc<str>,
    /// The source file, or empty.
    pub file: Arc<str>,
    /// The line, or 0.
    pub line: u32,
    /// The file name of the program or library that holds the code.
    pub binary: Arc<str>,
    /// What that binary lacks.
    pub gap: Gap,
}

impl Location {
    /// How the names of the functions of Rust's and C++'s standard libraries begin.
    pub const STANDARD_NAMES: [&str; 3] = ["core::", "alloc::", "std::"];
    /// Stands for the outer frames of a stack that were not recorded.
    pub const UNKNOWN_CALLERS: &str = "(unknown callers)";
    /// In a stack from an MPI call that is in no state: parts the program's frames from those within the call.
    pub const CALL_OF_MPI: &str = "(call of MPI)";
    /// Stands for code that there was no room to list.
    pub const OTHER_CODE: &str = "(other code)";
    /// Stands for whatever ran while recording was paused.
    pub const PAUSED: &str = "(recording paused)";
    /// The innermost frame of a thread that keeps its core while it waits for another.
    pub const SPINNING: &str = "(spinning)";
    /// The function in which such a thread offers its core to others.
    pub const YIELDING: &str = "sched_yield";

    /// Whether `binary` names a library of the system or of a compiler, which nobody tunes.
    #[must_use]
    pub fn is_system_library(binary: &str) -> bool {
        SYSTEM_LIBRARIES.iter().any(|name| binary.starts_with(name))
    }

    /// Whether the stack with `frames`, outermost first, is that of a thread that waits.
    #[must_use]
    pub fn is_spinning(frames: &[&Self]) -> bool {
        frames.last().is_some_and(|innermost| &*innermost.function == Self::SPINNING)
    }

    /// Whether its line is in a crate that Cargo has downloaded, or in a header that is installed.
    #[must_use]
    pub fn is_of_dependency(&self) -> bool {
        ["/registry/src/", "/git/checkouts/"].iter().any(|part| self.file.contains(part))
            || self.file.starts_with("/usr/include/")
    }

    /// The frame that answers for a stack's time, among `frames` that come outermost first. It is the innermost
    /// that has a name and is no part of the system, of a standard library or of a dependency. Where there is none,
    /// a dependency's will do, and then any.
    pub fn answering<'a>(
        frames: impl DoubleEndedIterator<Item = &'a Self> + Clone,
    ) -> Option<&'a Self> {
        let can_be_changed = |frame: &&Self| {
            let path = frame.function.trim_start_matches(['<', '&']);
            let is_standard = Self::STANDARD_NAMES.iter().any(|name| path.starts_with(name));
            let has_name = !frame.binary.is_empty() && !frame.function.starts_with('[');
            has_name && !is_standard && !Self::is_system_library(&frame.binary)
        };
        let mut named = frames.clone().filter(can_be_changed);
        let own = named.clone().rfind(|frame| !frame.is_of_dependency());
        own.or_else(|| named.next_back()).or_else(|| frames.last())
    }

    /// A location of which only a name is known.
    #[must_use]
    pub fn named(function: &str) -> Self {
        Self { function: function.into(), ..Self::default() }
    }
}

/// A location's position in its [`Locations`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocationId(pub u32);

/// A list of locations that gives equal ones the same id.
#[derive(Clone, Debug, Default)]
pub struct Locations {
    list: Vec<Location>,
    /// Covers `list[..indexed]`. Most lists are only ever read, so it is filled on first use.
    index: HashMap<Location, LocationId>,
    indexed: usize,
}

impl Locations {
    /// The id of `location`, which is added if it is new.
    pub fn insert(&mut self, location: &Location) -> LocationId {
        for (at, known) in self.list.iter().enumerate().skip(self.indexed) {
            self.index.entry(known.clone()).or_insert(LocationId(at as u32));
        }
        self.indexed = self.list.len();
        self.index.get(location).copied().unwrap_or_else(|| {
            self.list.push(location.clone());
            LocationId(self.indexed as u32)
        })
    }

    /// Adds the locations of `other`, and returns what gives the id here of each.
    pub(crate) fn absorb(&mut self, other: &Self) -> impl Fn(LocationId) -> LocationId + use<> {
        let ids: Vec<_> = other.list.iter().map(|location| self.insert(location)).collect();
        move |id| ids[id.0 as usize]
    }

    /// The locations, by id.
    #[must_use]
    pub fn as_slice(&self) -> &[Location] {
        &self.list
    }

    pub(crate) fn has(&self, id: LocationId) -> bool {
        (id.0 as usize) < self.list.len()
    }
}

/// Each location gets its position as its id, even if an earlier one is equal.
impl FromIterator<Location> for Locations {
    fn from_iter<I: IntoIterator<Item = Location>>(list: I) -> Self {
        Self { list: list.into_iter().collect(), ..Self::default() }
    }
}

impl Index<LocationId> for Locations {
    type Output = Location;

    fn index(&self, id: LocationId) -> &Location {
        &self.list[id.0 as usize]
    }
}

impl PartialEq for Locations {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list
    }
}

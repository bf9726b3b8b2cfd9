//! The `static` that each declaration of a state leaves in the program.

use std::borrow::Cow;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering};

use timed_state_profile::{Color, Role, StateId, StateInfo};

use super::method_name::qualified;
use crate::copies::interface::HostSite;
use crate::recorder::key::{Gate, Key};

#[derive(Clone, Copy)]
#[doc(hidden)]
pub enum Name {
    Given(&'static str),
    /// A function's name, and the path of a type declared in its body.
    Function(&'static str, &'static str),
}

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Declaration {
    pub name: Name,
    pub group: &'static str,
    pub role: Role,
    pub color: Option<Color>,
    /// Doc comments, one line for each, with their indentation.
    pub description: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub end_line: u32,
    pub sample: u32,
    pub enabled: bool,
}

enum Source {
    /// As code, a declaration is smaller than as data, in which each string needs a relocation. It
    /// also keeps the gates, which every call reads, close together.
    Compiled(fn() -> Declaration),
    Defined(&'static Declaration),
}

#[repr(C)]
#[doc(hidden)]
pub struct Site {
    pub(crate) gate: Gate,
    /// Zero until the site is registered. In the host it is then the state's id plus one, and in a guest the
    /// host's site.
    link: AtomicUsize,
    source: Source,
}

/// One macro's sites, as `inventory` collects them.
#[doc(hidden)]
pub struct Sites(pub &'static [Site]);

inventory::collect!(Sites);

impl Site {
    pub const fn new(declare: fn() -> Declaration) -> Self {
        Self::with(Source::Compiled(declare))
    }

    /// The site of a state that is named at run time. It lasts for the rest of the run.
    pub(crate) fn leak(declaration: Declaration) -> &'static Self {
        Box::leak(Box::new(Self::with(Source::Defined(Box::leak(Box::new(declaration))))))
    }

    const fn with(source: Source) -> Self {
        Self { gate: Gate::new(Key::ASK), link: AtomicUsize::new(0), source }
    }

    pub(crate) fn declaration(&self) -> Declaration {
        match self.source {
            Source::Compiled(declare) => declare(),
            Source::Defined(declaration) => *declaration,
        }
    }

    pub(crate) fn link(&self) -> &AtomicUsize {
        &self.link
    }

    pub(crate) fn is_registered(&self) -> bool {
        self.link.load(Ordering::Relaxed) != 0
    }

    /// For the host.
    pub(crate) fn id(&self) -> Option<StateId> {
        self.link.load(Ordering::Relaxed).checked_sub(1).map(|id| StateId(id as u32))
    }

    pub(super) fn set_id(&self, id: StateId) {
        self.link.store(id.index() + 1, Ordering::Relaxed);
    }

    /// For a guest.
    #[inline(always)]
    pub(crate) fn in_host(&self) -> Option<HostSite> {
        let address = self.link.load(Ordering::Acquire);
        NonNull::new(ptr::with_exposed_provenance_mut(address)).map(HostSite)
    }
}

impl Declaration {
    pub(crate) fn name(&self) -> Cow<'static, str> {
        match self.name {
            Name::Given(name) => name.into(),
            Name::Function(name, marker) => qualified(name, marker),
        }
    }

    /// The description, without an id.
    pub(crate) fn info(&self) -> StateInfo {
        self.info_named(&self.name())
    }

    pub(super) fn info_named(&self, name: &str) -> StateInfo {
        self.info_as(self.group, name, self.description)
    }

    /// The same with texts that are not yet the declaration's.
    pub(crate) fn info_as(&self, group: &str, name: &str, description: &str) -> StateInfo {
        let mut info = StateInfo::new(group, name);
        info.role = self.role;
        info.color = self.color.unwrap_or(info.color);
        let lines: Vec<_> =
            description.trim().lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        info.description = lines.join("\n");
        info.file = self.file.to_owned();
        (info.line, info.end_line) = (self.line, self.end_line);
        info
    }
}

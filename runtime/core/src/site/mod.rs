//! The `static` that each declaration of a state leaves in the program.

mod method_name;

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use timed_state_profile::{Color, Role, StateId, StateInfo};

use self::method_name::qualified;
pub(crate) use self::method_name::spelled_out;
use crate::key::{Gate, Key};
use crate::tally::TallyRef;

#[derive(Clone, Copy)]
pub enum Name {
    Given(&'static str),
    /// A function's name, and the path of a type declared in its body.
    Function(&'static str, &'static str),
}

#[derive(Clone, Copy)]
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
    /// The sampling period, or [`Declaration::CALLS_ONLY`].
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
pub struct Site {
    pub gate: Gate,
    /// Zero until the site is registered. The registry then stores the state's id plus one. Where another registry
    /// mirrors the site, the word is that one's.
    link: AtomicUsize,
    source: Source,
    pub(crate) setup: &'static Setup,
}

/// What a call needs of the runtime before it can be recorded. Each site leads to it, because a state may be
/// entered before any other code of the runtime has run, even its constructor.
pub struct Setup {
    /// Sets the gate of a site that has yet to be registered.
    pub register: fn(&'static Site),
    /// Gives the calling thread a slot, unless it is suspended.
    pub attach: fn(),
    /// Has the ledger read a tally in the calling thread's slot, which has reached zero or is new.
    pub refill: fn(&'static Site, TallyRef),
}

/// One macro's sites, as `inventory` collects them.
pub struct Sites(pub &'static [Site]);

inventory::collect!(Sites);

/// Sites that are listed only once `are_in_use` says so.
pub struct OptionalSites {
    pub sites: &'static [Site],
    pub are_in_use: fn() -> bool,
}

inventory::collect!(OptionalSites);

impl Site {
    pub const fn new(declare: fn() -> Declaration, setup: &'static Setup) -> Self {
        Self::with(Source::Compiled(declare), setup)
    }

    /// The site of a state that is named at run time. It lasts for the rest of the run.
    pub fn leak(declaration: Declaration, setup: &'static Setup) -> &'static Self {
        Box::leak(Box::new(Self::with(Source::Defined(Box::leak(Box::new(declaration))), setup)))
    }

    const fn with(source: Source, setup: &'static Setup) -> Self {
        Self { gate: Gate::new(Key::ASK), link: AtomicUsize::new(0), source, setup }
    }

    pub fn declaration(&self) -> Declaration {
        match self.source {
            Source::Compiled(declare) => declare(),
            Source::Defined(declaration) => *declaration,
        }
    }

    #[inline(always)]
    pub fn link(&self) -> &AtomicUsize {
        &self.link
    }

    pub fn is_registered(&self) -> bool {
        self.link.load(Ordering::Relaxed) != 0
    }

    /// The state's id, for a site of this copy's registry.
    pub fn id(&self) -> Option<StateId> {
        self.link.load(Ordering::Relaxed).checked_sub(1).map(|id| StateId(id as u32))
    }

    pub(crate) fn set_id(&self, id: StateId) {
        self.link.store(id.index() + 1, Ordering::Relaxed);
    }
}

impl Declaration {
    /// The sampling period of a state that is only counted.
    pub const CALLS_ONLY: u32 = u32::MAX;

    /// A stretch of code with this identity and no other detail.
    pub const fn plain(group: &'static str, name: &'static str) -> Self {
        Self {
            name: Name::Given(name),
            group,
            role: Role::Code,
            color: None,
            description: "",
            file: "",
            line: 0,
            end_line: 0,
            sample: 1,
            enabled: true,
        }
    }

    pub fn name(&self) -> Cow<'static, str> {
        match self.name {
            Name::Given(name) => name.into(),
            Name::Function(name, marker) => qualified(name, marker),
        }
    }

    /// The description, without an id.
    pub fn info(&self) -> StateInfo {
        self.info_named(&self.name())
    }

    pub(crate) fn info_named(&self, name: &str) -> StateInfo {
        self.info_as(self.group, name, self.description)
    }

    /// The same with texts that are not yet the declaration's.
    pub fn info_as(&self, group: &str, name: &str, description: &str) -> StateInfo {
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

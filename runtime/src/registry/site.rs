//! The `static` that each declaration of a state leaves in the program.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};

use timed_state_profile::{Color, Role, StateId, StateInfo};

use super::method_name::qualified;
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
    id: AtomicU32,
    source: Source,
}

/// One macro's sites, as `inventory` collects them.
#[doc(hidden)]
pub struct Sites(pub &'static [Site]);

inventory::collect!(Sites);

const NO_ID: u32 = u32::MAX;

impl Site {
    pub const fn new(declare: fn() -> Declaration) -> Self {
        Self::with(Source::Compiled(declare))
    }

    /// The site of a state that is named at run time. It lasts for the rest of the run.
    pub(super) fn leak(declaration: Declaration) -> &'static Self {
        Box::leak(Box::new(Self::with(Source::Defined(Box::leak(Box::new(declaration))))))
    }

    const fn with(source: Source) -> Self {
        Self { gate: Gate::new(Key::ASK), id: AtomicU32::new(NO_ID), source }
    }

    pub(crate) fn declaration(&self) -> Declaration {
        match self.source {
            Source::Compiled(declare) => declare(),
            Source::Defined(declaration) => *declaration,
        }
    }

    pub(crate) fn id(&self) -> Option<StateId> {
        Some(StateId(self.id.load(Ordering::Relaxed))).filter(|id| id.0 != NO_ID)
    }

    pub(super) fn set_id(&self, id: StateId) {
        self.id.store(id.0, Ordering::Relaxed);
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
        let mut info = StateInfo::new(self.group, name);
        info.role = self.role;
        info.color = self.color.unwrap_or(info.color);
        let lines: Vec<_> = self
            .description
            .trim()
            .lines()
            .map(|line| line.strip_prefix(' ').unwrap_or(line))
            .collect();
        info.description = lines.join("\n");
        info.file = self.file.to_owned();
        (info.line, info.end_line) = (self.line, self.end_line);
        info
    }
}

use std::fmt;

/// What kind of work a state does. Reports and trace formats use it to classify states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Role {
    /// A function. The default for `#[timed_state]`.
    #[default]
    Function,
    /// A stretch of code. The default for every other state.
    Code,
    /// Communication between two ranks.
    PointToPoint,
    /// Synchronisation that moves no data.
    Barrier,
    /// A collective such as a broadcast or a scatter.
    OneToAll,
    /// A collective such as a reduction or a gather.
    AllToOne,
    /// A collective in which each rank needs data from every other.
    AllToAll,
    /// Any other collective.
    Collective,
    /// Reading or writing files.
    FileIo,
    /// One-sided communication.
    Rma,
    /// Allocating memory.
    Allocate,
    /// Resizing an allocation.
    Reallocate,
    /// Freeing memory.
    Deallocate,
    /// Waiting for a lock, or handling one.
    Lock,
}

impl Role {
    /// Every role.
    pub const ALL: &'static [Role] = &[
        Role::Function,
        Role::Code,
        Role::PointToPoint,
        Role::Barrier,
        Role::OneToAll,
        Role::AllToOne,
        Role::AllToAll,
        Role::Collective,
        Role::FileIo,
        Role::Rma,
        Role::Allocate,
        Role::Reallocate,
        Role::Deallocate,
        Role::Lock,
    ];

    /// The word used in attributes and in output, such as `point_to_point`.
    #[must_use]
    pub const fn name(self) -> &'static str {
        match self {
            Role::Function => "function",
            Role::Code => "code",
            Role::PointToPoint => "point_to_point",
            Role::Barrier => "barrier",
            Role::OneToAll => "one_to_all",
            Role::AllToOne => "all_to_one",
            Role::AllToAll => "all_to_all",
            Role::Collective => "collective",
            Role::FileIo => "file_io",
            Role::Rma => "rma",
            Role::Allocate => "allocate",
            Role::Reallocate => "reallocate",
            Role::Deallocate => "deallocate",
            Role::Lock => "lock",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

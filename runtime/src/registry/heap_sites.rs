//! The states of the global allocator.

use timed_state_profile::Role;

use super::site::{Declaration, Site};

fn declare(name: &'static str, role: Role, description: &'static str) -> Declaration {
    Declaration {
        role,
        description,
        enabled: false,
        file: file!(),
        line: line!(),
        end_line: line!(),
        ..Declaration::plain("MEM", name)
    }
}

/// Not in `inventory`: a program that does not use the allocator does not list them.
pub(crate) static SITES: [Site; 3] = [
    Site::new(|| declare("malloc", Role::Allocate, "An allocation by the global allocator.")),
    Site::new(|| declare("realloc", Role::Reallocate, "A reallocation by the global allocator.")),
    Site::new(|| declare("free", Role::Deallocate, "A deallocation by the global allocator.")),
];

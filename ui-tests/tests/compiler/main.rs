//! What the compiler and Clippy say to a user.

mod fresh_crate;
mod misuse;
mod neighbours;
mod two_versions;

//! A program that enters states in a constructor and in a destructor.

use timed_state::timed_state;

struct Mesh;

#[timed_state]
impl Default for Mesh {
    fn default() -> Self {
        Self
    }
}

/// It is named after its namesake has been entered.
#[timed_state]
impl Mesh {
    fn default() {}
}

#[timed_state]
extern "C" fn early() {
    <Mesh as Default>::default();
}

#[timed_state]
extern "C" fn late() {}

#[timed_state]
fn never() {}

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array.00200")]
static CONSTRUCTOR: extern "C" fn() = early;

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array.00200")]
static DESTRUCTOR: extern "C" fn() = late;

#[timed_state]
fn main() {
    if std::env::args().count() > 1 {
        never();
    }
    Mesh::default();
    std::process::exit(0);
}

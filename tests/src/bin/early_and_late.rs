//! A program that enters states in a constructor and in a destructor.

use timed_state::timed_state;

#[timed_state]
extern "C" fn early() {}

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
    std::process::exit(0);
}

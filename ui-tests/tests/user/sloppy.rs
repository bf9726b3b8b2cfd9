//! Each marked line deserves the warning that it names, and no other line deserves one.

use std::future::ready;

use timed_state::{timed, timed_state};

#[timed_state]
fn never_called() {} //~ never used

#[timed_state]
fn ignores(argument: u8) { //~ unused variable
    let local = 1; //~ unused variable
}

#[timed_state]
async fn ignores_later(
    mut constant: u8, //~ does not need to be mutable
    argument: u8, //~ unused variable
) -> u8 {
    let local = 1; //~ unused variable
    ready(constant).await
}

struct Grid;

#[timed_state]
impl Grid {
    fn never_called() {} //~ never used
}

#[timed_state]
#[must_use]
fn important() -> u8 {
    return 1; //~ unneeded `return`
}

fn main() {
    let _ = Grid;
    ignores(1);
    drop(ignores_later(1, 2));
    important(); //~ unused return value
    timed!("block", {
        let local = 1; //~ unused variable
    });
}

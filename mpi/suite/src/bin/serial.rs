//! A program without MPI: `mpi-serial STATE [MILLISECONDS]` sleeps in that state.

use std::time::Duration;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let state = timed_state::State::new("serial", arguments.next().unwrap());
    let milliseconds = arguments.next().map_or(0, |text| text.parse().unwrap());
    let _call = state.enter();
    std::thread::sleep(Duration::from_millis(milliseconds));
}

//! A program that declares no state, and so links none of the other tests' code.

use std::sync::mpsc::{Sender, channel};

use timed_state::{Backend, StateInfo};

struct Flushes(Sender<()>);

impl Backend for Flushes {
    fn describe(&mut self, state: &StateInfo) {
        panic!("{state:?} is declared");
    }

    fn flush(&mut self) {
        self.0.send(()).unwrap();
    }
}

#[test]
fn a_backend_learns_that_start_up_is_over() {
    let (sender, flushes) = channel();
    timed_state::builder().no_report().backend(Flushes(sender)).init();
    assert_eq!(flushes.try_iter().count(), 1);
}

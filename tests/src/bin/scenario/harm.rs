//! Programs whose own data we could get in the way of.

use std::io::Write;

use timed_state::{Backend, Snapshot, StateInfo, backend::Event};

use crate::leaf;

crate::scenarios!(prints, changes_folder, reuses_descriptors, has_panicking_backends);

fn prints() {
    println!("result 42");
    leaf();
}

fn changes_folder() {
    std::env::set_current_dir("elsewhere").unwrap();
    leaf();
}

/// Closes all descriptors, as daemons do, and then takes the numbers of more than it had.
fn reuses_descriptors() {
    timed_state::init();
    // SAFETY: the program has none of its own there.
    (3..700).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let open = |_| std::fs::File::options().create(true).append(true).open("result.txt").unwrap();
    let mut files: Vec<_> = (0..600).map(open).collect();
    (0..100_000).for_each(|_| leaf());
    drop(timed_state::State::new("run", "late").enter());
    files.iter_mut().for_each(|file| file.write_all(b"x").unwrap());
    std::mem::forget(files);
}

/// Panics in the method of this name, and so does its destructor.
struct PanicsIn(&'static str);

impl PanicsIn {
    fn called(&self, method: &str) {
        assert_ne!(self.0, method);
    }
}

impl Backend for PanicsIn {
    fn describe(&mut self, _: &StateInfo) {
        self.called("describe");
    }

    fn flush(&mut self) {
        self.called("flush");
    }

    fn wants_events(&self) -> bool {
        self.called("wants_events");
        true
    }

    fn events(&mut self, _: u32, _: &[Event]) {
        self.called("events");
    }

    fn finish(&mut self, _: &Snapshot) {
        self.called("finish");
    }
}

impl Drop for PanicsIn {
    fn drop(&mut self) {
        panic!("in drop");
    }
}

fn has_panicking_backends() {
    let methods = ["describe", "flush", "wants_events", "events", "finish", "drop"];
    methods
        .into_iter()
        .fold(timed_state::builder(), |builder, method| builder.backend(PanicsIn(method)))
        .init();
    prints();
}

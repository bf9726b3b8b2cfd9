use timed_state::{Backend, Snapshot, State, StateInfo, backend};

use crate::leaf;

crate::scenarios![own_backend, to_log, to_tracing];

/// Uses the library from inside its callbacks.
struct Busy;

impl Backend for Busy {
    fn describe(&mut self, state: &StateInfo) {
        println!("describe {} {}", state.id, state.name);
        if state.name == "late" {
            _ = State::new("run", "from a backend");
            assert!(timed_state::snapshot().find("late").is_some());
        }
    }

    fn finish(&mut self, profile: &Snapshot) {
        println!("finish {}", profile.find("leaf").unwrap().calls());
    }
}

struct Panicking;

impl Backend for Panicking {
    fn describe(&mut self, _: &StateInfo) {
        panic!("a backend's own fault");
    }
}

fn own_backend() {
    leaf();
    timed_state::builder().no_report().backend(Panicking).backend(Busy).init();
    println!("started with {}", timed_state::states().len());
    assert_eq!(State::new("run", "late"), State::new("run", "late"));
    println!("defined");
    leaf();
}

struct Printer;

impl log::Log for Printer {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        println!("{} {}", record.target(), record.args());
    }

    fn flush(&self) {}
}

fn to_log() {
    log::set_logger(&Printer).unwrap();
    log::set_max_level(log::LevelFilter::Info);
    timed_state::init();
    leaf();
}

fn to_tracing() {
    tracing_subscriber::fmt().init();
    timed_state::builder().no_report().backend(backend::Tracing::new()).init();
    leaf();
}

use timed_state::{Backend, Snapshot, State, StateInfo, backend};

use crate::leaf;

crate::scenarios![own_backend, to_log, to_tracing, defines_in_the_logger, slow_backend];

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
        static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _formatting = LOCK.lock();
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

fn defines_in_the_logger() {
    struct Defining;

    impl std::fmt::Display for Defining {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(&State::new("run", "late").info().name)
        }
    }

    to_log();
    log::info!("{Defining}");
    crate::nap(100);
}

fn slow_backend() {
    struct Slow(std::sync::mpsc::Sender<()>);

    impl Backend for Slow {
        fn describe(&mut self, _: &StateInfo) {}

        fn wants_events(&self) -> bool {
            true
        }

        fn events(&mut self, _: u32, _: &[backend::Event]) {
            _ = self.0.send(());
            std::thread::sleep(std::time::Duration::from_secs(1));
        }

        fn finish(&mut self, _: &Snapshot) {
            println!("finish");
        }
    }

    let (sender, busy) = std::sync::mpsc::channel();
    timed_state::builder().no_report().backend(Slow(sender)).init();
    std::thread::spawn(leaf).join().unwrap();
    busy.recv().unwrap();
}

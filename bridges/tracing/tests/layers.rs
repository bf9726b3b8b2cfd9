//! This test sets the global subscriber, and so has a process to itself.

use std::sync::{Arc, Mutex};

use timed_state::snapshot;
use tracing::level_filters::LevelFilter;
use tracing::{debug_span, info, info_span};
use tracing_subscriber::prelude::*;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        // A span in here would come back for ever if it were described each time.
        let _span = debug_span!("writing").entered();
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn other_layers_filters_and_our_own_backend_work_beside_it() {
    let log = Log::default();
    let writer = || {
        let log = log.clone();
        move || log.clone()
    };
    let work = || {
        info_span!("loud").in_scope(|| debug_span!("quiet").in_scope(|| info!("inside")));
        ["loud", "quiet"].map(|name| snapshot().find(name).map_or(0, |it| it.calls()))
    };
    let printing =
        tracing_subscriber::fmt::layer().with_writer(writer()).with_filter(LevelFilter::INFO);
    tracing_subscriber::registry().with(printing).with(timed_state_tracing::layer()).init();
    timed_state::builder().no_report().backend(timed_state::backend::Tracing::new()).init();
    assert_eq!(work(), [1, 1]);
    let text = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert!(
        text.contains("loud: layers: inside") && text.matches("name=\"loud\"").count() == 1,
        "{text}"
    );

    let filtered = tracing_subscriber::registry()
        .with(timed_state_tracing::layer().with_filter(LevelFilter::INFO));
    assert_eq!(tracing::subscriber::with_default(filtered, work), [2, 1]);
    let whole =
        tracing_subscriber::fmt().with_writer(writer()).finish().with(timed_state_tracing::layer());
    assert_eq!(tracing::subscriber::with_default(whole, work), [3, 1]);
}

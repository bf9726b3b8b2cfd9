//! The state of each place in the source that makes spans.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use timed_state::__companion::{behind_boundary, define_in_source, is_timed_function, warn};
use timed_state::State;
use timed_state_names::Table;
use tracing_core::span::Attributes;
use tracing_core::{Field, Metadata};

const UNKNOWN: u8 = 0;
const ENTERED_ONCE: u8 = 1;
const ENTERED_AGAIN: u8 = 2;

/// By the address of the metadata.
static SITES: Table<Site, 16384> = Table::new();

pub(crate) struct Site {
    /// `None` if the function is timed anyway.
    pub(crate) state: Option<State>,
    habit: AtomicU8,
}

impl Site {
    #[inline(always)]
    pub(crate) fn is_entered_once(&self) -> bool {
        self.habit.load(Relaxed) == ENTERED_ONCE
    }

    /// Notes how a span has behaved. One that was entered again counts for good.
    pub(crate) fn note(&self, was_entered_again: bool) {
        self.habit.fetch_max(if was_entered_again { ENTERED_AGAIN } else { ENTERED_ONCE }, Relaxed);
    }
}

#[inline(always)]
fn key(metadata: &'static Metadata<'static>) -> u64 {
    std::ptr::from_ref(metadata).addr() as u64
}

/// The site of a new span, and its place.
#[inline(always)]
pub(crate) fn of(span: &Attributes<'_>) -> Option<(usize, &'static Site)> {
    SITES.find(key(span.metadata()), |_| true).or_else(|| add(span))
}

#[inline(always)]
pub(crate) fn at(place: usize) -> Option<&'static Site> {
    SITES.at(place)
}

/// The site of a span that is not new.
pub(crate) fn known(metadata: &'static Metadata<'static>) -> Option<&'static Site> {
    SITES.find(key(metadata), |_| true).map(|(_, site)| site)
}

#[cold]
#[inline(never)]
fn add(span: &Attributes<'_>) -> Option<(usize, &'static Site)> {
    static WARNING: std::sync::Once = std::sync::Once::new();
    let (metadata, name) = (span.metadata(), name_of(span));
    let (file, line) = (metadata.file().unwrap_or_default(), metadata.line().unwrap_or(0));
    let added = behind_boundary(|| {
        let is_timed = is_timed_function(&name, file, line);
        let state = (!is_timed).then(|| define_in_source(metadata.target(), &name, file, line));
        let habit = AtomicU8::new(if is_timed { ENTERED_ONCE } else { UNKNOWN });
        SITES.add(key(metadata), Site { state, habit })
    });
    added?.or_else(|| {
        WARNING.call_once(|| {
            warn(format_args!("only the spans of {} places are timed", SITES.count()))
        });
        None
    })
}

/// The crate `profiling` gives all spans of functions one name, and the function's path as their message.
fn name_of(span: &Attributes<'_>) -> String {
    let (metadata, mut path) = (span.metadata(), None);
    if metadata.name() == "function_scope" {
        span.record(&mut |field: &Field, value: &dyn Debug| {
            path =
                path.take().or_else(|| (field.name() == "message").then(|| format!("{value:?}")));
        });
    }
    let in_module = |path: String| {
        let rest = path.strip_prefix(metadata.target()).and_then(|rest| rest.strip_prefix("::"));
        rest.unwrap_or(&path).to_owned()
    };
    path.map_or_else(|| metadata.name().to_owned(), in_module)
}

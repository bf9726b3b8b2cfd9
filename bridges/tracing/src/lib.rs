//! Makes the spans of [`tracing`](https://docs.rs/tracing) states of `timed-state`, in the same tree as its own.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! #[tracing::instrument]
//! fn assemble() {}
//!
//! timed_state::init();
//! tracing_subscriber::registry().with(timed_state_tracing::layer()).init();
//!
//! assemble();
//! assert_eq!(timed_state::snapshot().find("assemble").unwrap().calls(), 1);
//! ```
//!
//! A state has its span's name, and the span's target as its group. Each span that is entered is one call, which lasts
//! for as long as the span is entered. Fields and events are ignored.

#![forbid(unsafe_code)]

mod entered;
mod fresh;
mod lasting;
mod sites;

use std::sync::Arc;

use tracing_core::Subscriber;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use self::entered::Entry;
use self::fresh::Fresh;
use self::lasting::Lasting;

/// The layer. It takes a filter like any other, as in `layer().with_filter(LevelFilter::INFO)`.
#[must_use]
pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> + Send + Sync {
    States { fresh: Fresh::new() }
}

/// Most spans are entered once, and are then plain calls, which need no record in the registry. But only its close shows
/// that a span was not entered again, as a future's is. So a place in the source begins with [`Lasting`] spans, and
/// gets plain ones once a span of it has closed after a single entry.
struct States {
    fresh: Fresh,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for States {
    #[inline]
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if timed_state::__companion::RECORDS
            && let Some((place, site)) = sites::of(span)
            && !(site.is_entered_once() && self.fresh.add(id, place))
        {
            lasting(id, context, |_| Lasting::new(site));
        }
    }

    #[inline]
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let entry = match self.fresh.take(id).and_then(sites::at) {
            Some(site) => site.state.map(Entry::plain),
            None => lasting(id, context, |span| Lasting::entered_before(sites::known(span)?))
                .and_then(Entry::of),
        };
        entered::push(id, entry);
    }

    #[inline]
    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        entered::remove(id);
    }

    #[inline]
    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.fresh.take(&id);
    }
}

/// A span's record, for which `make` is called if it has none. It ends the call when the registry drops it.
#[inline(never)]
fn lasting<S: Subscriber + for<'a> LookupSpan<'a>>(
    id: &Id,
    context: Context<'_, S>,
    make: impl FnOnce(&'static tracing_core::Metadata<'static>) -> Option<Lasting>,
) -> Option<Arc<Lasting>> {
    let span = context.span(id)?;
    let mut extensions = span.extensions_mut();
    if extensions.get_mut::<Arc<Lasting>>().is_none() {
        extensions.insert(Arc::new(make(span.metadata())?));
    }
    extensions.get_mut::<Arc<Lasting>>().cloned()
}

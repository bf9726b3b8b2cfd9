//! `spans KIND CALLS` makes so many calls of a function that is bare, timed, or instrumented for one of three layers.

use std::hint::black_box;

use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

struct Idle;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Idle {}

/// The least that a layer can do to learn which span has been entered.
struct Looking;

impl<S: tracing::Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Looking {
    fn on_enter(&self, id: &tracing::Id, context: Context<'_, S>) {
        black_box(context.metadata(id));
    }
}

#[inline(never)]
fn bare(x: u64) -> u64 {
    black_box(x)
}

#[timed_state::timed_state]
#[inline(never)]
fn timed(x: u64) -> u64 {
    black_box(x + 1)
}

#[tracing::instrument(skip_all)]
#[inline(never)]
fn instrumented(x: u64) -> u64 {
    black_box(x)
}

fn main() {
    let words: Vec<_> = std::env::args().collect();
    let function: fn(u64) -> u64 = match &*words[1] {
        "bare" => bare,
        "timed" => timed,
        "idle" => {
            tracing_subscriber::registry().with(Idle).try_init().map(|()| instrumented).unwrap()
        }
        "looking" => {
            tracing_subscriber::registry().with(Looking).try_init().map(|()| instrumented).unwrap()
        }
        _ => tracing_subscriber::registry()
            .with(timed_state_tracing::layer())
            .try_init()
            .map(|()| instrumented)
            .unwrap(),
    };
    (0..words[2].parse().unwrap()).for_each(|call| _ = black_box(function)(call));
}

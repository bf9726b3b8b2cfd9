//! Queued events in the form that backends get.

use std::time::Duration;

use timed_state_core::mix::Map;
use timed_state_profile::StateId;
use timed_state_profile::trace::{Envelope, Mark, Record};

use crate::services::trace::queue;
use crate::shared;
use crate::subscriber::{Event, EventKind};

/// Each thread's open states, since a stored exit does not name its state.
pub(super) type OpenStates = Map<u32, Vec<StateId>>;

/// The oldest batch and its thread. The caller holds the backends, so batches stay in order.
pub(super) fn next_batch(stacks: &mut OpenStates) -> Option<(u32, Vec<Event>)> {
    if !queue::is_wanted() {
        return None;
    }
    let (start, ns_per_tick) =
        shared::with(|shared| (shared.time.clock.start.ticks, shared.time.steady_ns_per_tick()))?;
    let (thread, mut decoder) = queue::take()?;
    let (stack, mut events) = (stacks.entry(thread).or_default(), Vec::new());
    while let Ok(Some((ticks, record))) = decoder.read() {
        let kind = match record {
            Record::Enter(state) => {
                stack.push(state);
                Some(EventKind::Enter { state: state.0 })
            }
            Record::Exit => stack.pop().map(|state| EventKind::Exit { state: state.0 }),
            Record::Mark(Mark::Send { envelope: Envelope { peer, tag, .. }, bytes, .. }) => {
                Some(EventKind::Send { peer, tag, bytes })
            }
            Record::Mark(Mark::Receive { envelope: Envelope { peer, tag, .. }, bytes, .. }) => {
                Some(EventKind::Receive { peer, tag, bytes })
            }
            Record::Mark(Mark::Complete(done)) => {
                Some(EventKind::Collective { sent: done.sent, received: done.received })
            }
            Record::Mark(_) => None,
        };
        let time = Duration::from_nanos((ticks.saturating_sub(start) as f64 * ns_per_tick) as u64);
        events.extend(kind.map(|kind| Event { time, kind }));
    }
    if stack.is_empty() {
        stacks.remove(&thread);
    }
    Some((thread, events))
}

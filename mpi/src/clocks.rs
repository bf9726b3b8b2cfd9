//! Measuring each rank's clock against rank 0's, down the tree that merging goes up.
//!
//! A rank asks its parent for the time. The answer was true at some moment between asking and
//! hearing, which bounds the offset from both sides; several rounds narrow the bounds.

use timed_state::__companion::{Clocks, Member};
use timed_state_profile::merge_partners;

use crate::channel::{Channel, GatherError};

const ROUNDS: usize = 12;

pub(crate) fn align(channel: &Channel) -> Result<(), GatherError> {
    let (partners, host) = (merge_partners(channel.rank, channel.size), Member::launched_as().host);
    let offset = match partners.parent {
        Some(parent) => measure(channel, parent, &host)?,
        None => Clocks::wall_offset_ns(),
    };
    Clocks::set_offset(offset);
    // The last child has the most ranks below it.
    for &child in partners.children.iter().rev() {
        channel.send(child, &[&offset.to_le_bytes(), host.as_bytes()].concat())?;
        for _ in 0..ROUNDS {
            channel.receive(child)?;
            channel.send(child, &Clocks::monotonic_ns().to_le_bytes())?;
        }
    }
    Ok(())
}

fn number(bytes: &[u8]) -> i64 {
    bytes.first_chunk().copied().map_or(0, i64::from_le_bytes)
}

/// What to add to this rank's clock for rank 0's time.
fn measure(channel: &Channel, parent: u32, host: &str) -> Result<i64, GatherError> {
    let greeting = channel.receive(parent)?;
    let (mut least, mut most) = (i64::MIN, i64::MAX);
    for _ in 0..ROUNDS {
        let asked = Clocks::monotonic_ns() as i64;
        channel.send(parent, &[])?;
        let theirs = number(&channel.receive(parent)?);
        (least, most) = (
            least.max(theirs.wrapping_sub(Clocks::monotonic_ns() as i64)),
            most.min(theirs.wrapping_sub(asked)),
        );
    }
    // Ranks of one host share the clock, unless the measurement says otherwise.
    let shared = greeting.get(8..) == Some(host.as_bytes()) && (least..=most).contains(&0);
    Ok(number(&greeting).wrapping_add(if shared { 0 } else { least.midpoint(most) }))
}

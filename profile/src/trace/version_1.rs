//! Reading the sections of version 1 of traces, whose fields have no tags. The order of the reads here
//! is that format, so it never changes. Later versions give their sections other kinds.

use super::{Anchor, Batch, ClockOffset, Communicator, Events};
use crate::file::ReadError;
use crate::file::wire::Input;

pub(super) const EVENTS: u64 = 0;
pub(super) const COMMUNICATOR: u64 = 1;
pub(super) const OFFSET: u64 = 2;

fn anchor(input: &mut Input<'_>) -> Result<Anchor, ReadError> {
    Ok(Anchor { ticks: input.get()?, os_ns: input.get()? })
}

/// Each event begins with one number: the ticks since the event before, times four, plus its kind.
pub(super) fn events(input: &mut Input<'_>) -> Result<Batch, ReadError> {
    let (thread, written, mut ticks) = (input.get()?, anchor(input)?, input.get()?);
    let mut events = Events::starting_at(ticks);
    while !input.0.is_empty() {
        let head: u64 = input.get()?;
        ticks = ticks.saturating_add(head / 4);
        match head % 4 {
            0 => events.exit(ticks),
            1 => events.enter(input.get()?, ticks),
            2 => events.mark(input.get()?, ticks),
            _ => return Err(ReadError::Invalid("an event is of an unknown kind")),
        }
    }
    Ok(Batch { thread, written, events: events.encoded().decoder() })
}

pub(super) fn communicator(input: &mut Input<'_>) -> Result<Communicator, ReadError> {
    Ok(Communicator { id: input.get()?, first_group: input.get()?, members: input.get()? })
}

pub(super) fn offset(input: &mut Input<'_>) -> Result<ClockOffset, ReadError> {
    Ok(ClockOffset {
        at: anchor(input)?,
        offset_ns: input.get()?,
        measured: input.get::<u8>()? != 0,
    })
}

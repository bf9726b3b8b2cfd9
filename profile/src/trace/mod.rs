//! Timelines on disk. `docs/formats.md` describes the layout.

mod events;
mod mark;
mod section;

pub use events::{Decoder, Events, Record};
pub use mark::{Collective, CommId, Communicator, Envelope, Mark, Operation, RequestId};
pub use section::{
    Anchor, Batch, ClockOffset, MAX_SECTION, Section, TraceReader, TraceWriter, file_name,
};

//! Timelines on disk. `docs/reference/formats.md` describes the layout.

mod events;
mod mark;
mod section;
mod version_1;

pub use events::{Decoder, Encoded, Events, Record, SHORT_GAP, ShortState, short_exit};
pub use mark::{Collective, CommId, Communicator, Envelope, Mark, Operation, RequestId};
pub(crate) use section::MAGIC;
pub use section::{
    Anchor, Batch, ClockOffset, MAX_SECTION, Section, TraceReader, TraceWriter, file_name,
};

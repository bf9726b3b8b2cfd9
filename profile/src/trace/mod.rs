//! Timelines on disk. `docs/reference/formats.md` describes the layout.

mod events;
mod mark;
#[cfg(feature = "readers")]
mod reader;
mod section;
#[cfg(feature = "readers")]
mod version_1;

pub use events::{Decoder, Encoded, Events, Record, SHORT_GAP, ShortState, short_exit};
pub use mark::{Collective, CommId, Communicator, Envelope, Mark, Operation, RequestId};
#[cfg(feature = "readers")]
pub use reader::{Batch, Section, TraceReader};
pub use section::{Anchor, ClockOffset, MAX_SECTION, TraceWriter, file_name};

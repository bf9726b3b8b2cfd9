use std::io::Write;

use super::{Backend, speaks};
use crate::StateInfo;
use crate::services::descriptions::append_line;
use crate::warn::warn;

/// Writes one JSON object a line for each state, as `TIMED_STATE_DESCRIBE` does.
///
/// ```
/// use timed_state::backend::JsonLines;
///
/// timed_state::builder().no_report().backend(JsonLines::new(std::io::stdout())).init();
/// ```
#[derive(Debug)]
pub struct JsonLines<W> {
    /// Gone after its first error.
    writer: Option<W>,
    pending: String,
}

impl<W: Write + Send + 'static> JsonLines<W> {
    /// A backend that writes to `writer`, which needs no buffer.
    pub fn new(writer: W) -> Self {
        Self { writer: Some(writer), pending: String::new() }
    }
}

impl<W: Write + Send + 'static> Backend for JsonLines<W> {
    fn describe(&mut self, state: &StateInfo) {
        append_line(&mut self.pending, state);
    }

    fn flush(&mut self) {
        let lines = std::mem::take(&mut self.pending);
        let Some(writer) = self.writer.as_mut().filter(|_| speaks()) else { return };
        if let Err(error) = writer.write_all(lines.as_bytes()).and_then(|()| writer.flush()) {
            warn(format_args!("cannot write the states' descriptions: {error}"));
            self.writer = None;
        }
    }
}

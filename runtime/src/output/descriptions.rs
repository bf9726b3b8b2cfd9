//! `TIMED_STATE_DESCRIBE`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::Subscriber;
use crate::backend::JsonLines;
use crate::storage::{Document, stderr};
use crate::warn::warn;

/// The backend that describes the states in `file`, or else on stderr.
pub(super) fn subscriber(file: Option<PathBuf>) -> Option<Subscriber> {
    Subscriber::new(match file {
        Some(path) => Box::new(JsonLines::new(Descriptions {
            document: Some(Document::new(path.clone())),
            path,
        })),
        None => Box::new(JsonLines::new(OnStderr)),
    })
}

/// Writes as warnings are written, so that a batch job's log cannot hold the program up. It is given whole lines.
struct OnStderr;

impl Write for OnStderr {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        stderr::write(&String::from_utf8_lossy(lines));
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A document that tells of its own first error, and is finished when it drops.
struct Descriptions {
    document: Option<Document>,
    path: PathBuf,
}

impl Descriptions {
    fn attempt(&mut self, work: impl FnOnce(&mut Document) -> io::Result<()>) {
        if let Some(Err(error)) = self.document.as_mut().map(work) {
            warn(format_args!("cannot describe the states in {}: {error}", self.path.display()));
            self.document = None;
        }
    }
}

impl Write for Descriptions {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|document| document.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Document::flush);
        Ok(())
    }
}

impl Drop for Descriptions {
    fn drop(&mut self) {
        self.attempt(|document| document.finish());
    }
}

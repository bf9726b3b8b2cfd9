//! `TIMED_STATE_DESCRIBE`.

use std::io::{self, Write};
use std::path::PathBuf;

use timed_state_profile::StateInfo;
use timed_state_report::json;

use super::backends;
use crate::config::Destination;
use crate::shared::service::{Errand, Service};
use crate::shared::{self, Shared};
use crate::storage::{Document, stderr};
use crate::subscriber::{Backend, Subscriber};
use crate::warn::warn;

pub(super) struct Describing;

#[derive(Default)]
struct HasBegun(bool);

impl Service for Describing {
    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        let destination = shared.settings.describe.as_ref().filter(|_| shared.run.prints())?;
        if std::mem::replace(&mut shared.memos.get::<HasBegun>().0, true) {
            return None;
        }
        let target = match destination {
            Destination::Nowhere => return None,
            Destination::Stderr => Target::Stderr,
            Destination::File(pattern) => {
                let path = pattern.expand(&shared.run.process);
                Target::File { document: Document::new(path.clone()), path }
            }
        };
        let backend = Descriptions { target: Some(target), lines: String::new() };
        backends::add(shared, Vec::from_iter(Subscriber::new(Box::new(backend))));
        None
    }
}

/// Appends the line of JSON that describes `state`.
pub(crate) fn append_line(lines: &mut String, state: &StateInfo) {
    json::object(lines, |object| _ = object.state(state));
    lines.push('\n');
}

enum Target {
    /// It is written as warnings are, so that a batch job's log cannot hold the program up.
    Stderr,
    File {
        document: Document,
        path: PathBuf,
    },
}

/// A backend that tells of its own first error, and finishes its file when it drops.
struct Descriptions {
    /// `None` after that error.
    target: Option<Target>,
    lines: String,
}

impl Descriptions {
    fn with_file(&mut self, work: impl FnOnce(&mut Document) -> io::Result<()>) {
        if let Some(Target::File { document, path }) = &mut self.target
            && let Err(error) = work(document)
        {
            warn(format_args!("cannot describe the states in {}: {error}", path.display()));
            self.target = None;
        }
    }
}

impl Backend for Descriptions {
    fn describe(&mut self, state: &StateInfo) {
        append_line(&mut self.lines, state);
    }

    fn flush(&mut self) {
        let lines = std::mem::take(&mut self.lines);
        match self.target {
            // The process may have learnt its rank since.
            _ if shared::with(|shared| shared.run.prints()) != Some(true) => {}
            Some(Target::Stderr) => stderr::write(&lines),
            _ => {
                self.with_file(|file| file.write_all(lines.as_bytes()).and_then(|()| file.flush()))
            }
        }
    }
}

impl Drop for Descriptions {
    fn drop(&mut self) {
        self.with_file(|file| file.finish());
    }
}

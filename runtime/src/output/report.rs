//! Getting the report to where it was asked for.

use std::io::{self, IsTerminal};

use timed_state_report::ViewOptions;

use crate::config::{Destination, companions};
use crate::warn::warn;
use crate::{shared, sys};

/// A report that cannot go to its file goes to stderr, so that it is not lost.
pub(crate) fn deliver(destination: Option<&Destination>, render: impl Fn(ViewOptions) -> String) {
    if let Some(Destination::File(path)) = destination {
        match crate::files::write(path, render(ViewOptions::default()).as_bytes()) {
            Ok(()) => return,
            Err(error) => warn(format_args!(
                "cannot write the report to {}: {error}; it follows here",
                path.display()
            )),
        }
    }
    let color = io::stderr().is_terminal() && timed_state_report::color_allowed();
    sys::write_stderr(&render(ViewOptions { color, ..ViewOptions::default() }));
}

/// Says so where a report covers one rank of several.
pub(super) fn with_rank_remark(mut options: ViewOptions) -> ViewOptions {
    if shared::with(|shared| shared.run.process.size != Some(1)).unwrap_or(false) {
        options.remarks.push(companions::ONE_RANK_REMARK.to_owned());
    }
    options
}

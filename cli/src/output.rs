//! Standard output, files, messages and progress.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use timed_state_profile::file;
use timed_state_report::text::printable;

pub(crate) fn print(text: &str) -> Result<()> {
    write_to(None, |out| Ok(out.write_all(text.as_bytes())?))
}

/// Whether the reader of our output has gone, as `head` does. That is no failure.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// One line on stderr.
pub(crate) fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "timed-state: {}", printable(&message.to_string()));
}

pub(crate) fn file_of(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| *path != Path::new("-"))
}

/// Whether what goes to `path` may have colours.
pub(crate) fn wants_color(path: Option<&Path>) -> bool {
    file_of(path).is_none() && io::stdout().is_terminal() && timed_state_report::color_allowed()
}

/// Whether `path` is a profile or a trace, or would be taken for one. A damaged one is known by its name, and
/// one behind a link by its content.
fn is_saved_run(path: &Path) -> bool {
    let mut start = [0; 8];
    let is_named_so = path
        .extension()
        .is_some_and(|extension| extension == file::EXTENSION || extension == "tst");
    is_named_so
        || (path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && file::is_ours(&start))
}

fn is_same_file(path: &Path, stream: impl AsFd) -> bool {
    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    let of_stream =
        stream.as_fd().try_clone_to_owned().and_then(|copy| File::from(copy).metadata());
    of_stream
        .is_ok_and(|own| fs::metadata(path).is_ok_and(|named| identity(named) == identity(own)))
}

/// Has `fill` write to a file, or to stdout. A file that was there stays unless all goes well.
pub(crate) fn write_to(
    path: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    fn buffered(sink: impl Write, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, sink);
        fill(&mut out)?;
        Ok(out.flush()?)
    }
    let Some(path) = file_of(path) else { return buffered(io::stdout().lock(), fill) };
    let cannot = || format!("cannot write {}", path.display());
    ensure!(!is_saved_run(path), "{}: it is a file of a saved run; name another", cannot());
    // A log that a stream is redirected to must keep what it holds.
    if is_same_file(path, io::stdout()) {
        return buffered(io::stdout().lock(), fill);
    }
    if is_same_file(path, io::stderr()) {
        return buffered(io::stderr(), fill);
    }
    if ["/dev/fd", "/proc/self/fd"].iter().any(|folder| path.starts_with(folder)) {
        let file = File::options().append(true).open(path);
        return buffered(file.with_context(cannot)?, fill).with_context(cannot);
    }
    // Renaming would replace a device, a pipe or a link, and not write through it.
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return buffered(File::create(path).with_context(cannot)?, fill).with_context(cannot);
    }
    let temporary = path.with_extension(format!("{}.part", std::process::id()));
    let file = File::create(&temporary).with_context(cannot)?;
    let written = buffered(file, fill).and_then(|()| Ok(fs::rename(&temporary, path)?));
    written.inspect_err(|_| _ = fs::remove_file(&temporary)).with_context(cannot)
}

/// A bar on stderr, if that is a terminal, which appears only once the work has taken a while.
pub(crate) struct Progress {
    bar: ProgressBar,
    began: Instant,
}

impl Progress {
    pub(crate) fn new(what: &'static str, steps: u64) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}")
            .expect("a valid template");
        let bar = ProgressBar::with_draw_target(Some(steps), ProgressDrawTarget::hidden());
        Self { bar: bar.with_style(style).with_message(what), began: Instant::now() }
    }

    pub(crate) fn advance(&self, steps: u64) {
        if self.bar.is_hidden()
            && self.began.elapsed() > Duration::from_millis(300)
            && io::stderr().is_terminal()
        {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(steps);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

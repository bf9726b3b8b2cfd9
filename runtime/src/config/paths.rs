//! Paths that the user gives, with their placeholders.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use timed_state_profile::{Launch, Process};

/// The working folder as it was when this was first called, which is when the program was loaded.
pub(crate) fn starting_folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| std::env::current_dir().unwrap_or_default())
}

/// A path in which `%p` is the process, `%r` the rank, `%j` the job, `%h` the host and `%%` a percent sign.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    /// What a relative path starts from. It has no placeholders.
    pub(crate) base: PathBuf,
    pub(crate) text: OsString,
}

impl Pattern {
    /// A path from a variable. The user typed that where the program was started, and perhaps where no
    /// shell expands `~`.
    pub(crate) fn of_variable(path: &Path) -> Self {
        let (base, rest) = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => (home, rest),
            _ => (starting_folder().to_owned(), path),
        };
        Self { base, text: rest.into() }
    }

    /// A path from the program, which means what it would in any other call that it makes now.
    pub(crate) fn of_program(path: &Path) -> Self {
        Self { base: std::env::current_dir().unwrap_or_default(), text: path.into() }
    }

    pub(crate) fn push(&mut self, more: &str) {
        self.text.push(more);
    }

    /// Whether each rank gets a path of its own.
    pub(crate) fn has_rank(&self) -> bool {
        let of_rank = |rank| self.expand(&Process { rank, ..Process::default() });
        of_rank(0) != of_rank(1)
    }

    /// Whether all ranks get the same path.
    pub(crate) fn is_common(&self) -> bool {
        let of = |number: u32| {
            let (host, job) = (number.to_string(), "job".to_owned());
            self.expand(&Process { rank: number, pid: number, host, job, ..Process::default() })
        };
        of(0) == of(1)
    }

    /// The path for `process`. A `%` that begins no placeholder stays as it is.
    pub(crate) fn expand(&self, process: &Process) -> PathBuf {
        self.expand_with(|letter| placeholder(letter, process))
    }

    /// The path for what `process` writes on behalf of all ranks.
    pub(crate) fn expand_for_job(&self, process: &Process) -> PathBuf {
        self.expand_with(|letter| match letter {
            'r' => Some("all".to_owned()),
            _ => placeholder(letter, process),
        })
    }

    fn expand_with(&self, placeholder: impl Fn(char) -> Option<String>) -> PathBuf {
        let Some(mut rest) = self.text.to_str() else { return self.base.join(&self.text) };
        let mut path = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            let value = after.chars().next().and_then(&placeholder);
            path.extend([before, value.as_deref().unwrap_or("%")]);
            rest = &after[usize::from(value.is_some())..];
        }
        self.base.join(path + rest)
    }
}

fn placeholder(letter: char, process: &Process) -> Option<String> {
    let plain =
        |text: &str| text.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-");
    Some(match letter {
        '%' => "%".to_owned(),
        'p' => process.pid.to_string(),
        'r' => process.rank.to_string(),
        'h' => plain(&process.host),
        'j' => match Launch::batch_job() {
            Some(number) => plain(&number),
            None if process.job.is_empty() => process.pid.to_string(),
            None => plain(&process.job),
        },
        _ => return None,
    })
}

//! Running the compiler, and reading what it leaves.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::arguments::Arguments;

/// One crate's compilation, as Cargo has asked for it.
#[derive(Clone)]
pub(crate) struct Compiler {
    pub(crate) program: OsString,
    pub(crate) arguments: Arguments,
}

/// A line of a source file, by the path that the compiler has for it.
pub(crate) struct Place {
    pub(crate) file: PathBuf,
    pub(crate) line: usize,
}

/// A path as the compiler's lists of dependencies spell it.
pub(crate) fn escaped(path: &str) -> String {
    path.replace(' ', "\\ ")
}

impl Compiler {
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments.0);
        command
    }

    pub(crate) fn crate_name(&self) -> Option<&str> {
        self.arguments.values("--crate-name").first()?.to_str()
    }

    pub(crate) fn has_type(&self, kind: &str) -> bool {
        self.arguments.values("--crate-type").iter().any(|&own| own == kind)
    }

    /// The place of the crate's root among the arguments. Cargo gives it first, after options with values.
    pub(crate) fn root(&self) -> Option<usize> {
        let words = &self.arguments.0;
        let is_root = |&at: &usize| {
            words[at - 1] != "--crate-name" && !words[at].as_encoded_bytes().starts_with(b"-")
        };
        (1..words.len()).find(is_root).filter(|&at| Path::new(&words[at]).is_file())
    }

    /// The path of its outputs, without a prefix or an extension. No other compilation has it.
    pub(crate) fn stem(&self) -> Option<PathBuf> {
        let suffix = self.arguments.settings("-C", "extra-filename=").concat();
        Some(
            Path::new(self.arguments.values("--out-dir").first()?)
                .join(format!("{}{suffix}", self.crate_name()?)),
        )
    }

    /// The files that the crate reads as it is, which only the compiler knows for sure. `None` if it has an error.
    pub(crate) fn files(&self, list: &Path) -> Result<Option<Vec<PathBuf>>> {
        let mut listing = self.clone();
        listing.arguments.remove("--emit", "");
        listing.arguments.remove("-C", "incremental=");
        let mut emit = OsString::from("--emit=dep-info=");
        emit.push(list);
        let Output { status, .. } =
            listing.command().arg(emit).output().context("cannot run the compiler")?;
        let text = fs::read_to_string(list).unwrap_or_default();
        _ = fs::remove_file(list);
        // Each file has a rule of its own, with nothing after the colon.
        let files = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.strip_suffix(':'));
        Ok(status.success().then(|| files.map(|file| file.replace("\\ ", " ").into()).collect()))
    }
}

/// The errors among the compiler's messages, each with all the lines that it points at.
pub(crate) fn errors(stderr: &str) -> Vec<(String, Vec<Place>)> {
    fn add_places(value: &Value, places: &mut Vec<Place>) {
        if let (Some(file), Some(line)) =
            (value["file_name"].as_str(), value["line_start"].as_u64())
        {
            places.push(Place { file: file.into(), line: line as usize });
        }
        let fields = value.as_object().into_iter().flat_map(|object| object.values());
        fields
            .chain(value.as_array().into_iter().flatten())
            .for_each(|inner| add_places(inner, places));
    }
    let messages = stderr.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let error = |message: Value| {
        let mut places = Vec::new();
        add_places(&message, &mut places);
        (message["message"].as_str().unwrap_or_default().to_owned(), places)
    };
    messages.filter(|message| message["level"] == "error").map(error).collect()
}

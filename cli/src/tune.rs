//! `timed-state tune`: list the tiny functions of a run, so that the next build only counts them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use timed_state_list::{Entry, FILE_NAME, Outline, entry_in, lines, split};
use timed_state_profile::StateInfo;
use timed_state_report::View;
use timed_state_report::text::printable;
use timed_state_report::units::{count, counted};

use crate::load::load;
use crate::output::{print, tell, write_to};
use crate::runs::Source;

const HEADING: &str = "\
# timed-state compiles these functions as `calls_only`: it counts their calls, and does not time them.
# `timed-state tune` adds to this list. To have a function timed for good, put a # before its line.
";

/// List a run's tiny functions, so that the next build only counts their calls
///
/// Run this in the program's workspace. It adds the functions to timed-state.calls-only in the
/// workspace's root, and keeps what that file has. You can edit the file, and commit it. A plain
/// `cargo build` and `cargo timed-state` both obey it, and no source changes.
#[derive(clap::Args)]
#[command(after_help = "Example: timed-state tune timed-state-runs && cargo build --release")]
pub(crate) struct Arguments {
    #[command(flatten)]
    source: Source,
}

/// The workspace's source files, as they are needed.
struct Workspace {
    root: PathBuf,
    outlines: BTreeMap<PathBuf, Result<Outline, String>>,
}

impl Workspace {
    fn around_here() -> Result<Self> {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(["locate-project", "--workspace", "--message-format=plain"]);
        let found = cargo.output().context("cannot run cargo, which finds the workspace")?;
        let reason = String::from_utf8_lossy(&found.stderr);
        ensure!(
            found.status.success(),
            "run this in the program's Cargo workspace: {}",
            reason.trim().trim_start_matches("error: ")
        );
        let manifest = PathBuf::from(String::from_utf8(found.stdout)?.trim_end_matches('\n'));
        Ok(Self {
            root: manifest.parent().unwrap_or(&manifest).to_owned(),
            outlines: BTreeMap::new(),
        })
    }

    fn outline(&mut self, file: &Path) -> Result<&Outline, &str> {
        let read = || Outline::read(&self.root.join(file));
        self.outlines.entry(file.to_owned()).or_insert_with(read).as_ref().map_err(String::as_str)
    }

    /// The state's file from the root, if it is one of the workspace's.
    fn file_of(&self, state: &StateInfo) -> Option<PathBuf> {
        let file = Path::new(&state.file);
        let file = Entry::new(file.strip_prefix(&self.root).unwrap_or(file), "").file;
        (file.is_relative() && self.root.join(&file).is_file()).then_some(file)
    }

    /// The entry for a state, or the reason why it can have none.
    fn entry_for(&mut self, state: &StateInfo) -> Result<Entry, String> {
        let file = self.file_of(state).ok_or("that is not in this workspace")?;
        let outline = self.outline(&file)?;
        let is_named = |own: &str| state.name.split(':').any(|part| part == own);
        // A state may have been given another name.
        let function = outline.at(state.line).max_by_key(|function| is_named(&function.name));
        let function = function.filter(|function| {
            is_named(&function.name) || !outline.functions().any(|it| is_named(&it.name))
        });
        let function = function.ok_or("a macro names it, or the file has changed since the run")?;
        Ok(Entry::new(&file, outline.name_of(function)))
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (loaded, mut workspace) = (load(&arguments.source, |_| ())?, Workspace::around_here()?);
    loaded.tell_remarks();
    let (view, path) =
        (View::new(&loaded.summary, &loaded.options), workspace.root.join(FILE_NAME));
    let old = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.with_context(|| format!("cannot read {}", path.display()))?),
    };
    let text = old.as_deref().unwrap_or(HEADING);
    let mistakes =
        lines(text).into_iter().filter_map(|line| line.mistake(|file| workspace.outline(file)));
    mistakes.for_each(|mistake| tell(format_args!("warning: {mistake}")));

    let (known, mut new) =
        (split(text).filter_map(entry_even_in_comment).collect::<Vec<_>>(), BTreeMap::new());
    let tiny = view.worth_only_counting();
    let mut unlisted = 0;
    for &state in &tiny {
        let info = &loaded.summary.states[state];
        match workspace.entry_for(info) {
            Ok(entry) if known.contains(&entry) => {}
            Ok(entry) => *new.entry(entry).or_default() += view.states[state.index()].stats.calls,
            Err(reason) => {
                tell(format_args!(
                    "warning: cannot list {} at {}:{}: {reason}",
                    info.name, info.file, info.line
                ));
                unlisted += 1;
            }
        }
    }
    ensure!(
        unlisted == 0 || unlisted < tiny.len(),
        "no tiny function of the run is in {}",
        workspace.root.display()
    );
    if new.is_empty() {
        return print(&format!("The run has no tiny function to add to {FILE_NAME}.\n"));
    }
    write_to(Some(&path), |out| Ok(out.write_all(with_entries(text, new.keys()).as_bytes())?))?;

    // Cargo does not notice a file that the macros looked for and did not find.
    let states = loaded.summary.states.as_slice().iter().filter(|_| old.is_none());
    let files = states
        .filter_map(|state| workspace.file_of(state))
        .chain(new.keys().map(|it| it.file.clone()));
    for file in files.collect::<BTreeSet<_>>() {
        if let Err(error) =
            File::open(workspace.root.join(&file)).and_then(|it| it.set_modified(SystemTime::now()))
        {
            tell(format_args!(
                "warning: cannot mark {} as changed: {error}; run `cargo clean` once",
                file.display()
            ));
        }
    }
    let rows = new.iter().map(|(entry, &calls)| {
        format!("{:>15} calls  {}\n", count(calls), printable(&entry.to_string()))
    });
    let (added, path) =
        (counted(new.len() as u64, "function"), printable(&path.to_string_lossy()).into_owned());
    print(&format!(
        "Added {added} to {path}:\n{}The next build counts their calls, and does not time them.\n",
        String::from_iter(rows)
    ))
}

/// An entry that the user has put a `#` before is not added again.
fn entry_even_in_comment(line: &str) -> Option<Entry> {
    entry_in(line.trim_start().trim_start_matches('#').split('#').next()?)
}

/// `text` with each of the `new` entries before the first that sorts after it.
fn with_entries<'a>(text: &str, new: impl Iterator<Item = &'a Entry>) -> String {
    let (mut new, mut merged) = (new.peekable(), String::new());
    for line in split(text) {
        let own = entry_even_in_comment(line);
        while let Some(entry) = new.next_if(|&entry| own.as_ref().is_some_and(|own| entry < own)) {
            merged += &format!("{entry}\n");
        }
        merged.extend([line, "\n"]);
    }
    new.fold(merged, |merged, entry| format!("{merged}{entry}\n"))
}

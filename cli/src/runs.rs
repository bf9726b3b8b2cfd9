//! Sorting a folder's files into runs.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use timed_state_profile::file::{
    EXTENSION, FileName, Header, ReadError, Reader, is_folder_of_ranks,
};
use timed_state_profile::{Ending, RankSet};
use timed_state_report::Label;
use timed_state_report::{Row, Table};

/// Which run a command reads.
#[derive(clap::Args, Clone)]
pub(crate) struct Source {
    /// The folder that TIMED_STATE_DIR named, or one rank's file in it
    pub(crate) dir: PathBuf,
    /// Which of the folder's runs, by its number in `timed-state runs` [default: the newest]
    #[arg(long, value_name = "NUMBER")]
    pub(crate) run: Option<usize>,
    /// Only these ranks, such as 0,4-7
    #[arg(long, value_name = "LIST")]
    pub(crate) ranks: Option<RankSet>,
    /// The sources of a folder's runs share it, so that the folder is read once.
    #[arg(skip)]
    folder: Option<Arc<Folder>>,
}

struct Folder {
    /// The oldest first.
    runs: Vec<Vec<RankFile>>,
    /// What is wrong with each file that cannot be placed in any run.
    strays: Vec<String>,
    about_folders_inside: Option<String>,
}

/// One process's profile.
#[derive(Clone)]
pub(crate) struct RankFile {
    pub(crate) path: PathBuf,
    pub(crate) name: FileName,
    /// `None` if even this is damaged, so that only the name places the file.
    header: Option<Header>,
    /// Whether another process of the folder started it. It then has that one's rank and job, by
    /// inheriting its variables.
    is_child: bool,
}

/// A file that could not be read.
pub(crate) struct Unreadable {
    pub(crate) path: PathBuf,
    pub(crate) error: ReadError,
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.path.file_name().unwrap_or_default().display(), self.error)
    }
}

/// The files of one launch.
pub(crate) struct Run {
    /// By rank.
    pub(crate) files: Vec<RankFile>,
    /// What is wrong with each file that may or may not belong to it.
    pub(crate) strays: Vec<String>,
    /// What the reader should know about the choice of run and ranks.
    pub(crate) remarks: Vec<String>,
}

impl Source {
    /// The run with that number, or else the newest.
    pub(crate) fn one(dir: &Path, run: Option<usize>) -> Self {
        Self { dir: dir.to_owned(), run, ranks: None, folder: None }
    }

    /// A folder's runs, oldest first, without those that another of them started.
    pub(crate) fn all(dir: &Path) -> Result<Vec<Self>> {
        let folder = Arc::new(scan(dir)?);
        let has_parents = folder.runs.iter().any(|files| !files[0].is_child);
        let wanted =
            (1..).zip(&folder.runs).filter(|(_, files)| !files[0].is_child || !has_parents);
        let source = |(number, _)| Self {
            folder: Some(Arc::clone(&folder)),
            ..Self::one(dir, Some(number))
        };
        Ok(wanted.map(source).collect())
    }

    pub(crate) fn open(&self) -> Result<Run> {
        let folder = self.folder.clone().map_or_else(|| scan(&self.dir).map(Arc::new), Ok)?;
        let Folder { runs, strays, about_folders_inside } = &*folder;
        let count = runs.len();
        let newest = runs.iter().rposition(|files| !files[0].is_child).map_or(count, |at| at + 1);
        let number = self.run.unwrap_or(newest);
        if !(1..=count).contains(&number) {
            bail!("there is no run {number} in {}: its runs are 1 to {count}", self.dir.display());
        }
        let mut files = runs[number - 1].clone();
        let mut remarks = Vec::new();
        if count > 1 && self.folder.is_none() {
            let which = match number {
                _ if number == count => ", the newest",
                _ if number == newest => ", the newest that no other started",
                _ => "",
            };
            remarks.push(format!("This is run {number} of {count}{which}, started {}. `timed-state runs` lists them, and --run picks one.", started(&files)));
        }
        remarks.extend(about_folders_inside.clone());
        files.sort_by_key(|file| file.name.rank);
        if let Some(ranks) = &self.ranks {
            let present: RankSet = files.iter().map(|file| file.name.rank).collect();
            files.retain(|file| ranks.contains(file.name.rank));
            if files.is_empty() {
                bail!("the run has no file for {}; it has {}", ranks.label(), present.label());
            }
        }
        Ok(Run { files, strays: strays.clone(), remarks })
    }
}

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(crate) fn is_profile(path: &Path) -> bool {
    has_extension(path, EXTENSION)
}

/// macOS leaves a file of its own, `._NAME`, beside each that it copies.
pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    let is_from_macos =
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    path.extension().is_some_and(|extension| extension == wanted) && !is_from_macos
}

/// What is in a run's folder, and in the folders that a large job has there.
pub(crate) fn files_of(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.file_name().is_some_and(is_folder_of_ranks) && path.is_dir() {
            files.extend(files_of(&path)?);
        } else {
            files.push(path);
        }
    }
    Ok(files)
}

pub(crate) fn has_run(folder: &Path) -> bool {
    files_of(folder).is_ok_and(|files| files.iter().any(|path| is_profile(path)))
}

fn scan(dir: &Path) -> Result<Folder> {
    let mut paths = vec![dir.to_owned()];
    if !dir.is_file() {
        paths =
            files_of(dir).with_context(|| format!("cannot read the folder {}", dir.display()))?;
        // Opening a pipe would wait for ever.
        paths.retain(|path| is_profile(path) && path.is_file());
        paths.sort();
    }
    let (mut files, mut strays, mut reader) = (Vec::new(), Vec::new(), Reader::default());
    for path in paths {
        let header = File::open(&path)
            .map_err(ReadError::from)
            .and_then(|file| reader.header(&mut BufReader::with_capacity(1024, file)));
        let (name, header) =
            match (header, path.file_stem().and_then(|stem| FileName::parse(stem.to_str()?))) {
                (Ok(header), _) => (FileName::of(&header.process), Some(header)),
                (Err(_), Some(name)) => (name, None),
                (Err(error), None) => {
                    strays.push(Unreadable { path, error }.to_string());
                    continue;
                }
            };
        files.push(RankFile { path, name, header, is_child: false });
    }
    find_children(&mut files);
    let mut launches = BTreeMap::<_, Vec<RankFile>>::new();
    for file in files {
        launches.entry((file.name.job, file.name.size, file.is_child)).or_default().push(file);
    }
    let mut runs: Vec<_> = launches.into_values().flat_map(split).collect();
    runs.sort_by_key(|files| files[0].name.started_unix_ns);
    match (&runs[..], strays.first()) {
        ([], Some(stray)) => bail!("{stray}"),
        ([], None) => bail!("{} holds no saved run; {}", dir.display(), advice(dir)),
        _ => Ok(Folder { runs, strays, about_folders_inside: about_folders_inside(dir) }),
    }
}

/// The names of the folders in `dir` that have runs of their own.
fn folders_inside(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    // An entry's type is known without asking a parallel file system about each rank's file.
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
    let mut names: Vec<_> = folders
        .filter(|folder| !is_folder_of_ranks(&folder.file_name()) && has_run(&folder.path()))
        .map(|folder| folder.file_name().display().to_string())
        .collect();
    names.sort();
    names
}

/// What to do about a folder that has no run of its own, as a baseline of benchmarks has not.
fn advice(dir: &Path) -> String {
    match &folders_inside(dir)[..] {
        [] => "a program saves one if TIMED_STATE_DIR names the folder, unless it is killed before its first checkpoint".to_owned(),
        names => format!("name one of the folders in it: {}", names.join(", ")),
    }
}

/// A newer run may be in such a folder, as after `TIMED_STATE_DIR=runs/%j`.
fn about_folders_inside(dir: &Path) -> Option<String> {
    let example = dir.join(folders_inside(dir).pop()?);
    Some(format!(
        "Folders inside this one hold further runs. To read those, name one, such as {}.",
        example.display()
    ))
}

fn find_children(files: &mut [RankFile]) {
    /// A running parent's last checkpoint may be this much older than its child.
    const UNSEEN_NS: u64 = 60_000_000_000;
    let mut lives = HashMap::<_, Vec<_>>::new();
    for Header { process, ending, taken_unix_ns } in
        files.iter().filter_map(|file| file.header.as_ref())
    {
        let until =
            taken_unix_ns.saturating_add(if *ending == Ending::Running { UNSEEN_NS } else { 0 });
        lives
            .entry((process.host.clone(), process.pid))
            .or_default()
            .push((process.started_unix_ns..until, FileName::of(process)));
    }
    for file in files {
        // A launcher may itself be a rank of the job that it starts.
        let is_peer = |parent: &FileName| {
            (parent.job, parent.size) == (file.name.job, file.name.size)
                && parent.rank != file.name.rank
        };
        file.is_child = file.header.as_ref().is_some_and(|Header { process, .. }| {
            let parents = lives
                .get(&(process.host.clone(), process.parent_pid))
                .filter(|_| process.parent_pid != 0);
            process.spawned
                || parents.into_iter().flatten().any(|(life, parent)| {
                    life.contains(&process.started_unix_ns) && !is_peer(parent)
                })
        });
    }
}

/// Splits files that agree in job and size, as they do where a launcher names no job. A rank that
/// comes again begins a new run.
fn split(mut files: Vec<RankFile>) -> Vec<Vec<RankFile>> {
    files.sort_by_key(|file| {
        (file.name.started_unix_ns, file.name.rank, std::cmp::Reverse(file.last_seen()))
    });
    // A copy of a file is the same process, and must not count twice.
    files.dedup_by_key(|file| file.name);
    let (mut runs, mut current, mut places) = (Vec::new(), Vec::<RankFile>::new(), HashMap::new());
    for file in files {
        if let Some(&earlier) = places.get(&file.name.rank) {
            let next = current.split_off(launched_with(&current, earlier, &file));
            runs.push(std::mem::replace(&mut current, next));
            places = current.iter().enumerate().map(|(at, file)| (file.name.rank, at)).collect();
        }
        places.insert(file.name.rank, current.len());
        current.push(file);
    }
    runs.push(current);
    runs
}

/// Where the files begin that belong with `file`, whose rank is also at `earlier`. Ranks that the
/// old run lacks may have started just before `file`: after all the old had ended, and still
/// running when `file` started.
fn launched_with(current: &[RankFile], earlier: usize, file: &RankFile) -> usize {
    let mut old_end = 0;
    for (at, candidate) in current.iter().enumerate() {
        if at > earlier
            && candidate.name.started_unix_ns > old_end
            && candidate.last_seen() > file.name.started_unix_ns
        {
            return at;
        }
        old_end = old_end.max(candidate.last_seen());
    }
    current.len()
}

impl RankFile {
    fn last_seen(&self) -> u64 {
        self.header.as_ref().map_or(self.name.started_unix_ns, |header| header.taken_unix_ns)
    }
}

fn started(files: &[RankFile]) -> String {
    let ns = files.iter().map(|file| file.name.started_unix_ns).min().unwrap_or(0);
    jiff::Timestamp::from_nanosecond(ns.into())
        .unwrap_or_default()
        .strftime("%F %T UTC")
        .to_string()
}

/// The table that `timed-state runs` prints.
pub(crate) fn list(dir: &Path) -> Result<String> {
    let mut table = Table::new("", &["run", "started", "ranks", "finished", "program"]);
    let folder = scan(dir)?;
    for (at, files) in folder.runs.iter().enumerate() {
        let headers = || files.iter().filter_map(|file| file.header.as_ref());
        let finished = headers().filter(|header| header.ending == Ending::Finished).count();
        let program = headers().next().map_or("?", |header| header.process.program());
        let size = (files[0].name.size as usize).max(files.len());
        let mut cells =
            vec![started(files), size.to_string(), finished.to_string(), program.to_owned()];
        let job = headers().next().map(|header| header.process.job.clone());
        cells.extend(job.filter(|job| !job.is_empty()));
        table.rows.push(Row::new((at + 1).to_string(), cells));
    }
    if table.rows.iter().any(|row| row.cells.len() == table.headings.len()) {
        table.headings.push("job".to_owned());
    }
    table.footer = folder.about_folders_inside.unwrap_or_default();
    let mut text = String::new();
    table.render(&mut text, crate::output::wants_color(None));
    Ok(text)
}

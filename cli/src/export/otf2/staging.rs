//! Putting an archive into a folder whole or not at all, and over nothing but an earlier export.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::TempDir;

/// Score-P's names, which viewers look for.
pub(super) const ANCHOR: &str = "traces.otf2";
pub(super) const DEFINITIONS: &str = "traces.def";
pub(super) const LOCATIONS: &str = "traces";
/// Readers start from the anchor, so it arrives last.
const PARTS: [&str; 3] = [LOCATIONS, DEFINITIONS, ANCHOR];

pub(super) const CREATOR: &str = "timed-state";

/// Has `fill` write the archive's parts into an empty folder, and moves them to `folder`.
pub(super) fn write_in<T>(folder: &Path, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let is_new = !folder.is_dir();
    if is_new {
        ensure!(!exists(folder), "it is not a folder, which an OTF2 archive needs");
        fs::create_dir(folder)?;
    }
    ensure!(
        !PARTS.iter().any(|part| exists(&folder.join(part))) || holds_our_archive(folder),
        "it has a {ANCHOR}, {DEFINITIONS} or {LOCATIONS} that is not from an earlier export: name another folder"
    );
    let written =
        TempDir::with_prefix_in("traces.part-", folder).map_err(Into::into).and_then(|stage| {
            fs::create_dir(stage.path().join(LOCATIONS))?;
            let filled = fill(stage.path())?;
            swap_in(stage.path(), folder)?;
            Ok(filled)
        });
    if is_new && written.is_err() {
        _ = fs::remove_dir(folder);
    }
    written
}

fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

fn holds_our_archive(folder: &Path) -> bool {
    let is_location = |entry: io::Result<fs::DirEntry>| {
        let name = entry.ok().filter(|entry| entry.path().is_file())?.file_name();
        let (id, extension) = name.to_str()?.split_once('.')?;
        Some(id.parse::<u64>().is_ok() && ["evt", "def"].contains(&extension))
    };
    let mut anchor = Vec::new();
    File::open(folder.join(ANCHOR)).and_then(|file| file.take(128).read_to_end(&mut anchor)).is_ok()
        && String::from_utf8_lossy(&anchor).contains(&format!("\0{CREATOR} "))
        && folder.join(DEFINITIONS).is_file()
        && fs::read_dir(folder.join(LOCATIONS))
            .is_ok_and(|mut entries| entries.all(|entry| is_location(entry) == Some(true)))
}

/// Leaves an earlier archive in `stage`, or puts it back if the new one cannot take its place.
fn swap_in(stage: &Path, folder: &Path) -> io::Result<()> {
    let old = PARTS.iter().rev().filter(|part| exists(&folder.join(part)));
    let out = old.map(|part| (folder.join(part), stage.join(format!("old-{part}"))));
    let moves: Vec<(PathBuf, PathBuf)> =
        out.chain(PARTS.map(|part| (stage.join(part), folder.join(part)))).collect();
    for (done, (from, to)) in moves.iter().enumerate() {
        if let Err(error) = fs::rename(from, to) {
            moves[..done].iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
            return Err(error);
        }
    }
    Ok(())
}

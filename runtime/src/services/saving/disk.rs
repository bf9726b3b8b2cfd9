//! The worker that writes and removes the profile's files.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use timed_state_profile::file::{EXTENSION, FileName, folder_of};

use crate::background::Worker;
use crate::storage::{self, Outlasts};
use crate::warn::{keep_quiet_about_folder, warn_of_folder};

pub(super) struct Job {
    /// The run's folder.
    pub(super) folder: PathBuf,
    pub(super) task: Task,
    /// Whether a failure is left for rank 0 to tell, which most likely has the same.
    pub(super) is_quiet: bool,
}

pub(super) enum Task {
    MakeFolder,
    Write {
        number: u64,
        name: FileName,
        bytes: Vec<u8>,
    },
    /// Removes our file and these others, and then the folder if that is empty.
    Discard(Vec<FileName>),
}

pub(super) fn new_worker() -> &'static Worker<Job> {
    let mut disk = Disk::default();
    Box::leak(Box::new(Worker::new("ts-saving", Duration::ZERO, move |jobs| {
        for Job { folder, task, is_quiet } in jobs {
            match disk.handle(&folder, task) {
                Ok(()) => {}
                Err(_) if is_quiet => keep_quiet_about_folder(),
                Err(error) => warn_of_folder(&folder, &error),
            }
        }
        Ok(())
    })))
}

#[derive(Default)]
struct Disk {
    /// The highest number that was tried, also in vain. The process waits for its last profile and then exits,
    /// so a checkpoint that was written after that would be cut short and leave its temporary file.
    newest: u64,
    saved: Option<PathBuf>,
}

fn path_of(run: &Path, name: FileName) -> PathBuf {
    folder_of(run, name.rank).join(format!("{name}.{EXTENSION}"))
}

impl Disk {
    fn handle(&mut self, run: &Path, task: Task) -> io::Result<()> {
        match task {
            Task::MakeFolder => fs::create_dir_all(run),
            Task::Write { number, .. } if number < self.newest => Ok(()),
            Task::Write { number, name, bytes } => {
                self.newest = number;
                self.write(run, name, &bytes)
            }
            Task::Discard(others) => {
                self.newest = u64::MAX;
                for file in
                    others.into_iter().map(|name| path_of(run, name)).chain(self.saved.take())
                {
                    _ = fs::remove_file(&file);
                    file.parent().filter(|&folder| folder != run).map(fs::remove_dir);
                }
                fs::remove_dir(run).or(Ok(()))
            }
        }
    }

    fn write(&mut self, run: &Path, name: FileName, bytes: &[u8]) -> io::Result<()> {
        let path = path_of(run, name);
        // Until it holds a file, another process may remove the folder. If it vanishes later, the user has done that.
        if self.saved.as_ref() != Some(&path) {
            fs::create_dir_all(folder_of(run, name.rank))?;
        }
        storage::replace(&path, bytes, Outlasts::Node)?;
        // The path changes if the program tells its rank or its folder after a checkpoint.
        self.saved.replace(path.clone()).filter(|before| *before != path).map(fs::remove_file);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_checkpoint_is_written_after_the_last_profile_even_if_that_failed() {
        let folder = std::env::temp_dir().join(format!("timed-state-disk-{}", std::process::id()));
        let name = FileName { rank: 0, size: 1, job: 0, started_unix_ns: 0, pid: 1 };
        let write = |number| Task::Write { number, name, bytes: vec![1] };
        let mut disk = Disk::default();
        disk.handle("/dev/null/run".as_ref(), write(u64::MAX)).expect_err("it is no folder");
        disk.handle(&folder, Task::MakeFolder).unwrap();
        disk.handle(&folder, write(7)).unwrap();
        fs::remove_dir(&folder).expect("the folder is empty");
    }
}

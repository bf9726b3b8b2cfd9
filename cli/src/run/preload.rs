//! Choosing the library for `LD_PRELOAD`.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectKind, ReadCache};
use timed_state_profile::Launcher;

use super::program::{Instrumented, Libraries, Program};

const FILE_NAME: &str = "libtimed_state_mpi.so";

/// The absolute path of a library that the loader can preload.
pub(super) fn checked(library: &Path) -> Result<PathBuf> {
    let check = || {
        // No shell expands the tilde in `--preload=~/lib`.
        let path = match (library.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => std::path::absolute(library)?,
        };
        ensure!(path.metadata()?.is_file(), "it is no file");
        let file = ReadCache::new(File::open(&path)?);
        let kind = object::File::parse(&file).map(|elf| elf.kind());
        ensure!(kind == Ok(ObjectKind::Dynamic), "it is no shared library");
        ensure!(
            !path.to_string_lossy().contains([' ', ':']),
            "LD_PRELOAD cannot hold a path with a space or a colon; move the library"
        );
        Ok(path)
    };
    check().with_context(|| format!("cannot preload {}", library.display()))
}

/// The value of `LD_PRELOAD` with `library` first, so that other PMPI tools get their calls from it.
pub(super) fn list_with(library: &Path) -> OsString {
    let mut list = OsString::from(library);
    if let Some(others) = env::var_os("LD_PRELOAD").filter(|others| !others.is_empty()) {
        list.push(":");
        list.push(others);
    }
    list
}

/// The installed library that fits `program`, or `None` if it needs none. An error says why it gets none.
pub(super) fn choose(
    program: &Program,
    launcher: Option<Launcher>,
    wants_stacks: bool,
) -> Result<Option<PathBuf>> {
    let is_preloaded =
        env::var_os("LD_PRELOAD").is_some_and(|list| list.to_string_lossy().contains(FILE_NAME));
    if is_preloaded || program.instrumented == Instrumented::WithMpiWrappers {
        return Ok(None);
    }
    let (name, has_states) = (program.path.display(), program.instrumented != Instrumented::No);
    if program.is_static {
        ensure!(has_states, "{name} is linked statically, so no library can be preloaded into it");
        return Ok(None);
    }
    let needed = Libraries::of(&program.path)?;
    let mpi = needed.of_mpi().collect::<Vec<_>>().join(", ");
    // The library would take over the recording, which makes each call dearer.
    if has_states && mpi.is_empty() && !wants_stacks {
        return Ok(None);
    }
    let mut misfits = Vec::new();
    for library in installed(launcher)? {
        match misfit(&Libraries::of(&library)?, &needed) {
            None => return checked(&library).map(Some),
            Some(reason) => misfits.push(format!("{} {reason}", library.display())),
        }
    }
    let found =
        if misfits.is_empty() { "none is installed".to_owned() } else { misfits.join("; ") };
    let cure = "Run install.sh with the MPICC of the program's MPI, or give --preload";
    if !mpi.is_empty() {
        let loss = if has_states { "MPI calls are not timed" } else { "there will be no report" };
        bail!("{loss}, because no preload library fits {name}, which uses {mpi}: {found}. {cure}");
    }
    // A program with states of its own reports those, and says for itself if it cannot sample stacks.
    ensure!(
        has_states || (launcher.is_none() && !wants_stacks),
        "only code that links timed-state is profiled, because no preload library fits {name}: {found}. {cure}"
    );
    Ok(None)
}

/// Why a library that needs `of_library` must not be preloaded into a program that needs `of_program`.
///
/// A second MPI in the process could take the calls that are meant for the program's. A program that names no MPI, such
/// as Python or a wrapper script, may load any later, and the library then looks after that itself.
fn misfit(of_library: &Libraries, of_program: &Libraries) -> Option<String> {
    let is_new = |name: &&str| !of_program.has(name);
    let second_mpi = of_program.of_mpi().next().and_then(|_| of_library.of_mpi().find(is_new));
    let missing = || of_library.missing().find(is_new);
    second_mpi
        .map(|name| format!("was built for {name}"))
        .or_else(|| missing().map(|name| format!("needs {name}, which the loader does not find")))
}

/// The libraries that `install.sh` or Cargo have left near this command, the likeliest first.
fn installed(launcher: Option<Launcher>) -> Result<Vec<PathBuf>> {
    let command = env::current_exe().context("cannot find the folder of this command")?;
    let bin = command.parent().unwrap_or(&command);
    let lib = bin.with_file_name("lib");
    let of_launcher = match launcher {
        Some(Launcher::OpenMpi) => Some(lib.join("timed-state/openmpi")),
        Some(Launcher::Hydra) => Some(lib.join("timed-state/mpich")),
        Some(Launcher::Other) | None => None,
    };
    let mut of_each_mpi: Vec<_> = crate::runs::entries(&lib.join("timed-state")).collect();
    of_each_mpi.sort();
    let mut libraries = Vec::new();
    for folder in of_launcher.into_iter().chain([lib, bin.to_owned()]).chain(of_each_mpi) {
        let library = folder.join(FILE_NAME).canonicalize();
        libraries.extend(library.ok().filter(|library| !libraries.contains(library)));
    }
    Ok(libraries)
}

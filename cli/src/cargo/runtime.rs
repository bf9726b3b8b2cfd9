//! Building the runtime that the workspace's crates are linked to.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{cargo, tell};

/// Each file's path in the repository, and its content. It is empty in a package from a registry.
const SOURCE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/source.rs"));

/// A package that depends on the runtime, with the runtime's source beside it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Runtime {
    folder: PathBuf,
    triple: Option<OsString>,
    aborts_on_panic: bool,
}

/// The runtime, as it has been built.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Libraries {
    pub(crate) main: PathBuf,
    pub(crate) mpi: Option<PathBuf>,
    /// Those, and all that they depend on.
    pub(crate) all: Vec<PathBuf>,
}

/// What Cargo says of a crate that it has built.
#[derive(Deserialize)]
struct Artifact {
    target: Target,
    filenames: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

fn manifest() -> String {
    let place = |folder| match SOURCE {
        [] => format!("version = \"={}\"", env!("CARGO_PKG_VERSION")),
        _ => format!("path = \"../source/{folder}\""),
    };
    let (runtime, mpi) = (place("runtime"), place("mpi"));
    // The profile is unlike any other, so a crate that the workspace builds too gets other symbols here.
    format!(
        r#"[package]
name = "timed-state-for-cargo"
edition = "2024"
[lib]
path = "lib.rs"
[workspace]
[dependencies]
timed-state = {{ {runtime}, features = ["stacks"] }}
timed-state-mpi = {{ {mpi}, optional = true }}
[profile.timed-state]
inherits = "release"
lto = false
panic = "unwind"
strip = false
codegen-units = 15
build-override.codegen-units = 255
"#
    )
}

impl Runtime {
    /// Writes the package to a folder in `parent`, unless this version of it is there.
    pub(crate) fn unpack(parent: &Path, triple: Option<&OsStr>) -> Result<Self> {
        let manifest = manifest();
        let version =
            BuildHasherDefault::<DefaultHasher>::new().hash_one((SOURCE, &manifest, triple));
        let folder = parent.join(format!("{version:016x}"));
        let write = || {
            fs::create_dir_all(parent)?;
            let draft = tempfile::tempdir_in(parent)?;
            let carried =
                SOURCE.iter().map(|&(path, content)| (Path::new("source").join(path), content));
            let own = [("package/Cargo.toml", manifest.as_bytes()), ("package/lib.rs", b"")];
            for (path, content) in carried.chain(own.map(|(path, content)| (path.into(), content)))
            {
                let path = draft.path().join("all").join(path);
                path.parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| fs::write(path, content))?;
            }
            // Another command may have been quicker.
            fs::rename(draft.path().join("all"), &folder)
                .or_else(|error| folder.exists().then_some(()).ok_or(error))
        };
        if !folder.exists() {
            tell("building the runtime, which takes a minute the first time");
            write().with_context(|| format!("cannot write to {}", parent.display()))?;
        }
        Ok(Self { folder, triple: triple.map(OsStr::to_owned), aborts_on_panic: false })
    }

    /// For a program with `panic = "abort"`, which the compiler does not link to a runtime that lets C code unwind.
    pub(crate) fn aborting(&self) -> Self {
        Self { aborts_on_panic: true, ..self.clone() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The crates that have been fetched serve if they can, so that a node without a network need not wait for one.
    /// Cargo's settings for the workspace come first, but they may allow only the crates that it has vendored.
    pub(crate) fn build(&self, with_mpi: bool, is_offline: bool) -> Result<Libraries> {
        let (here, elsewhere) = (Path::new("."), Path::new("/"));
        let mut output = self.run_cargo(with_mpi, true, here)?;
        for (stays_offline, folder) in [(true, elsewhere), (false, here), (false, elsewhere)] {
            if !output.status.success() && (stays_offline || !is_offline) {
                output = self.run_cargo(with_mpi, stays_offline, folder)?;
            }
        }
        if !output.status.success() {
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            bail!("Cargo cannot build {}", if with_mpi { "the wrappers" } else { "the runtime" });
        }
        let mut libraries = Libraries::default();
        let lines = output.stdout.split(|&byte| byte == b'\n');
        for Artifact { target, filenames } in
            lines.filter_map(|line| serde_json::from_slice(line).ok())
        {
            let is_macro = target.kind == ["proc-macro"];
            let is_wanted =
                |file: &PathBuf| is_macro || file.extension().is_some_and(|it| it == "rlib");
            let Some(file) = filenames.into_iter().find(is_wanted) else { continue };
            match target.name.as_str() {
                "timed_state_for_cargo" => continue,
                "timed_state" => libraries.main.clone_from(&file),
                "timed_state_mpi" => libraries.mpi = Some(file.clone()),
                _ => {}
            }
            libraries.all.push(file);
        }
        libraries.all.sort();
        Ok(libraries)
    }

    fn run_cargo(&self, with_mpi: bool, is_offline: bool, folder: &Path) -> Result<Output> {
        let mut build = cargo();
        build.current_dir(folder);
        build.args([
            "build",
            "--quiet",
            "--profile=timed-state",
            "--message-format=json-render-diagnostics",
        ]);
        build.args(self.aborts_on_panic.then_some("--config=profile.timed-state.panic='abort'"));
        build.arg("--manifest-path").arg(self.folder.join("package/Cargo.toml"));
        build.arg("--target-dir").arg(self.folder.join("target"));
        build
            .args(with_mpi.then_some("--features=timed-state-mpi"))
            .args(is_offline.then_some("--offline"));
        build.args(self.triple.iter().flat_map(|triple| [OsStr::new("--target"), triple]));
        // A program that is optimised at link time needs the bitcode of all its crates.
        build.env("CARGO_ENCODED_RUSTFLAGS", "-Cembed-bitcode=yes\x1f--cap-lints=allow");
        build.output().context("cannot run Cargo")
    }
}

//! Crates that a benchmark writes and builds, below the target folder.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the workspace")
}

pub fn folder() -> PathBuf {
    std::env::current_exe().expect("our own path").with_file_name("scratch")
}

pub fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder);
    cargo
}

/// Runs `command`, which must succeed, and returns what it printed.
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The instructions that `command` executes, on all its threads.
pub fn callgrind(command: &Command) -> f64 {
    let mut callgrind = Command::new("faketime");
    callgrind
        // Callgrind would make short calls seem long, and the runtime does more around long calls. So the
        // program's clock is slowed as well, and the instructions for that are left out.
        .args(["-m", "-f", "+0 x0.01", "valgrind"])
        .args(["--toggle-collect=clock_gettime", "--collect-atstart=yes"])
        // fastrace's clock spins for a while before `main`, for a different count on every run.
        .args(["--tool=callgrind", "--callgrind-out-file=/dev/null", "--zero-before=main"])
        .arg(command.get_program())
        .args(command.get_args());
    // This has glibc copy large blocks in a loop. It would otherwise use one `rep movsb`, which callgrind counts
    // as an instruction for each byte.
    callgrind.env("GLIBC_TUNABLES", "glibc.cpu.x86_rep_movsb_threshold=0x40000000");
    callgrind.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = callgrind.output().expect("faketime and valgrind are installed");
    let counted = String::from_utf8_lossy(&output.stderr)
        .lines()
        .find_map(|line| line.split_once("Collected :")?.1.trim().parse().ok());
    counted.expect("callgrind's count")
}

/// A manifest's line for our crate.
pub fn dependency(features: &[&str]) -> String {
    format!("timed-state = {{ path = {:?}, features = {features:?} }}", workspace().join("runtime"))
}

pub struct Crate {
    name: &'static str,
    source: String,
}

impl Crate {
    pub fn new(name: &'static str, dependencies: &str, source: String) -> Self {
        let root = folder().join(name);
        std::fs::create_dir_all(root.join("src")).expect("a scratch folder");
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]\n[profile.release]\ndebug = \"line-tables-only\"\n[dependencies]\n{dependencies}\n"
        );
        std::fs::write(root.join("Cargo.toml"), manifest).expect("a manifest");
        Self { name, source }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Writes the source anew, and returns the crate's folder.
    pub fn write(&self) -> PathBuf {
        let root = folder().join(self.name);
        std::fs::write(root.join("src/main.rs"), &self.source).expect("a source file");
        root
    }

    /// Compiles the crate itself anew, and returns the program.
    pub fn build(&self, release: bool) -> PathBuf {
        let (root, target) = (self.write(), folder().join("target"));
        stdout(
            cargo(&root)
                .arg("build")
                .args(release.then_some("--release"))
                .env("CARGO_TARGET_DIR", &target)
                .env("CARGO_INCREMENTAL", "0"),
        );
        target.join(if release { "release" } else { "debug" }).join(self.name)
    }
}

/// Builds a target of the workspace, and returns the program.
pub fn build(arguments: &[&str], program: &str) -> PathBuf {
    stdout(cargo(workspace()).args(["build", "--release"]).args(arguments));
    folder().with_file_name(program)
}

/// Builds the command and its libraries for Open MPI, and returns their folder.
pub fn for_open_mpi() -> PathBuf {
    let target = workspace().join("target/openmpi");
    let mut wrappers = cargo(workspace());
    wrappers.args([
        "build",
        "--release",
        "-p",
        "timed-state-mpi",
        "-p",
        "timed-state-preload",
        "-p",
        "timed-state-cli",
    ]);
    stdout(wrappers.env("MPICC", "mpicc.openmpi").env("CARGO_TARGET_DIR", &target));
    target.join("release")
}

/// Open MPI's launcher, for two ranks on this machine.
pub fn two_ranks() -> Command {
    let mut job = Command::new("mpiexec.openmpi");
    job.args(
        "--allow-run-as-root --mca btl self,vader --mca oob_tcp_if_include lo -n 2".split(' '),
    );
    job
}

/// Builds the preload library, and returns what runs LAMMPS with it on two ranks, for so many steps.
pub fn lammps() -> impl Fn(u32) -> Command {
    let preload =
        format!("LD_PRELOAD={}", for_open_mpi().join("libtimed_state_preload.so").display());
    move |steps| {
        let mut job = two_ranks();
        job.args(["env", &preload, "lmp", "-log", "none", "-in"])
            .arg(workspace().join("examples/slab.lammps"));
        job.args(["-var", "steps", &steps.to_string()]);
        job
    }
}

/// An empty folder.
pub fn fresh(name: &str) -> PathBuf {
    let folder = folder().join(name);
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).expect("a scratch folder");
    folder
}

/// What a program took.
pub struct Usage {
    pub seconds: f64,
    pub processor_seconds: f64,
    pub peak_mb: f64,
}

#[expect(clippy::zombie_processes, reason = "`wait4` reaps it, and also tells what it used")]
pub fn usage(command: &mut Command) -> Usage {
    let began = std::time::Instant::now();
    let child = command.stdout(std::process::Stdio::null()).spawn().expect("a program");
    // SAFETY: `rusage` is plain data, and the pointers are to live values.
    let (status, used) = unsafe {
        let (mut status, mut used) = (-1, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as i32, &mut status, 0, &mut used);
        (status, used)
    };
    assert_eq!(status, 0, "{command:?}");

    let processor_seconds = [used.ru_utime, used.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum();
    Usage {
        seconds: began.elapsed().as_secs_f64(),
        processor_seconds,
        peak_mb: used.ru_maxrss as f64 * 1024.0 / 1e6,
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

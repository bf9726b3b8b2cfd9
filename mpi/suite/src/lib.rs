//! Launching MPI jobs on this machine, and reading what they leave.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;
use timed_state_profile::file::{EXTENSION, Reader};
use timed_state_profile::{MetricId, Profile, Summary};
use timed_state_tests::installed::Prefix;
use timed_state_tests::{Ran, built_library, command, other_host};

/// A family of MPIs. It stands for the one that `MPICC` names, and for the other family, Debian's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mpi {
    Mpich,
    OpenMpi,
}

impl Mpi {
    /// The one that the suite was built with.
    pub fn own() -> Self {
        if cfg!(open_mpi) { Self::OpenMpi } else { Self::Mpich }
    }

    pub fn other() -> Self {
        if Self::own() == Self::Mpich { Self::OpenMpi } else { Self::Mpich }
    }

    /// The path or name of one of its programs, such as `mpiexec`.
    pub fn tool(self, name: &str) -> String {
        match env!("MPICC").rsplit_once("mpicc").filter(|_| self == Self::own()) {
            Some((folder, suffix)) => format!("{folder}{name}{suffix}"),
            None => format!("{name}.{}", self.family()),
        }
    }

    /// Its name in Debian's programs, and in the folders of a prefix.
    pub fn family(self) -> &'static str {
        if self == Self::Mpich { "mpich" } else { "openmpi" }
    }

    /// What keeps a job on this machine, however few its cores.
    pub fn launch_flags(self) -> &'static str {
        match self {
            Self::Mpich => "-launcher fork -iface lo -hosts 127.0.0.1 -genv UCX_TLS self,sm",
            // Open MPI 5 refuses the loopback device, and the nodes of `.ci/slurm` have no way out anyway.
            Self::OpenMpi if std::env::var_os("TEST_CLUSTER").is_some() => {
                "--oversubscribe --allow-run-as-root --mca btl self,vader"
            }
            Self::OpenMpi => {
                "--oversubscribe --allow-run-as-root --mca btl self,vader --mca oob_tcp_if_include lo"
            }
        }
    }

    /// Builds a file of the folder `c`, once for each test process.
    pub fn compile(self, source: &str, flags: &[&str]) -> PathBuf {
        static BUILT: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        let compiler = self.tool(match source.rsplit('.').next() {
            Some("cpp") => "mpicxx",
            Some("F90") => "mpif90",
            _ => "mpicc",
        });
        let name = format!("{source}-{}{}", self.family(), flags.concat()).replace(['=', '/'], "-");
        let output = Path::new(env!("OUT_DIR")).join(name);
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        if !built.contains(&output) {
            let source = format!("{}/c/{source}", env!("CARGO_MANIFEST_DIR"));
            // Fortran's compiler writes modules to the current folder.
            let mut compile = command(compiler);
            Ran::of(
                compile.current_dir(env!("OUT_DIR")).arg(source).args(flags).arg("-o").arg(&output),
            )
            .ok();
            built.push(output.clone());
        }
        output
    }
}

/// The library for `LD_PRELOAD`, which Cargo leaves beside the test programs and the wrappers.
pub fn preload_library() -> PathBuf {
    built_library("libtimed_state_preload.so")
}

/// The command, with the wrappers for the suite's own MPI.
pub fn prefix(command: &str) -> Prefix {
    Prefix::new(command).with_library("libtimed_state_mpi.so", Mpi::own().family())
}

/// A job to launch. It runs in a fresh folder, saves its profiles there and reports in JSON.
pub struct Job {
    launcher: Mpi,
    programs: Vec<(u32, Vec<OsString>)>,
    variables: Vec<(String, OsString)>,
    folder: TempDir,
}

impl Job {
    pub fn new(ranks: u32, program: impl AsRef<OsStr>) -> Self {
        let folder = TempDir::new().unwrap();
        Self { launcher: Mpi::own(), programs: Vec::new(), variables: Vec::new(), folder }
            .and(ranks, program)
            .env("TIMED_STATE_REPORT", "json")
            .env("TIMED_STATE_DIR", "saved")
    }

    /// Adds the ranks of another program.
    pub fn and(mut self, ranks: u32, program: impl AsRef<OsStr>) -> Self {
        self.programs.push((ranks, vec![program.as_ref().into()]));
        self
    }

    /// An argument for the latest program.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.programs.last_mut().unwrap().1.push(argument.as_ref().into());
        self
    }

    /// A variable for every rank, but not for the launcher.
    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut job = self.without(name);
        job.variables.push((name.into(), value.as_ref().into()));
        job
    }

    pub fn without(mut self, name: &str) -> Self {
        self.variables.retain(|(known, _)| known != name);
        self
    }

    pub fn preloaded(self) -> Self {
        self.env("LD_PRELOAD", preload_library())
    }

    pub fn launched_by(self, launcher: Mpi) -> Self {
        Self { launcher, ..self }
    }

    /// The ranks' working folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs the job to its end. The deadline is only there to turn a hang into a failure.
    #[track_caller]
    pub fn run(self) -> Ended {
        let ended = self.launch(Ran::of);
        assert!(
            !matches!(ended.code, Some(124) | None),
            "the job hung\n{}{}",
            ended.stdout,
            ended.stderr
        );
        ended
    }

    /// Runs a job that will not end, until its stderr has had `words`.
    pub fn run_until(self, words: &str) -> Ended {
        self.launch(|launch| {
            let mut child = launch.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let (mut stderr, mut pipe) =
                (String::new(), BufReader::new(child.stderr.take().unwrap()));
            while !stderr.contains(words) && pipe.read_line(&mut stderr).unwrap() > 0 {}
            Ran::of(command("sh").args(["-c", &format!("kill {}", child.id())]));
            let ran = Ran::from(child.wait_with_output().unwrap());
            // Launchers add their own farewell.
            let stdout = ran
                .stdout
                .split_inclusive('\n')
                .take_while(|line| line.starts_with(char::is_lowercase))
                .collect();
            Ran { stdout, stderr, ..ran }
        })
    }

    fn launch(mut self, run: impl FnOnce(&mut Command) -> Ran) -> Ended {
        if let Some(host) = other_host() {
            let before = self.variables.iter().find(|(name, _)| name == "LD_PRELOAD");
            let before = before.map_or_else(OsString::new, |(_, list)| list.clone());
            self = self.env("LD_PRELOAD", [before, host.into()].join(":".as_ref()));
        }
        // Ranks spin while they wait, so jobs that share the cores slow each other manyfold.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let mut launch = command("timeout");
        launch.args(["--kill-after=5", "120", &self.launcher.tool("mpiexec")]);
        launch.args(self.launcher.launch_flags().split(' ')).current_dir(self.folder());
        for (at, (ranks, words)) in self.programs.iter().enumerate() {
            launch.args((at > 0).then_some(":")).args(["-n", &ranks.to_string(), "env"]);
            for (name, value) in &self.variables {
                launch.arg([name.as_ref(), value.as_os_str()].join("=".as_ref()));
            }
            launch.args(words);
        }
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        Ended { ran: run(&mut launch), folder: self.folder }
    }
}

/// What a job printed and saved.
pub struct Ended {
    ran: Ran,
    folder: TempDir,
}

impl Deref for Ended {
    type Target = Ran;

    fn deref(&self) -> &Ran {
        &self.ran
    }
}

impl Ended {
    /// The job succeeded, and we had no warning.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.warnings(), [""; 0]);
        Self { ran: self.ran.ok(), ..self }
    }

    /// The ranks' working folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The job's `TIMED_STATE_DIR`.
    pub fn saved(&self) -> PathBuf {
        self.folder().join("saved")
    }

    /// The saved profiles, by rank.
    pub fn profiles(&self) -> Vec<Profile> {
        let paths = std::fs::read_dir(self.saved()).unwrap().map(|entry| entry.unwrap().path());
        let mut profiles: Vec<_> = paths
            .filter(|path| path.extension() == Some(EXTENSION.as_ref()))
            .map(|path| Reader::default().open(&path).unwrap())
            .collect();
        profiles.sort_by_key(|profile| profile.process.rank);
        profiles
    }

    /// The bytes that each rank sent and received in a state.
    #[track_caller]
    pub fn bytes(&self, name: &str) -> Vec<(u64, u64)> {
        let of = |profile: &Profile| {
            let summary = Summary::of(profile);
            let at = summary.states.as_slice().iter().position(|state| state.name == name);
            let state = &summary.by_state()[at.unwrap_or_else(|| panic!("no state {name}"))];
            [MetricId::BYTES_SENT, MetricId::BYTES_RECEIVED]
                .map(|metric| state.stats.counters.narrow(metric))
                .into()
        };
        self.profiles().iter().map(of).collect()
    }

    /// The matrix, as sender, receiver, messages and bytes.
    pub fn matrix(&self) -> Vec<(u32, u32, u64, u64)> {
        let rows = self.profiles().into_iter().flat_map(|profile| {
            let from = profile.process.rank;
            profile.peers.into_iter().map(move |(to, sent)| (from, to, sent.count, sent.bytes))
        });
        rows.collect()
    }
}

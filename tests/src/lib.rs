//! Running a program and reading what it printed. This is also the second crate of the scenarios,
//! which shows that states are listed across crates.

pub mod cores;
pub mod installed;
pub mod simulated;
pub mod synthetic;

use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// Never called.
#[timed_state::timed_state(role = file_io, color = "#102030")]
pub fn in_another_crate() {
    println!("unreachable");
}

/// What a program left behind.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command that inherits none of our variables and no launcher's.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(&program);
    let tests = std::env::current_exe().unwrap();
    let is_ours = std::path::Path::new(&program).parent() == tests.ancestors().nth(2);
    command.envs(is_ours.then(other_host).flatten().map(|host| ("LD_PRELOAD", host)));
    for (name, _) in std::env::vars().filter(|(name, _)| {
        ["TIMED_STATE_", "PMI", "OMPI_COMM_", "SLURM_", "NO_COLOR"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    }) {
        command.env_remove(name);
    }
    command.env("RUST_BACKTRACE", "0").stdin(Stdio::null());
    command
}

/// A library of the workspace, which Cargo leaves beside the test programs that depend on its package.
pub fn built_library(name: &str) -> std::path::PathBuf {
    let library = std::env::current_exe().unwrap().with_file_name(name);
    assert!(library.exists(), "no {}", library.display());
    library
}

/// With `AS_GUEST` set, the library to preload last. It takes all recording over, so that the tests see whether
/// everything works alike through another copy of the runtime.
pub fn other_host() -> Option<std::path::PathBuf> {
    std::env::var_os("AS_GUEST").map(|_| built_library("libtimed_state_test_plugin.so"))
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")).into()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix("timed-state: warning: ")).collect()
    }

    /// The one JSON report, on either stream.
    #[track_caller]
    pub fn report(&self) -> Report {
        let both = format!("{}{}", self.stdout, self.stderr);
        let starts: Vec<_> = both.match_indices("{\"format\":1").collect();
        assert_eq!(starts.len(), 1, "{both}");
        Report(
            serde_json::Deserializer::from_str(&both[starts[0].0..])
                .into_iter()
                .next()
                .unwrap()
                .unwrap(),
        )
    }
}

/// A JSON report.
pub struct Report(pub Value);

impl Report {
    #[track_caller]
    pub fn state(&self, name: &str) -> &Value {
        named(&self.0["states"], name).unwrap_or_else(|| panic!("no state {name:?}"))
    }

    /// A figure of a state.
    #[track_caller]
    pub fn get(&self, name: &str, key: &str) -> u64 {
        self.state(name)[key].as_u64().unwrap_or_else(|| panic!("no {key} in {}", self.state(name)))
    }

    /// The node of a path such as `solve > sweep`.
    #[track_caller]
    pub fn path(&self, path: &str) -> &Value {
        let mut names = path.split(" > ");
        let root = named(&self.0["tree"], names.next().unwrap());
        names
            .fold(root, |node, name| named(&node?["children"], name))
            .unwrap_or_else(|| panic!("no path {path:?} in {:#?}", self.paths()))
    }

    /// Each path with its calls, such as `solve > sweep: 3`, sorted.
    pub fn paths(&self) -> Vec<String> {
        fn walk(nodes: &Value, above: &str, paths: &mut Vec<String>) {
            for node in nodes.as_array().unwrap() {
                let path = format!("{above}{}", node["name"].as_str().unwrap());
                assert!(node["self_ns"].as_u64() <= node["total_ns"].as_u64(), "{node}");
                paths.push(format!("{path}: {}", node["calls"]));
                walk(&node["children"], &format!("{path} > "), paths);
            }
        }
        let mut paths = Vec::new();
        walk(&self.0["tree"], "", &mut paths);
        paths.sort_by_key(|path| path.rsplit_once(": ").unwrap().0.to_owned());
        paths
    }
}

/// The sum of `key` over the entries of a list such as `code` or `call_sites` whose function ends in `function`.
#[track_caller]
pub fn sum_for(list: &Value, function: &str, key: &str) -> u64 {
    let entries = list.as_array().unwrap_or_else(|| panic!("{list} is no list")).iter();
    let own = entries.filter(|entry| entry["function"].as_str().unwrap().ends_with(function));
    own.map(|entry| entry[key].as_u64().unwrap()).sum()
}

/// The number of the one line of `source` that ends in `comment`.
#[track_caller]
pub fn line_of(source: &str, comment: &str) -> u64 {
    let mut lines = (1..).zip(source.lines()).filter(|(_, line)| line.ends_with(comment));
    let (first, second) = (lines.next(), lines.next());
    first.filter(|_| second.is_none()).unwrap_or_else(|| panic!("not one line has {comment:?}")).0
}

fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    list.as_array()?.iter().find(|item| item["name"] == name)
}

/// Waits until `done` holds. The deadline is only there to turn a hang into a failure.
#[track_caller]
pub fn wait_until(mut done: impl FnMut() -> bool) {
    let began = std::time::Instant::now();
    while !done() {
        assert!(began.elapsed().as_secs() < 60, "waited a minute in vain");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

/// A process that is killed when this drops, so that a failing test leaves none behind.
pub struct Doomed(pub std::process::Child);

impl Drop for Doomed {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Runs a script of `tests/readers` with the Python that has those readers, and returns its output.
pub fn python(script: &str, arguments: &[&str]) -> String {
    let script = format!("{}/readers/{script}", env!("CARGO_MANIFEST_DIR"));
    Ran::of(
        command(std::env::var("PYTHON").unwrap_or("python3".into())).arg(script).args(arguments),
    )
    .ok()
    .stdout
}

/// What a C compiler needs to find NVIDIA's headers of NVTX, which are in a package of the Python that `PYTHON` names.
pub fn nvtx_flags() -> String {
    let python =
        std::env::var("PYTHON").expect("PYTHON names a Python with tests/readers/requirements.txt");
    let find = "import importlib.metadata as m; print(*[f.locate().parents[1] for f in m.files('nvidia-nvtx') if f.match('nvtx3/nvToolsExt.h')])";
    format!("-isystem {}", Ran::of(command(python).args(["-c", find])).ok().stdout.trim())
}

//! `cargo timed-state` and `timed-state tune`, on workspaces that are built as a user's are.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const LIST: &str = "timed-state.calls-only";

/// Its files are parted by lines such as `--- src/main.rs`.
const MIXED: &str = include_str!("workspaces/mixed.txt");
const ANNOTATED: &str = include_str!("workspaces/annotated.txt");

struct Workspace(PathBuf);

struct Ran {
    is_success: bool,
    stdout: String,
    stderr: String,
}

fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo timed-state")
}

impl Workspace {
    fn new(name: &str, files: &str) -> Self {
        let workspace = Self(scratch().join(name));
        _ = fs::remove_dir_all(&workspace.0);
        let files = files.replace("RUNTIME", concat!(env!("CARGO_MANIFEST_DIR"), "/../runtime"));
        for (path, text) in files.split("--- ").filter_map(|file| file.split_once('\n')) {
            fs::create_dir_all(workspace.0.join(path).parent().unwrap()).unwrap();
            workspace.write(path, text);
        }
        workspace
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.0.join(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.join(path)).unwrap()
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.0.clone()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                match fs::read(&path) {
                    Ok(content) => _ = files.insert(path, content),
                    Err(_) => folders.push(path),
                }
            }
        }
        files
    }

    /// Runs a line that begins with `cargo` or `timed-state`.
    fn run(&self, line: &str) -> Ran {
        let command = Path::new(env!("CARGO_BIN_EXE_timed-state"));
        let mut words = line.split(' ');
        let mut run = Command::new(if words.next() == Some("cargo") {
            Path::new(env!("CARGO"))
        } else {
            command
        });
        let path =
            format!("{}:{}", command.parent().unwrap().display(), std::env::var("PATH").unwrap());
        run.args(words).current_dir(&self.0).env("PATH", path).env("CARGO_TERM_COLOR", "never");
        run.env("CARGO_TARGET_DIR", scratch().join("target")).env_remove("RUSTFLAGS");
        run.env("TIMED_STATE_REPORT", "json").env("TIMED_STATE_DIR", self.0.with_extension("run"));
        // Optimising the runtime would take most of these tests' time.
        run.env("CARGO_PROFILE_TIMED_STATE_OPT_LEVEL", "0");
        // Containers refuse the kernel's sampling.
        let output = run.env("TIMED_STATE_STACKS", "signal").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            is_success: output.status.success(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Ran {
        let ran = self.run(line);
        assert!(ran.is_success, "{line}: {}{}", ran.stdout, ran.stderr);
        ran
    }

    fn tune(&self) -> Ran {
        self.ok(&format!("timed-state tune ../{}.run", self.0.file_name().unwrap().display()))
    }
}

impl Ran {
    fn compiled(&self) -> Vec<&str> {
        let lines = self.stderr.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
        lines.map(|line| line.split(' ').next().unwrap()).collect()
    }

    #[track_caller]
    fn state(&self, name: &str) -> Value {
        let text = &self.stderr[self.stderr.find("{\"format\"").expect(&self.stderr)..];
        let report: Value =
            serde_json::Deserializer::from_str(text).into_iter().next().unwrap().unwrap();
        report["states"]
            .as_array()
            .unwrap()
            .iter()
            .find(|state| state["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    #[track_caller]
    fn assert_says(&self, parts: &[&str]) {
        parts
            .iter()
            .for_each(|part| assert!(self.stderr.contains(part), "no {part:?} in {}", self.stderr));
    }
}

#[test]
#[ignore = "needs the registry"]
fn an_unedited_workspace_is_timed_and_behaves_and_rebuilds_as_under_cargo() {
    let workspace = Workspace::new("mixed", MIXED);
    let (plain, files) = (workspace.ok("cargo run -p app"), workspace.files());
    let first = workspace.ok("cargo timed-state run -p app");
    assert_eq!(first.stdout, plain.stdout);
    for (name, calls, file, line) in [
        ("main", 1, "app/src/main.rs", 9),
        ("Vector::dot", 1_000_000, "old/src/vector.rs", 5),
        ("elsewhere", 1, "app/src/../other.rs", 1),
        ("included", 1, "app/src/included.rs", 1),
        ("later", 1, "app/src/main.rs", 25),
    ] {
        let state = first.state(name);
        assert!(
            state["calls"] == calls && state["file"] == file && state["line"] == line,
            "{name}: {state}"
        );
    }
    first.assert_says(&[
        "not timed in old: the const function zero at old/src/vector.rs:9",
        "not timed in app: the function refused, which would not compile (unknown attribute) at app/src/main.rs:20",
        "not timed in app: a file that the program also reads as text at app/src/shown.rs:1",
    ]);
    assert!(first.state("refused").is_null() && first.state("helper_of_build").is_null());
    assert!(workspace.files() == files, "a file has changed");
    for again in ["cargo timed-state build -p app", "cargo build -p app"] {
        assert_eq!(workspace.ok(again).compiled(), [""; 0]);
    }

    let tested = workspace.ok("cargo timed-state test --workspace");
    let passed = |ran: &Ran| ran.stdout.lines().filter(|line| line.ends_with("... ok")).count();
    assert_eq!([passed(&tested), passed(&workspace.ok("cargo test --workspace"))], [3; 2]);

    workspace
        .write("app/other.rs", "\npub fn elsewhere() -> u32 {\n    panic!(\"as planned\")\n}\n");
    let edited = workspace.run("cargo timed-state run -p app");
    assert_eq!(edited.compiled(), ["app"]);
    edited.assert_says(&["panicked at app/src/../other.rs:3:5"]);
    let aborted = workspace.run("cargo timed-state run -p app --config=profile.dev.panic='abort'");
    aborted.assert_says(&[
        "not timed in app: the function refused",
        "panicked at app/src/../other.rs:3:5",
    ]);
    assert!(!aborted.is_success && !aborted.stderr.contains("{\"format\""), "{}", aborted.stderr);
    workspace.write("app/other.rs", "pub fn elsewhere() -> u32 { \"text\" }\n");
    let broken = workspace.run("cargo timed-state build -p app");
    broken.assert_says(&[
        "--> app/src/../other.rs:1:29",
        "1 | pub fn elsewhere() -> u32 { \"text\" }",
    ]);
    assert!(!broken.is_success && !broken.stderr.contains("__timed_state"));
}

#[test]
#[ignore = "needs the registry"]
fn tune_lists_the_tiny_functions_and_the_next_build_of_either_kind_only_counts_them() {
    let workspace = Workspace::new("annotated", ANNOTATED);
    let is_compiled_to_count = |ran: &Ran, name| ran.state(name)["counted_calls"] == 2_000_000;
    assert!(!is_compiled_to_count(&workspace.ok("cargo run"), "Vector::dot"));
    let source = workspace.read("src/main.rs");
    assert!(workspace.tune().stdout.contains("2,000,000 calls  src/main.rs  Vector::dot"));
    let entries = |list: String| Vec::from_iter(list.lines().skip(2).map(str::to_owned));
    let listed = ["src/main.rs  <Vector as Mul<f64>>::mul", "src/main.rs  Vector::dot"];
    assert_eq!(entries(workspace.read(LIST)), listed);
    for line in ["cargo run", "cargo timed-state run"] {
        let ran = workspace.ok(line);
        assert!(["Vector::dot", "scaled"].iter().all(|name| is_compiled_to_count(&ran, name)));
        assert!(
            ran.state("Vector::mul")["calls_only"].is_null() && ran.state("left_out").is_null()
        );
        assert_eq!(ran.state("unannotated").is_null(), line == "cargo run");
    }

    let edited = format!(
        "\u{feff}#{}\r\n\r\n  ./src/main.rs:\tVector :: dot # hot\r\nsrc/main.rs Vector::dto\r\n",
        listed[0]
    );
    workspace.write(LIST, &edited);
    let ran = workspace.ok("cargo run");
    ran.assert_says(&[
        "timed-state.calls-only:4: this line is ignored: src/main.rs has no function `Vector::dto`",
    ]);
    assert!(is_compiled_to_count(&ran, "Vector::dot") && !is_compiled_to_count(&ran, "scaled"));
    let again = workspace.tune();
    again.assert_says(&["timed-state.calls-only:4: "]);
    assert!(
        workspace.read(LIST) == edited && workspace.read("src/main.rs") == source,
        "{}",
        again.stdout
    );
}

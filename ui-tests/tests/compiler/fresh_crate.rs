//! Builds the programs in `user/` as a user would: outside our workspace and without our lock file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) struct UserCrate {
    name: &'static str,
    folder: PathBuf,
}

impl UserCrate {
    pub(crate) fn new(name: &'static str, source: &str, edition: u32, features: &[&str]) -> Self {
        let folder = scratch().join(name);
        let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime");
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir_all(folder.join("src")).unwrap();
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"{edition}\"\n[workspace]\n\
             [dependencies]\ntimed-state = {{ path = {runtime:?}, features = {features:?} }}\n"
        );
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("src/main.rs"), source).unwrap();
        Self { name, folder }
    }

    /// Appends to one of the crate's files, which is made if it is new.
    pub(crate) fn with(self, file: &str, text: &str) -> Self {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + text).unwrap();
        self
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments).current_dir(&self.folder).env("CARGO_TERM_COLOR", "never");
        cargo.env_remove("RUSTFLAGS").env("CARGO_TARGET_DIR", scratch().join("target"));
        cargo
    }

    pub(crate) fn cargo(&self, arguments: &[&str]) -> (String, String) {
        run(&mut self.command(arguments))
    }

    pub(crate) fn warnings(&self) -> String {
        self.cargo(&["clippy", "--quiet", "--message-format=short", "--", "-Wclippy::pedantic"]).1
    }

    /// What the release build prints, and which of our parts it holds.
    fn release(&self) -> (String, [bool; 3]) {
        let (output, _) = self.cargo(&["run", "--release"]);
        let binary = scratch().join("target/release").join(self.name);
        let (code, _) = run(Command::new("objdump").arg("-dC").arg(&binary));
        let data = fs::read(binary).unwrap();
        let reads_clock = code.contains("\trdtsc") || code.contains("quanta::");
        let describes = String::from_utf8_lossy(&data).contains("Relaxes every cell");
        (output, [reads_clock, code.contains("timed_state_core::registry::Registry"), describes])
    }
}

pub(crate) fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("users")
}

pub(crate) fn run(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    assert!(output.status.success(), "{command:?}: {}", text(&output.stderr));
    (text(&output.stdout), text(&output.stderr))
}

const CLEAN: &str = include_str!("../user/clean.rs");

#[test]
#[ignore = "needs the registry and Clippy"]
fn a_clean_program_gets_no_warning() {
    assert_eq!(UserCrate::new("clean-2021", CLEAN, 2021, &[]).warnings(), "");
    assert_eq!(UserCrate::new("clean-2024", CLEAN, 2024, &[]).warnings(), "");
    assert_eq!(UserCrate::new("clean-off", CLEAN, 2024, &["off"]).warnings(), "");
}

#[test]
#[ignore = "needs the registry and Clippy"]
fn the_users_own_lints_still_fire() {
    let source = include_str!("../user/sloppy.rs");
    let warnings = UserCrate::new("sloppy", source, 2024, &[]).warnings();
    let mut expected = 0;
    for (number, line) in (1..).zip(source.lines()) {
        let Some((_, message)) = line.split_once("//~ ") else { continue };
        let place = format!("src/main.rs:{number}:");
        let found = warnings.lines().any(|line| line.starts_with(&place) && line.contains(message));
        assert!(found, "no {message:?} at {place}\n{warnings}");
        expected += 1;
    }
    assert_eq!(warnings.lines().count(), expected, "{warnings}");
}

#[test]
#[ignore = "needs the registry and objdump"]
fn off_leaves_no_clock_registry_or_description() {
    let on = UserCrate::new("release-on", CLEAN, 2024, &[]).release();
    assert_eq!(on, ("result 22, recorded true\n".to_owned(), [true; 3]));
    let off = UserCrate::new("release-off", CLEAN, 2024, &["off"]).release();
    assert_eq!(off, ("result 22, recorded false\n".to_owned(), [false; 3]));
}

//! Whole programs in which every function is a state, as `cargo timed-state` builds them, before and after `tune`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::scratch::{build, callgrind, cargo, folder, fresh, median, stdout, usage};
use crate::{nbody, show};

/// The machine's speed drifts by more than most effects, so all builds take turns this often, and each
/// run is held against the others of its turn.
const TURNS: usize = 11;
/// What a program has that is only annotated.
const QUIET: [(&str, &str); 3] = [("STACKS", "off"), ("DIR", "off"), ("REPORT", "off")];

/// One program's builds.
pub struct Builds {
    pub bare: PathBuf,
    pub untuned: PathBuf,
    pub tuned: PathBuf,
}

/// A command that has only these of our variables.
pub fn command(program: &Path, variables: &[(&str, &str)]) -> Command {
    let mut command = timed_state_tests::command(program);
    command.envs(variables.iter().map(|(name, value)| (format!("TIMED_STATE_{name}"), value)));
    command
}

/// Makes the crate `library` of this `version` a member of the workspace in `root`.
fn adopt(root: &Path, manifest: &str, (library, version): (&str, &str)) {
    let write = |place: String| {
        fs::write(root.join("Cargo.toml"), format!("{manifest}{library} = {place}\n"))
    };
    write(format!("\"={version}\"")).expect("a manifest");
    let listed: Value = serde_json::from_str(&stdout(cargo(root).arg("metadata"))).expect("JSON");
    let packages = listed["packages"].as_array().expect("packages");
    let package = packages.iter().find(|package| package["name"] == library).expect("the library");
    let source = Path::new(package["manifest_path"].as_str().expect("a path")).with_file_name("");
    stdout(Command::new("cp").arg("-r").arg(source).arg(root.join(library)));
    write(format!("{{ path = {library:?} }}")).expect("a manifest");
}

impl Builds {
    pub fn of(name: &str, source: &str, library: Option<(&str, &str)>) -> Self {
        let tune = build(&["-p", "timed-state-cli"], "timed-state");
        let (root, target) = (fresh(name), folder().join("target"));
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n[workspace]\n[profile.release]\ndebug = \"line-tables-only\"\n[dependencies]\n"
        );
        fs::create_dir(root.join("src")).expect("a scratch folder");
        fs::write(root.join("src/main.rs"), source).expect("a source file");
        fs::write(root.join("Cargo.toml"), &manifest).expect("a manifest");
        library.inspect(|&library| adopt(&root, &manifest, library));
        let keep = |mut builder: Command, built: &str, copy: &str| {
            builder.current_dir(&root).args(["build", "--release", "--target-dir"]).arg(&target);
            stdout(&mut builder);
            fs::copy(target.join(built).join(name), root.join(copy)).expect("a program");
            root.join(copy)
        };
        let ours = || Command::new(tune.with_file_name("cargo-timed-state"));
        let bare = keep(cargo(&root), "release", "bare");
        let untuned = keep(ours(), "timed-state/release", "untuned");
        stdout(command(&untuned, &[("DIR", "run")]).current_dir(&root));
        stdout(Command::new(&tune).args(["tune", "run"]).current_dir(&root));
        Self { bare, untuned, tuned: keep(ours(), "timed-state/release", "tuned") }
    }

    /// Shows what they cost, with the `targets` for the untuned and the tuned build.
    fn compare(&self, title: &str, targets: [Option<f64>; 2]) {
        let with = |more: &[(&'static str, &'static str)]| [&QUIET[..], more].concat();
        let sampled = vec![("DIR", "off")];
        let cases = [
            ("", &self.bare, with(&[])),
            ("all states off", &self.untuned, with(&[("FILTER", "-*")])),
            ("no setting", &self.untuned, with(&[])),
            ("after tune", &self.tuned, with(&[])),
            ("every call timed", &self.untuned, with(&[("BUDGET", "off")])),
            ("no setting, with samples and a report", &self.untuned, sampled.clone()),
            ("after tune, with samples and a report", &self.tuned, sampled),
        ];
        let seconds =
            |at: usize| usage(command(cases[at].1, &cases[at].2).stderr(Stdio::null())).seconds;
        // Timing every call is slow, and far from all the others.
        let turn = |turn| {
            Vec::from_iter((0..cases.len()).map(|at| (at != 4 || turn == 0).then(|| seconds(at))))
        };
        let turns: Vec<_> = (0..TURNS).map(turn).collect();
        let ratio = |at: usize, to: usize| {
            median(turns.iter().filter_map(|turn| Some(turn[at]? / turn[to]?)).collect())
        };
        println!("{title}, {:.2} s without annotations:", turns[0][0].unwrap_or_default());
        show("  no setting, over all states off", ratio(2, 1), "×", targets[0]);
        for (at, (name, ..)) in cases.iter().enumerate().skip(1) {
            show(
                &format!("  {name}, over no annotations"),
                ratio(at, 0),
                "×",
                targets[1].filter(|_| at == 3),
            );
        }
    }
}

pub fn of_nbody() -> Builds {
    Builds::of("nbody-bare", &nbody::unannotated(), None)
}

pub fn nbody() {
    let builds = of_nbody();
    builds.compare("N-body", [Some(1.1), Some(1.02)]);
    let [bare, tuned] =
        [&builds.bare, &builds.tuned].map(|program| callgrind(&command(program, &QUIET)));
    show("  after tune: instructions, over no annotations", tuned / bare, "×", Some(1.05));
}

pub fn libraries() {
    for (name, source, library) in [
        ("triangulation", include_str!("../kernels/triangulation.rs"), ("delaunator", "1.1.0")),
        ("neighbours", include_str!("../kernels/neighbours.rs"), ("kdtree", "0.8.1")),
        ("orbits", include_str!("../kernels/orbits.rs"), ("ode_solvers", "0.6.2")),
        ("handles", include_str!("../kernels/handles.rs"), ("spade", "2.15.1")),
    ] {
        Builds::of(name, source, Some(library)).compare(library.0, [Some(1.1), Some(1.05)]);
    }
}

pub fn vectorised() {
    Builds::of("vectorised", include_str!("../kernels/vectorised.rs"), None)
        .compare("A vectorised loop", [None; 2]);
}

//! What a first annotated program costs to build and to ship, beside one that uses `tracing` with its subscriber.

use std::collections::BTreeSet;
use std::process::Command;

use crate::scratch::{Crate, Usage, cargo, dependency, fresh, median, stdout, usage, workspace};
use crate::show;

const ROUNDS: usize = 3;

/// A program of one function, which has `attribute`. Its `main` begins with `start`.
fn program(name: &'static str, dependencies: &str, attribute: &str, start: &str) -> Crate {
    let source = format!(
        "{attribute} fn next(x: u64) -> u64 {{ std::hint::black_box(x) + 1 }}
        fn main() {{ {start}; println!(\"{{}}\", next(1)); }}"
    );
    Crate::new(name, dependencies, source)
}

/// A release build with Cargo's default settings and nothing cached.
struct Build {
    processor_seconds: f64,
    stripped_mb: f64,
}

impl Build {
    fn of(program: &Crate) -> Self {
        let (root, target) = (program.write(), fresh("weight-target"));
        stdout(cargo(&root).arg("fetch"));
        let mut build = cargo(&root);
        build.args(["build", "--quiet", "--release"]).env("CARGO_TARGET_DIR", &target);
        let Usage { processor_seconds, .. } =
            usage(build.env("CARGO_PROFILE_RELEASE_DEBUG", "false"));
        let binary = target.join("release").join(program.name());
        stdout(Command::new("strip").arg(&binary));
        let bytes = binary.metadata().expect("the program").len();
        Self { processor_seconds, stripped_mb: bytes as f64 / 1e6 }
    }
}

/// The crates in the program's tree of dependencies, except ours and those that only build scripts use.
fn foreign_crates(program: &Crate) -> f64 {
    let tree = stdout(cargo(&program.write()).args(["tree", "-e", "normal", "--prefix", "none"]));
    let crates = tree.lines().skip(1).map(|line| line.trim_end_matches(" (*)"));
    crates.filter(|line| !line.starts_with("timed-state")).collect::<BTreeSet<_>>().len() as f64
}

pub fn run() {
    let (attribute, ours) = ("#[timed_state::timed_state]", dependency(&[]));
    let with_mpi = format!("{ours}\ntimed-state-mpi = {{ path = {:?} }}", workspace().join("mpi"));
    let programs = [
        program(
            "first-tracing",
            "tracing = \"0.1\"\ntracing-subscriber = \"0.3\"",
            "#[tracing::instrument]",
            "tracing_subscriber::fmt::init()",
        ),
        program("first-timed-state", &ours, attribute, "timed_state::init()"),
        program(
            "first-timed-state-mpi",
            &with_mpi,
            attribute,
            "use timed_state_mpi as _; timed_state::init()",
        ),
    ];
    let bare_mb = Build::of(&program("first-bare", "", "", "()")).stripped_mb;
    let rounds: Vec<_> = (0..ROUNDS).map(|_| programs.each_ref().map(Build::of)).collect();
    let median_of =
        |figure: &dyn Fn(&[Build; 3]) -> f64| median(rounds.iter().map(figure).collect());

    for (at, program) in programs.iter().enumerate() {
        let (name, limit) =
            (program.name().trim_start_matches("first-"), |limit| (at == 1).then_some(limit));
        let seconds = median_of(&|round| round[at].processor_seconds);
        let ratio = median_of(&|round| round[at].processor_seconds / round[0].processor_seconds);
        show(
            &format!("{name}: CPU time to build ({seconds:.0} s) over tracing's"),
            ratio,
            "×",
            limit(3.0),
        );
        let growth = rounds[0][at].stripped_mb - bare_mb;
        show(&format!("{name}: growth of the stripped binary"), growth, "MB", limit(1.2));
        show(
            &format!("{name}: crates that are not ours"),
            foreign_crates(program),
            "",
            limit(18.0),
        );
    }

    let mut install = Command::new(workspace().join("install.sh"));
    install.arg("--prefix").arg(fresh("weight-prefix")).env("CARGO_TERM_QUIET", "true");
    let took = usage(install.env("CARGO_TARGET_DIR", fresh("weight-target")));
    let ratio = took.processor_seconds / median_of(&|round| round[0].processor_seconds);
    let what = format!(
        "install.sh: CPU time ({:.0} s, in {:.0} s) over tracing's",
        took.processor_seconds, took.seconds
    );
    show(&what, ratio, "×", None);
}

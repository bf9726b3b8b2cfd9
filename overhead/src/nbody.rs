//! The N-body example, in which every function is annotated: what timing every call costs under each profiler.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use timed_state_tests::Ran;

use crate::scratch::{Crate, callgrind, dependency, median, usage};
use crate::show;

pub const SOURCE: &str = include_str!("../../examples/nbody.rs");
pub const ATTRIBUTE: &str = "#[timed_state]";
/// The machine's speed drifts by more than most effects, so all builds take turns this often, and each
/// run is held against the others of its turn.
const TURNS: usize = 11;

/// The example with `attribute` on each function, `begin` first in each, and `init` for ours.
fn ported(attribute: &str, begin: impl Fn(&str) -> &'static str, init: &str) -> String {
    let (mut source, mut signature) = (String::new(), None::<String>);
    for line in SOURCE.lines() {
        let ported = line.replace(ATTRIBUTE, attribute).replace("timed_state::init();", init);
        source += &ported
            .replace("use timed_state::timed_state;", "")
            .replace("timed_state::step();", "");
        source += "\n";
        signature = if line.trim() == ATTRIBUTE {
            Some(String::new())
        } else {
            signature.map(|start| start + line)
        };
        source += signature
            .take_if(|signature| signature.ends_with('{'))
            .map_or("", |signature| begin(&signature));
    }
    source
}

/// It has the same lines as the example, so that the states' lines apply.
pub fn unannotated() -> String {
    ported("", |_| "", "")
}

pub fn bare() -> PathBuf {
    Crate::new("nbody-bare", "", unannotated()).build(true)
}

pub fn ours() -> PathBuf {
    Crate::new("nbody", &dependency(&[]), SOURCE.to_owned()).build(true)
}

/// Each is set up as its manual says, and so that it keeps up with the calls.
fn peers() -> [(&'static str, PathBuf); 3] {
    // It keeps 10,240 spans below one parent, so each leaf of the tree gets a trace of its own.
    let root = |signature: &str| match signature.contains("fn pull_on_leaf") {
        true => {
            r#"let root = fastrace::Span::root("leaf", fastrace::collector::SpanContext::random()); let _parent = root.set_local_parent();"#
        }
        false => "",
    };
    let discard = "struct Discard; impl fastrace::collector::Reporter for Discard { fn report(&mut self, _: Vec<fastrace::collector::SpanRecord>) {} }
        fastrace::set_reporter(Discard, Default::default());
        struct Flush; impl Drop for Flush { fn drop(&mut self) { fastrace::flush() } } let _flush = Flush;";
    let frame = |signature: &str| match signature.contains("fn step") {
        true => "puffin::GlobalProfiler::lock().new_frame(); puffin::profile_function!();",
        false => "puffin::profile_function!();",
    };
    let guard = r#"let _guard = hotpath::HotpathGuardBuilder::new("nbody").build();"#;
    [
        (
            "fastrace",
            "nbody-fastrace",
            r#"fastrace = { version = "0.7", features = ["enable"] }"#,
            ported("#[fastrace::trace]", root, discard),
        ),
        (
            "hotpath",
            "nbody-hotpath",
            r#"hotpath = { version = "0.30", default-features = false, features = ["hotpath"] }"#,
            ported("#[hotpath::measure]", |_| "", guard),
        ),
        (
            "puffin",
            "nbody-puffin",
            r#"puffin = "0.20""#,
            ported("", frame, "puffin::set_scopes_on(true);"),
        ),
    ]
    .map(|(peer, name, dependency, source)| {
        (peer, Crate::new(name, dependency, source).build(true))
    })
}

pub fn command(program: &Path, variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new(program);
    command
        .env("TIMED_STATE_REPORT", "json")
        .envs(variables.iter().map(|(name, value)| (format!("TIMED_STATE_{name}"), value)));
    command
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

pub fn all_calls(report: &Value) -> f64 {
    report["states"].as_array().expect("states").iter().map(|state| number(&state["calls"])).sum()
}

/// On a smaller cluster, since some peers keep every call in memory.
pub fn beside_peers() {
    let (bare, ours, peers) = (&*bare(), &*ours(), peers());
    let mut programs = vec![("bare", bare), ("timed-state", ours)];
    programs.extend(peers.iter().map(|(name, program)| (*name, program.as_path())));
    let small = |program: &Path, bodies: &str| {
        let mut command = command(program, &[]);
        command.args([bodies, "2"]).stderr(Stdio::null());
        command
    };
    let calls =
        |bodies| all_calls(&Ran::of(command(ours, &[]).args([bodies, "2"])).ok().report().0);
    let turns: Vec<Vec<_>> = (0..TURNS)
        .map(|_| programs.iter().map(|(_, program)| usage(&mut small(program, "3000"))).collect())
        .collect();
    let (counted, bare_instructions) = (calls("1500"), callgrind(&small(bare, "1500")));
    println!("With 3,000 bodies, over no annotations:");
    for (at, (name, program)) in programs.iter().enumerate().skip(1) {
        let wall = median(turns.iter().map(|turn| turn[at].seconds / turn[0].seconds).collect());
        let processor = median(
            turns
                .iter()
                .map(|turn| turn[at].processor_seconds / turn[0].processor_seconds)
                .collect(),
        );
        show(&format!("  {name}: wall time"), wall, "×", None);
        show(&format!("  {name}: processor time"), processor, "×", None);
        show(
            &format!("  {name}: each call"),
            (callgrind(&small(program, "1500")) - bare_instructions) / counted,
            "instr.",
            None,
        );
    }
}

//! The N-body example, in which every function is annotated: what that costs under each profiler, and
//! whether our figures are true.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use timed_state_tests::Ran;

use crate::scratch::{Crate, callgrind, dependency, fresh, median, stdout, usage};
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
fn bare() -> PathBuf {
    Crate::new("nbody-bare", "", ported("", |_| "", "")).build(true)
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

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

pub fn all_calls(report: &Value) -> f64 {
    report["states"].as_array().expect("states").iter().map(|state| number(&state["calls"])).sum()
}

pub fn cost() {
    let (bare, ours) = (bare(), ours());
    let settings: [(&str, &[(&str, &str)]); 4] = [
        ("every state filtered off", &[("FILTER", "-*")]),
        ("under a strict budget of 1%", &[("BUDGET", "1%,strict")]),
        ("under a budget of 1%", &[("BUDGET", "1%")]),
        ("every call timed", &[]),
    ];
    let turn = |_| {
        let run = |(_, variables)| Ran::of(&mut command(&ours, variables)).ok().report().0;
        (usage(&mut Command::new(&bare)).seconds * 1e9, settings.map(run))
    };
    let turns: Vec<_> = (0..TURNS).map(turn).collect();
    let over_turns = |figure: &dyn Fn(f64, &[Value; 4]) -> f64| {
        median(turns.iter().map(|(bare, reports)| figure(*bare, reports)).collect())
    };
    let wall = |report: &Value| number(&report["wall_ns"]);
    println!(
        "{:.0} million calls in {:.2} s without annotations",
        all_calls(&turns[0].1[3]) / 1e6,
        over_turns(&|bare, _| bare) / 1e9
    );
    for (at, (name, _)) in settings.iter().enumerate() {
        show(
            &format!("{name}, over no annotations"),
            over_turns(&|bare, reports| wall(&reports[at]) / bare),
            "×",
            None,
        );
    }
    let strict = over_turns(&|_, reports| wall(&reports[1]) / wall(&reports[0]));
    show(
        "the strict budget is slower than all states off by",
        100.0 * (strict - 1.0),
        "%",
        Some(3.0),
    );
    for at in [2, 3] {
        let ratio = over_turns(&|bare, reports| {
            number(&reports[at]["overhead_ns"]) / (wall(&reports[at]) - bare)
        });
        let what = format!(
            "{}: the estimated overhead ({:+.0}%) is off by",
            settings[at].0,
            100.0 * (ratio - 1.0)
        );
        show(&what, 100.0 * (ratio - 1.0).abs(), "%", Some(30.0));
    }
    beside_peers(&bare, &ours);
}

/// On a smaller cluster, since some peers keep every call in memory.
fn beside_peers(bare: &Path, ours: &Path) {
    let peers = peers();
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

/// Each state's name, and its lines in the example.
struct Lines {
    name: String,
    lines: std::ops::RangeInclusive<u64>,
}

/// The share of `perf`'s samples in each of `states`. A sample belongs to the innermost of them in its
/// stack, inlined frames included.
fn by_perf(program: &Path, states: &[Lines]) -> HashMap<String, f64> {
    let data = fresh("perf").join("perf.data");
    let record =
        ["record", "-q", "-e", "cpu-clock:u", "-F", "1000", "--call-graph", "dwarf,4096", "-o"];
    stdout(Command::new("perf").args(record).arg(&data).arg(program));
    let script = stdout(
        Command::new("perf").args(["script", "--no-inline", "-F", "ip,dso", "-i"]).arg(&data),
    );
    let own = program.to_str().expect("a plain path");
    // `perf` gives offsets in the file, and the code is loaded at a fixed distance from those.
    let headers = stdout(Command::new("objdump").args(["-h", "-j", ".text"]).arg(program));
    let text: Vec<_> = headers
        .lines()
        .find(|line| line.contains(".text"))
        .expect("code")
        .split_whitespace()
        .collect();
    let hex = |digits: &str| u64::from_str_radix(digits, 16).expect("an address");
    let address = |frame: &str| {
        hex(frame.split_whitespace().next().expect("an address")) + hex(text[3]) - hex(text[5])
    };
    let stacks: Vec<Vec<u64>> = script
        .split("\n\n")
        .map(|stack| stack.lines().filter(|frame| frame.contains(own)).map(address).collect())
        .collect();

    let mut addresses: Vec<u64> = stacks.iter().flatten().copied().collect();
    addresses.sort_unstable();
    addresses.dedup();
    let list = data.with_file_name("addresses");
    let mut file = std::fs::File::create(&list).expect("a scratch file");
    addresses.iter().for_each(|address| writeln!(file, "{address:x}").expect("a line"));
    let frames = stdout(
        Command::new("addr2line")
            .args(["-a", "-i", "-e"])
            .arg(program)
            .stdin(std::fs::File::open(list).expect("the list")),
    );
    let state_at = |frame: &str| {
        let line =
            frame.split_once("nbody-bare/src/main.rs:")?.1.split(' ').next()?.parse().ok()?;
        states.iter().find(|state| state.lines.contains(&line))
    };
    let owners: HashMap<u64, &Lines> = addresses
        .into_iter()
        .zip(frames.split("0x").skip(1))
        .filter_map(|(address, frames)| Some((address, frames.lines().find_map(state_at)?)))
        .collect();

    let mut shares = HashMap::new();
    for owner in
        stacks.iter().filter_map(|stack| stack.iter().find_map(|address| owners.get(address)))
    {
        *shares.entry(owner.name.clone()).or_default() += 1.0 / stacks.len() as f64;
    }
    shares
}

/// Calls that are too short to measure count for their caller, on both sides.
fn self_times(paths: &Value, short: &[&Value], caller: &str, sums: &mut HashMap<String, f64>) {
    for path in paths.as_array().expect("paths") {
        let name = if short.contains(&&path["name"]) {
            caller
        } else {
            path["name"].as_str().expect("a name")
        };
        *sums.entry(name.to_owned()).or_default() += number(&path["self_ns"]);
        self_times(&path["children"], short, name, sums);
    }
}

fn lines(state: &Value) -> Lines {
    Lines {
        name: state["name"].as_str().expect("a name").to_owned(),
        lines: number(&state["line"]) as u64..=number(&state["end_line"]) as u64,
    }
}

/// The share of `perf`'s samples in each function of the example.
pub fn functions_by_perf() -> HashMap<String, f64> {
    let report = Ran::of(command(&ours(), &[]).args(["100", "2"])).ok().report().0;
    let functions: Vec<_> =
        report["states"].as_array().expect("states").iter().map(lines).collect();
    by_perf(&bare(), &functions)
}

pub fn beside_perf() {
    let (bare, ours) = (bare(), ours());
    for (title, variables) in
        [("Every call timed", &[][..]), ("Under a budget of 1%", &[("BUDGET", "1%")])]
    {
        let report = Ran::of(&mut command(&ours, variables)).ok().report().0;
        let states = report["states"].as_array().expect("states").iter();
        let (short, long): (Vec<_>, Vec<_>) = states.partition(|state| state["too_short"] == true);
        let sampled = by_perf(&bare, &long.into_iter().map(lines).collect::<Vec<_>>());
        let mut own = HashMap::new();
        self_times(
            &report["tree"],
            &short.iter().map(|state| &state["name"]).collect::<Vec<_>>(),
            "",
            &mut own,
        );
        let whole = number(&report["thread_ns"]) - number(&report["overhead_ns"]);
        let mut largest: Vec<_> = own.into_iter().map(|(name, ns)| (name, ns / whole)).collect();
        largest.sort_by(|first, second| second.1.total_cmp(&first.1));
        println!("{title}; self time as a share of the program's own time:");
        for (name, share) in &largest[..5] {
            let of_perf = sampled.get(name).copied().unwrap_or(0.0);
            let place = 1 + sampled.values().filter(|&&other| other > of_perf).count();
            println!(
                "  {name:<26} {:5.1}%, and by perf {:5.1}%, in place {place}",
                100.0 * share,
                100.0 * of_perf
            );
        }
    }
}

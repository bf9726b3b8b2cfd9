//! Caliper's `.cali`, which Hatchet and Thicket read: a record for each call path and rank.
//!
//! The file is one tree of *nodes*, each an attribute with a value. A node whose attribute is `NAME` defines a new
//! attribute, and has the type and the properties of that above it. A record refers to a node, which gives it all
//! the values from there to the root, and adds its own figures.
//!
//! ```text
//! __rec=node,id=12,attr=10,data=276,parent=3      properties 276, of the type string
//! __rec=node,id=13,attr=8,data=region,parent=12   the attribute 13, "region"
//! __rec=node,id=20,attr=13,data=solve             the call path solve
//! __rec=ctx,ref=20,attr=15=17,data=0=1.5          on rank 0 it took 1.5 s
//! ```

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use timed_state_profile::{StateId, Summary};
use timed_state_report::text::printable;
use timed_state_report::{UNTIMED, View, ViewOptions};

use super::by_rank::Numbering;
use super::columns::metrics_of_paths;
use crate::load::Loaded;

#[derive(Clone, Copy)]
struct NodeId(u64);

/// Every reader knows these nodes without a definition.
const INTEGER: NodeId = NodeId(1);
const STRING: NodeId = NodeId(3);
const DOUBLE: NodeId = NodeId(5);
const NAME: NodeId = NodeId(8);
const PROPERTIES: NodeId = NodeId(10);
const FIRST_FREE: u64 = 12;

/// An attribute's properties, which are bits.
const IN_RECORD: u32 = 1;
const OF_PROCESS: u32 = 12;
const OF_THREAD: u32 = 20;
const NESTED: u32 = 256;
const GLOBAL: u32 = 512;
const SUMMABLE: u32 = 2048;

/// Hatchet renames some of Caliper's attributes to these, and uses the rest for itself.
const RESERVED: [&str; 9] =
    ["rank", "time", "time (inc)", "name", "node", "nid", "path", "profile", "thread"];

struct Stream<'a> {
    out: &'a mut dyn Write,
    next: u64,
    names: HashSet<String>,
}

/// Readers trim each line, and drop an empty value at its end.
fn escaped(text: &str) -> String {
    let text = printable(text.trim()).replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    if text.is_empty() { "\"\"".to_owned() } else { text }
}

impl Stream<'_> {
    fn node(
        &mut self,
        attribute: NodeId,
        value: impl Display,
        parent: Option<NodeId>,
    ) -> io::Result<NodeId> {
        let id = NodeId(self.next);
        self.next += 1;
        write!(
            self.out,
            "__rec=node,id={},attr={},data={}",
            id.0,
            attribute.0,
            escaped(&value.to_string())
        )?;
        parent.map_or(Ok(()), |parent| write!(self.out, ",parent={}", parent.0))?;
        writeln!(self.out).map(|()| id)
    }

    /// Attributes are told apart by name, so one of the user's that is taken gets a mark.
    fn attribute(&mut self, name: &str, kind: NodeId, properties: u32) -> io::Result<NodeId> {
        let mut name = name.trim().to_owned();
        while !self.names.insert(name.clone()) {
            name.insert_str(0, "user.");
        }
        let properties = self.node(PROPERTIES, properties, Some(kind))?;
        self.node(NAME, name, Some(properties))
    }

    fn globals(&mut self, summary: &Summary) -> io::Result<()> {
        let process = &summary.origin.process;
        let own = [
            ("program", process.program().to_owned()),
            ("cmdline", process.command.join(" ")),
            ("mpi.world.size", summary.size.to_string()),
            ("launchdate", (process.started_unix_ns / 1_000_000_000).to_string()),
        ];
        let users = summary.metadata.iter().map(|(key, (_, value))| (key.as_str(), value.clone()));
        let mut last = None;
        for (key, value) in own.into_iter().chain(users) {
            let kind = match (value.parse::<i64>(), value.parse::<f64>()) {
                (Ok(_), _) => INTEGER,
                (_, Ok(number)) if number.is_finite() => DOUBLE,
                _ => STRING,
            };
            let attribute = self.attribute(key, kind, GLOBAL | OF_PROCESS)?;
            last = Some(self.node(attribute, value, last)?);
        }
        last.map_or(Ok(()), |last| writeln!(self.out, "__rec=globals,ref={}", last.0))
    }
}

pub(super) fn write(loaded: &Loaded<()>, out: &mut dyn Write) -> Result<()> {
    let (summary, options) = (&loaded.summary, ViewOptions::default());
    let (view, metrics) = (View::new(summary, &options), metrics_of_paths(summary));
    let mut stream = Stream { out, next: FIRST_FREE, names: RESERVED.map(str::to_owned).into() };
    let region = stream.attribute("region", STRING, NESTED | OF_THREAD)?;
    let mut columns = vec![stream.attribute("mpi.rank", INTEGER, IN_RECORD | OF_PROCESS)?];
    let fixed = [
        ("sum#time.duration", DOUBLE),
        ("inclusive#sum#time.duration", DOUBLE),
        ("count", INTEGER),
    ];
    for (name, kind) in
        fixed.into_iter().chain(metrics.iter().map(|&id| (&*summary.metrics[id].name, DOUBLE)))
    {
        columns.push(stream.attribute(name, kind, IN_RECORD | OF_THREAD | SUMMABLE)?);
    }
    let columns = Vec::from_iter(columns.iter().map(|column| column.0.to_string())).join("=");

    let untimed = stream.node(region, UNTIMED, None)?;
    let (mut numbering, mut nodes) = (Numbering::of(summary), Vec::<NodeId>::new());
    loaded.each_rank(|profile| {
        let paths = numbering.paths_of(profile);
        let label = |state: StateId| match state.index() < view.states.len() {
            true => view.label(state),
            false => numbering.states[state].name.clone(),
        };
        for path in &numbering.paths.nodes()[nodes.len()..] {
            nodes.push(stream.node(
                region,
                label(path.state),
                path.parent.map(|parent| nodes[parent.index()]),
            )?);
        }
        // Inclusive time is thread time too, so that it is the sum of the exclusive times below it.
        let mut own_ns = vec![0; nodes.len()];
        paths.iter().for_each(|(path, stats)| own_ns[path.index()] = stats.own_ns());
        let below_ns = numbering.paths.inclusive_of(own_ns);
        let mut record = |node: NodeId,
                          times: [u64; 2],
                          calls: u64,
                          amounts: &dyn Fn(_) -> u128| {
            let ([own, below], rank) = (times.map(|ns| ns as f64 / 1e9), profile.process.rank);
            write!(
                stream.out,
                "__rec=ctx,ref={},attr={columns},data={rank}={own}={below}={calls}",
                node.0
            )?;
            metrics.iter().try_for_each(|&metric| write!(stream.out, "={}", amounts(metric)))?;
            writeln!(stream.out)
        };
        for (path, stats) in &paths {
            let times = [stats.own_ns(), below_ns[path.index()]];
            record(nodes[path.index()], times, stats.calls, &|metric| stats.counters.of(metric))?;
        }
        Ok(record(untimed, [profile.untimed_ns(); 2], 0, &|_| 0)?)
    })?;
    Ok(stream.globals(summary)?)
}

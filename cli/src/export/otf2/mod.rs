//! An OTF2 3.0 archive, written without libotf2:
//!
//! ```text
//! traces.otf2      the anchor: versions, chunk sizes and counts
//! traces.def       global definitions
//! traces/ID.evt    a location's (a thread's) events
//! traces/ID.def    its local definitions
//! ```

mod comms;
mod definitions;
mod events;
mod location;
mod staging;
mod wire;

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use anyhow::{Result, ensure};
use timed_state_report::units::counted;

use self::comms::Comms;
use self::definitions::Definitions;
use self::staging::{ANCHOR, CREATOR, DEFINITIONS, LOCATIONS};
use self::wire::{Bytes, END_OF_FILE, MAGIC, MAX_CHUNK, MIN_CHUNK};
use super::Written;
use crate::timeline::{Timeline, Window};

pub(super) fn write(timeline: &Timeline, window: Window, folder: &Path) -> Result<Written> {
    ensure!(!timeline.tracks.is_empty(), "the trace has no threads, and OTF2 needs one");
    let comms = Comms::new(timeline);
    let tally = staging::write_in(folder, |stage| {
        let tally = events::write(timeline, window, &comms, &stage.join(LOCATIONS))?;
        let definitions = Definitions::new(timeline, &comms, &tally);
        ensure!(
            definitions.chunk_size() <= MAX_CHUNK,
            "a communicator or a description is larger than the 16 MiB that OTF2 allows"
        );
        definitions.write(&mut File::create(stage.join(DEFINITIONS))?)?;
        fs::write(stage.join(ANCHOR), anchor(timeline, &definitions).0)?;
        Ok(tally)
    })?;

    let mut remarks = Vec::new();
    let mut remark = |count, noun, before: &str, after: &str| {
        if count > 0 {
            remarks.push(format!("{before} {}{after}.", counted(count, noun)));
        }
    };
    remark(tally.halves_left_out, "message", "Left out", " with one end outside the export");
    let why = " that the export holds only in part; the calls remain";
    remark(tally.collectives_left_out, "collective record", "Left out", why);
    remark(
        tally.probes_left_out,
        "probe",
        "OTF2 has no record for what",
        " found; the calls remain",
    );
    remark(comms.merged, "intercommunicator", "Merged the two groups of", "");
    Ok(Written { empty: tally.span_ns.is_none(), remarks })
}

fn anchor(timeline: &Timeline, definitions: &Definitions) -> Bytes {
    const FORMAT_VERSIONS: [u8; 2] = [3, 2];
    const LIBRARY_VERSION: [u8; 3] = [3, 0, 2];
    const POSIX_FILES: u8 = 1;
    const UNCOMPRESSED: u8 = 1;
    const NONE: [u8; 4] = [0; 4];
    let (machine, creator) = ("", format!("{CREATOR} {}", env!("CARGO_PKG_VERSION")));
    let trace_id = RandomState::new().hash_one(timeline.started_unix_ns);
    let (properties, snapshots, thumbnails) = (&NONE, &NONE, &NONE);

    let mut out = Bytes::default();
    out.raw(&MAGIC).text("OTF2").raw(&FORMAT_VERSIONS).raw(&LIBRARY_VERSION);
    out.fixed64(MIN_CHUNK as u64).fixed64(definitions.chunk_size() as u64);
    out.byte(POSIX_FILES).byte(UNCOMPRESSED);
    out.fixed64(timeline.tracks.len() as u64).fixed64(definitions.count());
    out.text(machine).text(&creator).text(&timeline.program);
    out.raw(properties).fixed64(trace_id).raw(snapshots).raw(thumbnails);
    out.raw(&END_OF_FILE).byte(0);
    out
}

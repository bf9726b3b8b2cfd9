//! The records that tell of the program's code: locations, call sites and stack samples.

use std::collections::HashMap;
use std::sync::Arc;

use super::tagged::{fields, via};
use crate::{
    BySite, EndedCall, FunctionSpreads, Gap, Location, LocationId, Locations, Owner, SiteCalls,
    Stacks, StateId, Weight,
};

fields!(Stacks { 1 locations, 2 by_owner });
fields!(Weight { 1 samples, 2 ns });
fields!(SiteCalls { 1 site, 2 calls, 3 total_ns });
fields!(EndedCall { 1 state, 2 ago_ns, 3 site });
fields!(StoredLocations { 1 texts, 2 rows });
fields!(StoredLocation { 1 function, 2 file, 3 line, 4 binary, 5 gap });
// Ranks send this to each other, and no file holds it.
fields!(FunctionSpreads { 1 all });

via!(LocationId as u32, |id| id.0, LocationId);
via!(Option<LocationId> as Option<u32>, |id| id.map(|id| id.0), |id| id.map(LocationId));
via!(Option<EndedCall> as Vec<EndedCall>, |call| Vec::from_iter(*call), |mut list| list.pop());
via!(BySite as Vec<SiteCalls>, |all| all.as_slice().to_vec(), BySite::from_iter);
via!(Locations as StoredLocations, StoredLocations::of, StoredLocations::into_locations);
via!(
    Owner as (bool, Vec<StateId>),
    |owner| (*owner != Owner::OtherThreads, owner.states().to_vec()),
    |(is_path, states)| if is_path { Owner::Path(states) } else { Owner::OtherThreads }
);

const GAPS: [Gap; 5] = [Gap::None, Gap::NoLines, Gap::NoRustLines, Gap::Stripped, Gap::Replaced];

/// Many locations share their names, so each text is stored once.
#[derive(Default)]
struct StoredLocations {
    texts: Vec<Arc<str>>,
    rows: Vec<StoredLocation>,
}

/// The function, the file and the binary are positions among the texts.
#[derive(Default)]
struct StoredLocation {
    function: u32,
    file: u32,
    line: u32,
    binary: u32,
    gap: u32,
}

impl StoredLocations {
    fn of(locations: &Locations) -> Self {
        let (mut texts, mut positions) = (Vec::new(), HashMap::new());
        let mut position = |text: &Arc<str>| {
            *positions.entry(Arc::clone(text)).or_insert_with(|| {
                texts.push(Arc::clone(text));
                texts.len() as u32 - 1
            })
        };
        let rows = locations.as_slice().iter().map(|location| StoredLocation {
            function: position(&location.function),
            file: position(&location.file),
            line: location.line,
            binary: position(&location.binary),
            gap: GAPS.iter().position(|&gap| gap == location.gap).unwrap_or(0) as u32,
        });
        Self { rows: rows.collect(), texts }
    }

    fn into_locations(self) -> Locations {
        let text = |position: u32| self.texts.get(position as usize).cloned().unwrap_or_default();
        let location = |row: &StoredLocation| Location {
            function: text(row.function),
            file: text(row.file),
            line: row.line,
            binary: text(row.binary),
            gap: GAPS.get(row.gap as usize).copied().unwrap_or_default(),
        };
        self.rows.iter().map(location).collect()
    }
}

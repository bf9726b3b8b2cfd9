//! State descriptions: an id, a colour and a name of 39 bytes.

use std::collections::{HashMap, HashSet};

use timed_state_profile::{StateId, StateInfo};
use timed_state_report::text::printable;
use timed_state_report::units::counted;

const NAME_BYTES: usize = 39;
const COLOR_BYTES: usize = 23;
/// The states that MPICH describes in every file.
const RESERVED: [(u32, &str, [u8; 3]); 2] =
    [(1499, "Arrow", [255, 255, 255]), (1500, "RLOG_DISK", [255, 0, 0])];

pub(super) fn id(state: StateId) -> u32 {
    if state.0 < RESERVED[0].0 { state.0 } else { state.0 + RESERVED.len() as u32 }
}

/// The body of the section of states.
pub(super) fn describe(states: &[StateInfo], remarks: &mut Vec<String>) -> Vec<u8> {
    let mut body = Vec::new();
    let mut taken = HashSet::new();
    for (id, name, color) in RESERVED {
        append(&mut body, id, name, color);
        taken.insert(name.to_owned());
    }
    let mut uses = HashMap::<&str, u32>::new();
    for name in RESERVED.iter().map(|state| state.1).chain(states.iter().map(|state| &*state.name))
    {
        *uses.entry(name).or_default() += 1;
    }
    let (mut shortened, mut example) = (0, None);
    for state in states {
        let whole = match uses[&*state.name] {
            1 => printable(&state.name).into_owned(),
            _ => printable(&format!("{}/{}", state.group, state.name)).into_owned(),
        };
        let id = id(StateId(state.id));
        let mut name = prefix(&whole, NAME_BYTES).to_owned();
        if !taken.insert(name.clone()) {
            let suffix = format!("~{id}");
            name = format!("{}{suffix}", prefix(&whole, NAME_BYTES - suffix.len()));
        }
        append(&mut body, id, &name, state.color.components());
        if name != whole {
            shortened += 1;
            example.get_or_insert_with(|| format!("`{whole}` to `{name}`"));
        }
    }
    if let Some(example) = example {
        let names = counted(shortened, "name");
        remarks.push(format!("Cut {names} to RLOG's {NAME_BYTES} bytes, such as {example}."));
    }
    body
}

fn prefix(text: &str, bytes: usize) -> &str {
    &text[..(0..=bytes).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0)]
}

fn append(body: &mut Vec<u8>, id: u32, name: &str, [red, green, blue]: [u8; 3]) {
    body.extend([id, 0].map(u32::to_ne_bytes).as_flattened());
    for (text, room) in [(&*format!("{red} {green} {blue}"), COLOR_BYTES), (name, NAME_BYTES)] {
        body.extend(text.as_bytes());
        body.resize(body.len() + room - text.len() + 1, 0);
    }
}

//! The stacks and the call sites with their names, as a profile has them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use timed_state_profile::{Gap, Location, Locations, MPI_GROUP, Owner, Stacks, StateId, StateInfo};

use super::binaries::Address;
use super::division::{Division, Part};
use super::folding::{self, Frame};
use super::symbols::Symbols;
use super::threads::{self, Claimant};
use super::{call_sites, collector, lock};

static NAMES: LazyLock<Mutex<Names>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Names {
    symbols: Symbols,
    stacks: Stacks,
    /// Those of `Claimant::Starter`.
    of_start: Stacks,
    division: Division,
    /// By their numbers.
    call_sites: Vec<Location>,
}

impl Names {
    /// The frames of `addresses`, which come innermost first, with the outermost first. They begin at the frame of
    /// `state` if there is one, because reading the line tables of further callers would take long.
    fn frames(&mut self, addresses: &[Address], state: Option<&StateInfo>) -> Vec<Frame> {
        let mut parts = Vec::new();
        for &address in addresses {
            let frames = self.symbols.frames(address);
            let is_enough =
                state.is_some_and(|state| frames.iter().any(|frame| frame.begins(state)));
            parts.push(frames);
            if is_enough {
                break;
            }
        }
        parts.iter().rev().flat_map(|frames| frames.iter().cloned()).collect()
    }

    fn call_site(&mut self, addresses: &[Address]) -> Location {
        let site = folding::caller(self.frames(addresses, None)).zip(addresses.last());
        match site {
            // `addr2line` can still resolve this, given a copy that has its symbols.
            Some((site, address)) if matches!(site.gap, Gap::Stripped | Gap::Replaced) => {
                Location { function: address.to_string().into(), ..site }
            }
            Some((site, _)) => site,
            None => Location::named(Location::OTHER_CODE),
        }
    }
}

/// Names the stacks that the collector has. A claim may name a state that is newer than `states`, and such a stack
/// is only cut at an outer one.
pub(super) fn catch_up(states: &[StateInfo], tallied: &[StateId]) {
    let tallied: Vec<_> = tallied.iter().filter_map(|state| states.get(state.index())).collect();
    let names = &mut *lock(&NAMES);
    names.symbols.begin();
    for (unwound, weight) in collector::take() {
        let (mut owner, is_of_start) = match unwound.claimant {
            Claimant::Known(owner) => (owner, false),
            Claimant::Helper(path) => {
                let innermost = path.last().and_then(|state| states.get(state.index()));
                let is_helped = innermost.is_none_or(StateInfo::can_be_helped);
                (if is_helped { Owner::Path(path) } else { Owner::OtherThreads }, false)
            }
            Claimant::Starter => (Owner::OtherThreads, true),
        };
        let mut open: Vec<_> =
            owner.states().iter().filter_map(|state| states.get(state.index())).collect();
        // Where no state says who called MPI, the stack does.
        let bare_call = matches!(open[..], [call] if call.group == MPI_GROUP);
        let frames = names.frames(&unwound.addresses, open.last().copied().filter(|_| !bare_call));
        if let Owner::Path(path) = &mut owner {
            let part = Part::of(&frames, &open, &tallied);
            names.division.add(path, part.clone(), weight);
            if let Part::Below(below) = part {
                open.extend(below.iter().map(|state| &states[state.index()]));
                path.extend(below);
            }
        }
        let mut shown = match unwound.is_paused {
            true => vec![Location::named(Location::PAUSED)],
            false if bare_call => folding::fold_with_callers(frames, unwound.is_whole, open[0]),
            false => folding::fold(frames, unwound.is_whole, &open),
        };
        // What MPI does while it waits is its own business.
        let is_own = !shown.is_empty() && open.last().is_none_or(|state| !state.is_wrapped_call());
        if is_own
            && unwound.addresses.first().is_some_and(|&address| names.symbols.spins_at(address))
        {
            shown.drain(..(shown.len() + 1).saturating_sub(Stacks::MAX_FRAMES));
            shown.push(Location::named(Location::SPINNING));
        }
        let stacks = if is_of_start { &mut names.of_start } else { &mut names.stacks };
        stacks.add(owner, &shown, weight);
    }
    names.stacks.limit_to(Stacks::MAX_OF_PROCESS);
    names.of_start.limit_to(Stacks::MAX_OF_PROCESS);
}

pub(super) fn division() -> Option<Division> {
    lock(&NAMES).division.to_apply()
}

pub(super) fn stacks() -> Stacks {
    let names = lock(&NAMES);
    let mut stacks = names.stacks.clone();
    stacks.merge(&names.of_start, |_| threads::owner_of_start());
    stacks.locations = with_whole_paths(stacks.locations.as_slice()).collect();
    stacks
}

/// A frame that is made from a state has its file's path in the workspace, and a line table gives the whole path.
fn with_whole_paths(all: &[Location]) -> impl Iterator<Item = Location> {
    fn path(location: &Location) -> &Path {
        Path::new(&*location.file)
    }
    let whole: HashMap<_, _> = all
        .iter()
        .filter(|it| path(it).is_absolute())
        .map(|it| ((&it.function, path(it).file_name()), it))
        .collect();
    all.iter().map(move |own| {
        let whole = whole.get(&(&own.function, path(own).file_name())).copied();
        let whole = whole.filter(|it| path(it).ends_with(path(own)));
        Location { file: whole.unwrap_or(own).file.clone(), ..own.clone() }
    })
}

pub(super) fn call_sites() -> Locations {
    let mut names = lock(&NAMES);
    names.symbols.begin();
    for addresses in call_sites::after(names.call_sites.len()) {
        let site = names.call_site(&addresses);
        names.call_sites.push(site);
    }
    names.call_sites.iter().cloned().collect()
}

//! The list of all states, and the gates that say how each is recorded.

pub mod declared;
mod names;
mod selection;
pub mod unrecorded;

use std::any::Any;
use std::sync::Arc;

use timed_state_profile::{Arrange, Filter, OWN_GROUP, StateId, StateInfo, StateTable};

use self::declared::Declared;
use self::selection::Selection;
use crate::key::Key;
use crate::site::{Declaration, Setup, Site};
use crate::tally;

/// The most states that a program can name at run time. Later names share "(more states)".
const MAX_DEFINED: u32 = 65_536;

/// A site that is kept elsewhere, and follows one of the registry's.
pub trait Mirror: Any + Send {
    /// The site that it follows has this key now.
    fn switch(&self, key: Key);

    /// Its calls are to go to `site`.
    fn link_to(&self, site: &'static Site);
}

/// All that the registry needs to know of a declaration that is kept elsewhere.
#[derive(Clone, Default)]
pub struct Description {
    pub info: StateInfo,
    pub sample: u32,
    pub enabled: bool,
}

impl Description {
    pub fn new(info: StateInfo, declaration: &Declaration) -> Self {
        Self { info, sample: declaration.sample, enabled: declaration.enabled }
    }
}

/// A state that was declared elsewhere.
pub struct Mirrored {
    pub description: Description,
    pub mirror: Box<dyn Mirror>,
}

/// How the budget has a state recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instrument {
    /// One call in this many is timed.
    Period(u32),
    /// Its calls are only counted.
    Tally,
}

impl Instrument {
    pub const EXACT: Self = Self::Period(1);
}

struct Entry {
    /// Every declaration of this identity.
    sites: Vec<&'static Site>,
    /// Each with the site that it follows.
    mirrors: Vec<(&'static Site, Box<dyn Mirror>)>,
    on: bool,
    instrument: Instrument,
    /// The place of its tally in the slots. It keeps that, since a thread may be slow to notice a change.
    tally: Option<u16>,
    /// Whether any of its calls have been only counted, in any tally.
    was_tallied: bool,
    /// Whether a strict budget has turned it off for good.
    stopped: bool,
}

pub struct Registry {
    table: StateTable,
    entries: Vec<Entry>,
    /// A copy of the table that profiles share until it grows.
    listed: Arc<Vec<StateInfo>>,
    declared: Declared,
    /// For the sites that it defines itself.
    setup: &'static Setup,
    selection: Selection,
    paused: bool,
    /// How often states have been turned on or off.
    pub switches: u64,
    traced: bool,
    defined: u32,
    /// How many places for tallies have been given out.
    tallies: u16,
    /// Definitions past the limit.
    pub folded: u64,
}

impl Registry {
    /// An empty registry.
    pub fn new(filter: Filter, setup: &'static Setup) -> Self {
        Self {
            table: StateTable::default(),
            entries: Vec::new(),
            listed: Arc::default(),
            declared: Declared::default(),
            setup,
            selection: Selection::new(filter),
            paused: false,
            switches: 0,
            traced: false,
            defined: 0,
            tallies: 0,
            folded: 0,
        }
    }

    /// Registers the states that have been loaded since the last time, and those from `elsewhere`. The
    /// linker's order differs between builds, so they are sorted.
    pub fn catch_up(&mut self, elsewhere: Vec<Mirrored>) {
        let own = self.declared.take_new().into_iter().map(|(info, site)| (info, site, None));
        let mut states: Vec<_> = own.collect();
        for Mirrored { description, mirror } in elsewhere {
            let site = self.site_like(&description);
            states.push((description.info, site, Some(mirror)));
        }
        states.arrange_by(|(a, ..), (b, ..)| {
            (&a.group, &a.name, &a.file, a.line).cmp(&(&b.group, &b.name, &b.file, b.line))
        });
        for (info, site, mirror) in states {
            self.add(info, site);
            mirror.into_iter().for_each(|mirror| self.add_mirror(site, mirror));
        }
    }

    fn site_like(&self, &Description { sample, enabled, .. }: &Description) -> &'static Site {
        Site::leak(Declaration { sample, enabled, ..Declaration::plain("", "") }, self.setup)
    }

    /// Has `mirror` follow `site`. Its gate is set first, because whoever finds it linked relies on that.
    pub fn add_mirror(&mut self, site: &'static Site, mirror: Box<dyn Mirror>) {
        let id = self.id(site);
        mirror.switch(site.gate.key());
        mirror.link_to(site);
        self.entries[id.index()].mirrors.push((site, mirror));
    }

    pub fn mirrors(&self, id: StateId) -> impl Iterator<Item = &dyn Mirror> {
        self.entries[id.index()].mirrors.iter().map(|(_, mirror)| &**mirror)
    }

    fn add(&mut self, info: StateInfo, site: &'static Site) -> StateId {
        let id = self.table.insert(info);
        if id.index() == self.entries.len() {
            let on = self.selection.decide(&self.table[id]).unwrap_or(site.declaration().enabled);
            self.entries.push(Entry {
                sites: Vec::with_capacity(1),
                mirrors: Vec::new(),
                on,
                instrument: Instrument::EXACT,
                tally: None,
                was_tallied: false,
                stopped: false,
            });
        }
        self.entries[id.index()].sites.push(site);
        if site.declaration().sample == Declaration::CALLS_ONLY {
            self.give_tally(id);
        }
        site.set_id(id);
        self.set_gate(id, site);
        id
    }

    /// The id of `site`. One that `inventory` has yet to list is registered now.
    pub fn id(&mut self, site: &'static Site) -> StateId {
        site.id().unwrap_or_else(|| {
            let info = self.declared.describe(site);
            self.add(info, site)
        })
    }

    pub fn is_on(&self, id: StateId) -> bool {
        let entry = &self.entries[id.index()];
        entry.on && !entry.stopped && !self.paused
    }

    /// Where the slots have no tally left for a state, it gets the longest sampling period instead.
    fn set_gate(&self, id: StateId, site: &Site) {
        let (entry, declared) = (&self.entries[id.index()], site.declaration().sample);
        let period = match entry.instrument {
            Instrument::Period(period) => period.max(declared),
            Instrument::Tally => Declaration::CALLS_ONLY,
        };
        let key = match entry.tally.filter(|_| period == Declaration::CALLS_ONLY) {
            _ if !self.is_on(id) => Key::OFF,
            Some(place) => Key::tallied(place),
            None => Key::of(id).traced(self.traced),
        };
        site.gate.set(key, period);
    }

    fn set_gates(&self, id: StateId) {
        let Entry { sites, mirrors, .. } = &self.entries[id.index()];
        sites.iter().for_each(|site| self.set_gate(id, site));
        mirrors.iter().for_each(|(site, mirror)| mirror.switch(site.gate.key()));
    }

    fn give_tally(&mut self, id: StateId) {
        let entry = &mut self.entries[id.index()];
        if entry.tally.is_none() && usize::from(self.tallies) < tally::IN_A_SLOT {
            (entry.tally, entry.was_tallied) = (Some(self.tallies), true);
            self.tallies += 1;
        }
    }

    /// Notes that a function of this state has a tally of its own.
    pub fn note_tallied(&mut self, id: StateId) {
        self.entries[id.index()].was_tallied = true;
    }

    /// Whether some calls of the state may have been only counted, on no call path.
    pub fn was_tallied(&self, id: StateId) -> bool {
        self.entries[id.index()].was_tallied
    }

    /// All such states that the filter has on.
    pub fn tallied(&self) -> Vec<StateId> {
        self.ids().filter(|&id| self.was_tallied(id) && self.entries[id.index()].on).collect()
    }

    fn ids(&self) -> impl Iterator<Item = StateId> + use<> {
        (0..self.entries.len() as u32).map(StateId)
    }

    /// The state `(group, name)`. If it is new, `declare` describes it, given lasting copies of both.
    pub fn intern(
        &mut self,
        group: &str,
        name: &str,
        declare: impl FnOnce(&'static str, &'static str) -> Declaration,
    ) -> &'static Site {
        self.existing(group, name).unwrap_or_else(|| {
            self.define(declare(String::leak(group.to_owned()), String::leak(name.to_owned())))
        })
    }

    /// The same for a state that is named elsewhere.
    pub fn intern_described(&mut self, state: Description) -> &'static Site {
        self.existing(&state.info.group, &state.info.name).unwrap_or_else(|| {
            let site = self.site_like(&state);
            self.add(state.info, site);
            site
        })
    }

    /// The site for an identity that is named at run time. `None` if the caller is to define it.
    fn existing(&mut self, group: &str, name: &str) -> Option<&'static Site> {
        if let Some(id) = self.table.find(group, name) {
            return Some(self.entries[id.index()].sites[0]);
        }
        if self.defined == MAX_DEFINED {
            self.folded += 1;
            return Some(self.own("(more states)"));
        }
        self.defined += 1;
        None
    }

    /// One of the runtime's own states, which are listed only once they are needed.
    pub fn own(&mut self, name: &'static str) -> &'static Site {
        match self.table.find(OWN_GROUP, name) {
            Some(id) => self.entries[id.index()].sites[0],
            None => self.define(Declaration::plain(OWN_GROUP, name)),
        }
    }

    fn define(&mut self, declaration: Declaration) -> &'static Site {
        let site = Site::leak(declaration, self.setup);
        self.add(declaration.info(), site);
        site
    }

    pub fn set_filter(&mut self, filter: Filter) {
        self.switches += 1;
        self.selection = Selection::new(filter);
        for id in self.ids() {
            let entry = &mut self.entries[id.index()];
            entry.on = self
                .selection
                .decide(&self.table[id])
                .unwrap_or(entry.sites[0].declaration().enabled);
            self.set_gates(id);
        }
    }

    /// Messages about the filter's patterns that match no state; see `Selection::complaints`.
    pub fn filter_complaints(&mut self, last_chance: bool) -> Vec<String> {
        self.selection.complaints(self.table.as_slice(), last_chance)
    }

    pub fn declared_rate(&self, id: StateId) -> u32 {
        self.entries[id.index()].sites[0].declaration().sample
    }

    /// Gives each state, by id, its instrument. Those beyond the list are timed exactly.
    pub fn set_instruments(&mut self, instruments: &[Instrument]) {
        for id in self.ids() {
            let new = instruments.get(id.index()).copied().unwrap_or(Instrument::EXACT);
            let old = std::mem::replace(&mut self.entries[id.index()].instrument, new);
            if new == Instrument::Tally {
                self.give_tally(id);
            }
            if new != old {
                self.set_gates(id);
            }
        }
    }

    /// Turns a state off for the rest of the run.
    pub fn stop(&mut self, id: StateId) {
        self.switches += 1;
        self.entries[id.index()].stopped = true;
        self.set_gates(id);
    }

    pub fn is_stopped(&self, id: StateId) -> bool {
        self.entries[id.index()].stopped
    }

    /// Has the calls that begin from now on go to the trace.
    pub fn start_tracing(&mut self) {
        self.traced = true;
        self.ids().for_each(|id| self.set_gates(id));
    }

    pub fn is_tracing(&self) -> bool {
        self.traced
    }

    pub fn filter(&self) -> &Filter {
        self.selection.filter()
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.switches += u64::from(self.paused != paused);
        self.paused = paused;
        self.ids().for_each(|id| self.set_gates(id));
    }

    pub fn states(&self) -> &[StateInfo] {
        self.table.as_slice()
    }

    pub fn shared_states(&mut self) -> Arc<Vec<StateInfo>> {
        if self.listed.len() != self.entries.len() {
            self.listed = Arc::new(self.states().to_vec());
        }
        Arc::clone(&self.listed)
    }
}

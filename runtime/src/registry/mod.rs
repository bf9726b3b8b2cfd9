//! The list of all states, and the gates that say how each is recorded.

pub(crate) mod declared;
pub(crate) mod heap_sites;
mod method_name;
mod names;
mod selection;
pub(crate) mod site;
pub(crate) mod unrecorded;

use std::collections::BTreeMap;
use std::sync::Arc;

use timed_state_profile::{Filter, OWN_GROUP, Role, StateId, StateInfo, StateTable};

use self::declared::Declared;
use self::selection::Selection;
use self::site::{Declaration, Name, Site};
use crate::copies::interface::Runtime;
use crate::copies::mirror::Mirror;
use crate::copies::sites::Description;
use crate::copies::{self, Address};
use crate::recorder::key::Key;

/// The most states that a program can name at run time. Later names share "(more states)".
const MAX_DEFINED: u32 = 65_536;

struct Entry {
    /// Every declaration of this identity.
    sites: Vec<&'static Site>,
    on: bool,
    /// One call in this many is timed, for the budget's sake.
    rate: u32,
    /// Whether a strict budget has turned it off for good.
    stopped: bool,
}

#[derive(Default)]
pub(crate) struct Registry {
    table: StateTable,
    entries: Vec<Entry>,
    /// A copy of the table that profiles share until it grows.
    listed: Arc<Vec<StateInfo>>,
    declared: Declared,
    /// The guests' sites.
    mirrors: BTreeMap<StateId, Vec<Mirror>>,
    selection: Selection,
    paused: bool,
    /// How often states have been turned on or off.
    pub(crate) switches: u64,
    traced: bool,
    defined: u32,
    /// Definitions past the limit.
    pub(crate) folded: u64,
}

impl Registry {
    pub(crate) fn collect(filter: Filter) -> Self {
        let mut registry = Self { selection: Selection::new(filter), ..Self::default() };
        registry.catch_up();
        registry
    }

    /// Registers the states that have been loaded since the last time, in this copy and in its guests. The
    /// linker's order differs between builds, so they are sorted.
    pub(crate) fn catch_up(&mut self) {
        let own = self.declared.take_new().into_iter().map(|(info, site)| (info, site, None));
        let of_guests = copies::guests().flat_map(|guest| guest.undeclared(self.traced));
        let of_guests = of_guests.map(|(state, mirror)| {
            let site = site_like(&state);
            (state.info, site, Some(mirror))
        });
        let mut states: Vec<_> = own.chain(of_guests).collect();
        states.sort_unstable_by(|(a, ..), (b, ..)| {
            (&a.group, &a.name, &a.file, a.line).cmp(&(&b.group, &b.name, &b.file, b.line))
        });
        for (info, site, mirror) in states {
            let id = self.add(info, site);
            mirror.into_iter().for_each(|mirror| self.add_mirror(id, site, mirror));
        }
    }

    /// The gate is set first, because a guest that finds its site linked relies on that.
    fn add_mirror(&mut self, id: StateId, site: &'static Site, mirror: Mirror) {
        mirror.switch(self.is_on(id));
        mirror.link_to(site);
        self.mirrors.entry(id).or_default().push(mirror);
    }

    fn add(&mut self, info: StateInfo, site: &'static Site) -> StateId {
        let id = self.table.insert(info);
        if id.index() == self.entries.len() {
            let on = self.selection.decide(&self.table[id]).unwrap_or(site.declaration().enabled);
            self.entries.push(Entry { sites: Vec::with_capacity(1), on, rate: 1, stopped: false });
        }
        self.entries[id.index()].sites.push(site);
        site.set_id(id);
        self.set_gate(id, site);
        id
    }

    /// The id of `site`. One that `inventory` has yet to list is registered now.
    pub(crate) fn id(&mut self, site: &'static Site) -> StateId {
        site.id().unwrap_or_else(|| {
            let info = self.declared.describe(site);
            self.add(info, site)
        })
    }

    fn is_on(&self, id: StateId) -> bool {
        let entry = &self.entries[id.index()];
        entry.on && !entry.stopped && !self.paused
    }

    fn set_gate(&self, id: StateId, site: &Site) {
        let key = if self.is_on(id) { Key::of(id).traced(self.traced) } else { Key::OFF };
        site.gate.set(key, site.declaration().sample.max(self.entries[id.index()].rate));
    }

    fn set_gates(&self, id: StateId) {
        self.entries[id.index()].sites.iter().for_each(|site| self.set_gate(id, site));
        let mirrors = self.mirrors.get(&id).into_iter().flatten();
        mirrors.for_each(|mirror| mirror.switch(self.is_on(id)));
    }

    fn ids(&self) -> impl Iterator<Item = StateId> + use<> {
        (0..self.entries.len() as u32).map(StateId)
    }

    /// The state `(group, name)`. If it is new, `declare` describes it, given lasting copies of both.
    pub(crate) fn intern(
        &mut self,
        group: &str,
        name: &str,
        declare: impl FnOnce(&'static str, &'static str) -> Declaration,
    ) -> &'static Site {
        self.existing(group, name).unwrap_or_else(|| {
            self.define(declare(String::leak(group.to_owned()), String::leak(name.to_owned())))
        })
    }

    /// The same for a guest, which gets a site of its own.
    pub(crate) fn intern_for(
        &mut self,
        guest: &'static Runtime,
        state: Description,
    ) -> Option<Mirror> {
        let site = self.existing(&state.info.group, &state.info.name).unwrap_or_else(|| {
            let site = site_like(&state);
            self.add(state.info, site);
            site
        });
        let id = self.id(site);
        let mut mirrors = self.mirrors.get(&id).into_iter().flatten().copied();
        mirrors.find(|mirror| mirror.guest == Address::of(guest)).or_else(|| {
            let mirror = guest.new_site(self.table[id].clone())?;
            self.add_mirror(id, site, mirror);
            Some(mirror)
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
    pub(crate) fn own(&mut self, name: &'static str) -> &'static Site {
        match self.table.find(OWN_GROUP, name) {
            Some(id) => self.entries[id.index()].sites[0],
            None => self.define(Declaration::plain(OWN_GROUP, name)),
        }
    }

    fn define(&mut self, declaration: Declaration) -> &'static Site {
        let site = Site::leak(declaration);
        self.add(declaration.info(), site);
        site
    }

    pub(crate) fn set_filter(&mut self, filter: Filter) {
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
    pub(crate) fn filter_complaints(&mut self, last_chance: bool) -> Vec<String> {
        self.selection.complaints(self.table.as_slice(), last_chance)
    }

    pub(crate) fn declared_rate(&self, id: StateId) -> u32 {
        self.entries[id.index()].sites[0].declaration().sample
    }

    /// `rates` are by state id.
    pub(crate) fn set_rates(&mut self, rates: &[u32]) {
        for (id, &rate) in self.ids().zip(rates) {
            if std::mem::replace(&mut self.entries[id.index()].rate, rate) != rate {
                self.set_gates(id);
            }
        }
    }

    /// Turns a state off for the rest of the run.
    pub(crate) fn stop(&mut self, id: StateId) {
        self.switches += 1;
        self.entries[id.index()].stopped = true;
        self.set_gates(id);
    }

    pub(crate) fn is_stopped(&self, id: StateId) -> bool {
        self.entries[id.index()].stopped
    }

    /// Has the calls that begin from now on go to the trace.
    pub(crate) fn start_tracing(&mut self) {
        self.traced = true;
        self.catch_up();
        self.ids().for_each(|id| self.set_gates(id));
    }

    pub(crate) fn filter(&self) -> &Filter {
        self.selection.filter()
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.switches += u64::from(self.paused != paused);
        self.paused = paused;
        self.ids().for_each(|id| self.set_gates(id));
    }

    pub(crate) fn states(&self) -> &[StateInfo] {
        self.table.as_slice()
    }

    pub(crate) fn shared_states(&mut self) -> Arc<Vec<StateInfo>> {
        if self.listed.len() != self.entries.len() {
            self.listed = Arc::new(self.states().to_vec());
        }
        Arc::clone(&self.listed)
    }
}

/// The host's site for a guest's declaration.
fn site_like(&Description { sample, enabled, .. }: &Description) -> &'static Site {
    Site::leak(Declaration { sample, enabled, ..Declaration::plain("", "") })
}

impl Declaration {
    /// A stretch of code with this identity and no other detail.
    pub(crate) const fn plain(group: &'static str, name: &'static str) -> Self {
        Self {
            name: Name::Given(name),
            group,
            role: Role::Code,
            color: None,
            description: "",
            file: "",
            line: 0,
            end_line: 0,
            sample: 1,
            enabled: true,
        }
    }
}

//! Every thread that has entered a state, live or ended.

use std::cell::Cell;
use std::collections::BTreeMap;

use timed_state_profile::{Incidents, Messages, Profile, StateId, Thread, ThreadStatus};

use super::harvest::{Context, Means};
use super::load::Load;
use super::local::Slot;
use super::replay::Recorder;
use crate::{clock, sys};

/// Ended threads are listed one by one until they are this many, or have this many paths between
/// them. Later ones are summed in one entry, so that memory stays flat.
const MAX_ENDED: usize = 256;
const MAX_ENDED_PATHS: usize = 32_768;

thread_local! {
    /// Outlasts the thread's slot: a destructor that runs after ours may enter a state again.
    static NUMBER: Cell<Option<u32>> = const { Cell::new(None) };
    static ENDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the calling thread is in its last destructors, and its figures have been taken.
pub(crate) fn has_ended() -> bool {
    ENDED.get()
}

struct Live {
    slot: &'static Slot,
    number: u32,
    name: String,
    started: u64,
}

/// What harvesting needs from the rest of the runtime; see [`Context`].
pub(crate) struct Surroundings<'a> {
    pub(crate) empty_call: &'a dyn Fn() -> f64,
    pub(crate) folded: &'a mut dyn FnMut() -> StateId,
}

#[derive(Default)]
pub(crate) struct Threads {
    live: Vec<Live>,
    spare: Vec<&'static Slot>,
    next_number: u32,
    ended: Vec<Thread>,
    ended_paths: usize,
    folded: Option<Thread>,
    /// The rest are sums over ended threads.
    incidents: Incidents,
    peers: BTreeMap<u32, Messages>,
    means: Means,
    /// What has ended since the budget last looked, and for how many ticks it lived.
    load: (Load, u64),
}

impl Threads {
    /// Gives the calling thread a number and a slot. Its time counts from `started`.
    pub(crate) fn attach(&mut self, started: u64) -> (u32, &'static Slot) {
        let slot = self.spare.pop().unwrap_or_else(|| Box::leak(Box::new(Slot::new())));
        let number = NUMBER.get().unwrap_or(self.next_number);
        if NUMBER.replace(Some(number)).is_none() {
            self.next_number = (number + 1).min(Thread::FOLDED - 1);
        }
        self.live.push(Live { slot, number, name: sys::thread_name(), started });
        (number, slot)
    }

    /// Takes the figures of the calling thread, which is ending, and frees its slot for another.
    pub(crate) fn detach(&mut self, slot: &'static Slot, surroundings: &mut Surroundings<'_>) {
        let Some(at) = self.live.iter().position(|live| std::ptr::eq(live.slot, slot)) else {
            return;
        };
        let live = self.live.swap_remove(at);
        ENDED.set(true);
        let mut recorder = slot.flush(std::mem::take);
        self.spare.push(slot);

        let now = clock::now();
        recorder.end_all(now);
        recorder.spill();
        recorder.add_means(&mut self.means);
        recorder.take_load(&mut self.load.0);
        self.load.1 += now.saturating_sub(live.started);
        add_sums(&recorder, &mut self.incidents, &mut self.peers);
        let thread = Thread {
            status: ThreadStatus::Ended,
            ..harvest(&live, &recorder, now, &self.means, surroundings)
        };
        let paths = thread.tree.nodes().len();
        if let Some(earlier) = self.ended.iter_mut().find(|earlier| earlier.number == thread.number)
        {
            join(earlier, &thread);
        } else if self.ended.len() < MAX_ENDED && self.ended_paths + paths <= MAX_ENDED_PATHS {
            self.ended_paths += paths;
            self.ended.push(thread);
        } else {
            self.folded.get_or_insert_default().fold(&thread);
        }
    }

    pub(crate) fn take_ended_load(&mut self) -> (Load, u64) {
        std::mem::take(&mut self.load)
    }

    /// The slots of the live threads.
    pub(crate) fn slots(&self) -> impl Iterator<Item = &'static Slot> {
        self.live.iter().map(|live| live.slot)
    }

    /// The same, with the threads' numbers.
    pub(crate) fn numbered_slots(&self) -> impl Iterator<Item = (u32, &'static Slot)> {
        self.live.iter().map(|live| (live.number, live.slot))
    }

    /// Adds every thread to `profile`, in ticks.
    pub(crate) fn harvest(&self, profile: &mut Profile, surroundings: &mut Surroundings<'_>) {
        let mut means = self.means.clone();
        self.slots().for_each(|slot| slot.read(|recorder| recorder.add_means(&mut means)));
        profile.incidents.merge(&self.incidents);
        profile.peers = self.peers.clone();
        profile.threads = self.ended.iter().chain(&self.folded).cloned().collect();
        for live in &self.live {
            // Read first: a call that is still open after this was open at this moment.
            let now = clock::now();
            let thread = live.slot.read(|recorder| {
                let now = now.max(recorder.latest_entry());
                recorder.advance(now, None);
                add_sums(recorder, &mut profile.incidents, &mut profile.peers);
                harvest(live, recorder, now, &means, surroundings)
            });
            match profile.threads.iter_mut().find(|earlier| earlier.number == thread.number) {
                Some(earlier) => join(earlier, &thread),
                None => profile.threads.push(thread),
            }
        }
        profile.threads.sort_by_key(|thread| thread.number);
    }

    /// In a forked child: forgets all but the calling thread's open calls. The other threads do not
    /// exist here, and their locks may be held for good.
    pub(crate) fn restart(&mut self, own: Option<&'static Slot>, now: u64) {
        let old = std::mem::take(self);
        self.next_number = old.next_number;
        for live in
            old.live.into_iter().filter(|live| own.is_some_and(|own| std::ptr::eq(own, live.slot)))
        {
            live.slot.flush(|recorder| recorder.restart(now));
            self.live.push(Live { started: now, ..live });
        }
    }
}

fn harvest(
    live: &Live,
    recorder: &Recorder,
    now: u64,
    means: &Means,
    surroundings: &mut Surroundings<'_>,
) -> Thread {
    let empty_call = if recorder.has_untimed_calls() { (surroundings.empty_call)() } else { 0.0 };
    Thread {
        number: live.number,
        name: live.name.clone(),
        status: ThreadStatus::Live,
        started_ns: live.started,
        span_ns: now.saturating_sub(live.started),
        tree: recorder.harvest(&mut Context {
            means,
            empty_call,
            span: now.saturating_sub(live.started),
            folded: surroundings.folded,
        }),
        open: recorder.open_states(),
    }
}

fn join(earlier: &mut Thread, later: &Thread) {
    earlier.span_ns += later.span_ns;
    earlier.tree.merge(&later.tree);
}

fn add_sums(recorder: &Recorder, incidents: &mut Incidents, peers: &mut BTreeMap<u32, Messages>) {
    incidents.merge(&recorder.incidents);
    for (peer, messages) in &recorder.peers {
        peers.entry(*peer).or_default().merge(messages);
    }
}

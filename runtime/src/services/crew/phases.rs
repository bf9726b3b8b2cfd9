//! Reading the CPU clocks around the lead's long calls. [`timed_state_profile::Crew`] draws what that gives.
//!
//! A reading charges the time since the previous one to the call path that the lead is on. Readings take system
//! calls, so they come in bursts, with rests in between. A rest in which the path has changed is charged to no path.
//! It is shared out afterwards, so that a path's measured calls stand for its others.
//!
//! ```text
//! calls      [ a ][ b ][ a ][ b ][ a ][ b ][ a ][ b ][ a ][ b ]
//! readings   ^    ^    ^    ^                   ^    ^    ^    ^
//! charged      a    b    a   (a rest)             b    a    b
//! ```

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use timed_state_core::clock::{self, Reading};
use timed_state_core::fork::is_forked;
use timed_state_core::recorder::pool::{self, Whereabouts};
use timed_state_core::recorder::watching;
use timed_state_os::monotonic_ns;
use timed_state_os::task::{Task, process_cpu_ns};
use timed_state_profile::{Crew, Phase, StateId};

use crate::background::own_cpu_ns;

/// The mean time between readings, in units of what one takes: where threads sleep or work together, and where one
/// thread has computed alone for long.
const CLOSEST: u64 = 200;
const FARTHEST: u64 = 2000;
/// So many readings can follow each other with no rest.
const BURST: u64 = 8;
/// The time since the last reading is charged to a path unless more of it than this was another's.
const MOST_FOREIGN: f64 = 0.25;
/// A path past this many has its time charged to a caller.
const MAX_PHASES: usize = 1024;

static METER: Mutex<Option<Meter>> = Mutex::new(None);
static SAMPLES: OnceLock<Samples> = OnceLock::new();

/// The stack samples that threads other than a lead have had in no state.
pub(crate) struct Samples {
    pub(crate) are_new: fn() -> bool,
    /// Gives the new ones to the call path with these states.
    pub(crate) claim: fn(Task, &[StateId]),
}

struct Meter {
    crew: Crew,
    is_paused: bool,
    /// The thread that has started the runtime leads until one enters a state.
    starter: Task,
    cores: u64,
    ns_per_tick: f64,
    /// The program's CPU time when recording began.
    first_cpu_ns: u64,
    /// The latest reading: its time, the program's CPU time, and that of the lead and of the driver.
    at_ns: u64,
    cpu_ns: u64,
    threads: [Option<(Task, u64)>; 2],
    at: Reading,
    distance: u64,
    /// The time that readings have saved up. It is spent in a burst.
    credit_ns: u64,
    /// The time of the rests that no path has.
    unread_ns: u64,
    /// The least that a reading has taken.
    cost_ns: u64,
}

/// `None` in a forked child, which may have inherited the lock.
fn meter() -> Option<MutexGuard<'static, Option<Meter>>> {
    (!is_forked()).then(|| METER.lock().unwrap_or_else(PoisonError::into_inner))
}

fn program_cpu_ns() -> u64 {
    process_cpu_ns().unwrap_or(0).saturating_sub(own_cpu_ns())
}

pub(super) fn begin(ns_per_tick: f64) {
    let (starter, cpu_ns) = (Task::current(), program_cpu_ns());
    let new = Meter {
        crew: Crew::default(),
        is_paused: false,
        starter,
        cores: starter.cores().len().max(1) as u64,
        ns_per_tick,
        first_cpu_ns: cpu_ns,
        at_ns: monotonic_ns(),
        cpu_ns,
        threads: [starter.cpu_ns().map(|ns| (starter, ns)), None],
        at: clock::now(),
        distance: CLOSEST,
        credit_ns: u64::MAX,
        unread_ns: 0,
        cost_ns: u64::MAX,
    };
    meter().into_iter().zip([new]).for_each(|(mut meter, new)| *meter = Some(new));
}

#[allow(dead_code, reason = "some builds lack the service that samples stacks")]
pub(crate) fn share_out(samples: Samples) {
    _ = SAMPLES.set(samples);
}

pub(super) fn has_samples() -> bool {
    !is_forked() && SAMPLES.get().is_some_and(|samples| (samples.are_new)())
}

/// Gives the other threads' samples to the path that they work for now, if they usually do so there. The calling thread
/// is suspended, and holds no ledger.
pub(crate) fn claim_samples() {
    let (Some(samples), Some(meter)) = (SAMPLES.get(), meter()) else { return };
    let (Some(meter), outlook) = (&*meter, pool::outlook()) else { return };
    let is_helped = |lead: &&Whereabouts| {
        let phase = meter.crew.phases.get(&lead.route.states);
        outlook.callers <= 1 && phase.is_some_and(|it| 2 * it.helped_ns > it.others_cpu_ns)
    };
    let served = outlook.driver.as_ref().or(outlook.lead.as_ref().filter(is_helped));
    let lead = outlook.lead.as_ref().map_or(meter.starter, |lead| lead.task);
    (samples.claim)(lead, served.map_or(&[], |thread| &thread.route.states));
}

/// The calling thread, which may be any, is suspended and holds no ledger.
pub(crate) fn read_clocks() {
    // A thread that finds a reading under way needs none of its own.
    if let Some(mut meter) = (!is_forked()).then(|| METER.try_lock().ok()).flatten() {
        meter.iter_mut().for_each(Meter::read);
    }
    if is_forked() {
        watching::set_due(Reading(u64::MAX));
    }
}

pub(super) fn set_paused(is_paused: bool) {
    if let Some(meter) =
        meter().as_deref_mut().and_then(|it| it.as_mut().filter(|it| it.is_paused != is_paused))
    {
        meter.read();
        meter.is_paused = is_paused;
    }
}

/// The phases up to now, and the time that they lack. Its `others_cpu_ns` is that of all the program's threads.
pub(super) fn so_far() -> Option<(Crew, u64)> {
    let mut meter = meter()?;
    let meter = meter.as_mut()?;
    meter.read();
    let others_cpu_ns = meter.cpu_ns.saturating_sub(meter.first_cpu_ns);
    Some((Crew { others_cpu_ns, ..meter.crew.clone() }, meter.unread_ns))
}

impl Meter {
    fn read(&mut self) {
        let (began_ns, outlook) = (monotonic_ns(), pool::outlook());
        let tasks = [
            Some(outlook.lead.as_ref().map_or(self.starter, |lead| lead.task)),
            outlook.driver.as_ref().map(|driver| driver.task),
        ];
        let now = tasks.map(|task| task.and_then(|task| Some((task, task.cpu_ns()?))));
        let (cpu_ns, before) =
            (program_cpu_ns().max(self.cpu_ns), std::mem::replace(&mut self.threads, now));
        let wall_ns = began_ns.saturating_sub(std::mem::replace(&mut self.at_ns, began_ns));
        let all_ns = cpu_ns - std::mem::replace(&mut self.cpu_ns, cpu_ns);
        let phase = |at: usize| {
            // A thread that has only just come to lead is taken to have run if any has.
            let ran_ns = match (before[at], now[at]) {
                (Some((earlier, then_ns)), Some((task, ns))) if earlier == task => {
                    ns.saturating_sub(then_ns)
                }
                _ => all_ns,
            };
            let own_cpu_ns = ran_ns.min(wall_ns);
            let others_cpu_ns = all_ns.saturating_sub(ran_ns);
            let waited_ns = others_cpu_ns.min(wall_ns - own_cpu_ns);
            Phase { wall_ns, own_cpu_ns, others_cpu_ns, waited_ns, helped_ns: 0 }
        };
        let (mut of_lead, mut of_driver) = (phase(0), outlook.driver.as_ref().map(|_| phase(1)));
        // The others work for a driver, and for a lead whose sleep could hold much of their work.
        let needed_ns = (of_lead.others_cpu_ns / self.cores).min(wall_ns);
        let is_waiting = outlook.callers <= 1 && 2 * of_lead.off_core_ns() >= needed_ns;
        let served = of_driver.as_mut().or(is_waiting.then_some(&mut of_lead));
        served.into_iter().for_each(|phase| phase.helped_ns = phase.others_cpu_ns);

        // What came before the latest change of path is another path's.
        let since = std::mem::replace(&mut self.at, clock::now());
        let foreign = (watching::latest_unread() - since).or_zero() as f64
            / (self.at - since).or_zero().max(1) as f64;
        if self.is_paused {
            self.crew.pause.merge(&of_lead);
        } else if foreign > MOST_FOREIGN {
            self.unread_ns += wall_ns;
        } else {
            self.charge(outlook.lead.as_ref(), &of_lead);
            of_driver.inspect(|phase| self.charge(outlook.driver.as_ref(), phase));
        }
        if 20 * of_lead.others_cpu_ns > wall_ns && SAMPLES.get().is_some() {
            watching::want_samples();
        }
        let is_lively = 20 * (of_lead.others_cpu_ns + of_lead.off_core_ns()) > wall_ns;
        self.plan(is_lively, wall_ns, monotonic_ns() - began_ns);
    }

    /// Sets the time of the next reading, after one that has taken `took_ns` and has come after `wall_ns`.
    fn plan(&mut self, is_lively: bool, wall_ns: u64, took_ns: u64) {
        self.distance =
            if is_lively { CLOSEST } else { (self.distance + CLOSEST / 4).min(FARTHEST) };
        // The cost grows with the number of threads, but one slow reading may only have been interrupted.
        self.cost_ns = took_ns.min(self.cost_ns.saturating_mul(5) / 4 + 1);
        let price_ns = self.distance * self.cost_ns;
        self.credit_ns =
            self.credit_ns.saturating_add(wall_ns).min(BURST * price_ns).saturating_sub(price_ns);
        // One call often begins right after another has ended.
        let rest_ns = if self.credit_ns >= price_ns {
            self.cost_ns / 2
        } else {
            BURST * price_ns - self.credit_ns
        };
        watching::set_due(Reading(
            clock::now().0.saturating_add((rest_ns as f64 / self.ns_per_tick) as u64),
        ));
    }

    fn charge(&mut self, thread: Option<&Whereabouts>, phase: &Phase) {
        let (mut states, phases) =
            (thread.map_or(&[][..], |it| &it.route.states), &mut self.crew.phases);
        while phases.len() >= MAX_PHASES && !phases.contains_key(states) && !states.is_empty() {
            states = &states[..states.len() - 1];
        }
        match phases.get_mut(states) {
            Some(known) => known.merge(phase),
            None => _ = phases.insert(states.to_vec(), *phase),
        }
    }
}

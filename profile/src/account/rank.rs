//! The account of one rank.
//!
//! What the threads did is measured. The rest of the lanes' time is idle, and goes to whatever the lead did
//! meanwhile: to MPI, to file I/O, to a serial section, or to being blocked. In what then remains, some threads
//! worked while others waited for them.

use super::lanes::{Lane, Lanes, Times};
use super::usage::Usage;
use super::{MainCode, NEGLIGIBLE, Rows, Spent};
use crate::{Metric, Phase, Profile, SortedMap, StateId};

/// Some time of each state, in any unit.
type Weights = SortedMap<Option<StateId>, f64>;

pub(super) struct Rank {
    pub(super) rows: Rows,
    /// The wall time of its file I/O.
    pub(super) file_io_ns: u64,
    pub(super) states: SortedMap<Option<StateId>, Spent>,
    pub(super) main_code: MainCode,
}

/// The states in which each kind of time was spent.
#[derive(Default)]
struct Whereabouts {
    /// The self time of all threads in the program's own states.
    own: Weights,
    /// The lead's time running alone, asleep while others work, and asleep otherwise.
    alone: Weights,
    waited: Weights,
    blocked: Weights,
    /// The part of `own` that other threads' CPU clocks have given.
    helped: Weights,
    /// The lanes' time waiting for each other.
    waiting: Weights,
}

fn add(weights: &mut Weights, state: Option<StateId>, more: f64) {
    if more > 0.0 {
        *weights.entry(state).or_default() += more;
    }
}

fn sum(weights: &Weights) -> f64 {
    weights.values().sum()
}

/// Divides `whole` by `weights`. Without any, it is all in no state.
fn shares(weights: &Weights, whole: f64) -> impl Iterator<Item = (Option<StateId>, f64)> {
    let all = sum(weights);
    let parts = weights.iter().map(move |(&state, weight)| (state, whole * weight / all));
    parts.chain(weights.is_empty().then_some((None, whole)))
}

impl Whereabouts {
    fn of(profile: &Profile, lanes: &Lanes<'_>) -> Self {
        let mut found = Self::default();
        for (at, lane) in lanes.all.iter().enumerate() {
            found.add_thread(profile, lane, at == 0 && lanes.has_team);
        }
        // The entry for threads without states has no lane.
        let pool = profile.threads.iter().filter(|thread| thread.number == crate::Thread::POOL);
        for node in pool.flat_map(|thread| thread.tree.nodes()) {
            add(&mut found.own, Some(node.state), node.value.own_ns() as f64);
        }
        for (states, phase) in &profile.crew.phases {
            if Usage::of_path(profile, states) == Usage::Work {
                found.add_phase(lanes, states.last().copied(), phase);
            }
        }
        for (&state, sampled) in lanes.sampled.states.iter().filter(|_| !lanes.has_team) {
            add(&mut found.waiting, state, sampled.spinning_ns);
        }
        found
    }

    fn add_thread(&mut self, profile: &Profile, lane: &Lane<'_>, leads_team: bool) {
        let Some(thread) = lane.thread else { return };
        let idle = profile.metrics.find(&Metric::WORKERS_IDLE.name);
        for (node, path) in thread.tree.nodes().iter().zip(&lane.paths) {
            let (state, own) = (Some(node.state), node.value.own_ns() as f64);
            add(
                &mut self.waiting,
                path.region,
                idle.map_or(0, |it| node.value.counters.narrow(it)) as f64,
            );
            match path.usage {
                Usage::Work => {
                    add(&mut self.own, state, own);
                    add(
                        &mut self.alone,
                        state,
                        if leads_team && path.region.is_none() { own } else { 0.0 },
                    );
                }
                // A barrier says nothing of the cause, and its region does.
                Usage::Waiting if profile.states[node.state.index()].is_team_barrier() => {
                    add(&mut self.waiting, path.region.or(state), own);
                }
                Usage::Waiting => add(&mut self.waiting, state, own),
                Usage::FileIo | Usage::Mpi | Usage::SetUp => {}
            }
        }
        if leads_team {
            let untimed_ns = thread.time_ns() - thread.overhead_ns - thread.tree.timed_ns();
            add(
                &mut self.alone,
                None,
                untimed_ns.saturating_sub(profile.crew.pause.wall_ns) as f64,
            );
        }
    }

    fn add_phase(&mut self, lanes: &Lanes<'_>, state: Option<StateId>, phase: &Phase) {
        let (own, waited) = (phase.own_cpu_ns as f64, phase.waited_ns as f64);
        let others = phase.others_cpu_ns as f64 * (1.0 - lanes.sampled.others_spinning);
        add(&mut self.waited, state, waited);
        add(&mut self.helped, state, phase.helped_ns as f64);
        add(
            &mut self.blocked,
            state,
            phase.off_core_ns() as f64 - if lanes.has_team { 0.0 } else { waited },
        );
        if lanes.has_team {
            return;
        }
        let sampled = lanes.sampled.states.get(&state).filter(|it| it.working_ns > 0.0);
        // The others work during the lead's sleep if they can.
        let beside_lead = (others - waited * lanes.count as f64).max(0.0);
        let shared = match sampled {
            Some(it) if lanes.sampled.has_others && lanes.lead_joins => {
                it.shared_ns / it.working_ns
            }
            _ => f64::from(u8::from(beside_lead >= NEGLIGIBLE * own)),
        };
        let working = sampled.map_or(1.0, |it| it.working_ns / (it.working_ns + it.spinning_ns));
        add(&mut self.alone, state, own * working * (1.0 - shared));
        let together = waited + own * shared;
        add(&mut self.waiting, state, together * lanes.count as f64 - own * shared - others);
    }
}

impl Rank {
    pub(super) fn of(profile: &Profile, lanes: &Lanes<'_>) -> Self {
        let found = Whereabouts::of(profile, lanes);
        let (width, lead) =
            (lanes.count as f64, lanes.all.first().map(|it| it.times).unwrap_or_default());
        let of_all = |figure: fn(&Times) -> f64| {
            lanes.all.iter().map(|lane| figure(&lane.times)).sum::<f64>()
        };
        let spinning = |state: &Option<StateId>| match lanes.sampled.states.get(state) {
            // The time of a team's workers between regions is not among the threads' work anyway.
            Some(_) if state.is_none() && lanes.has_team => 0.0,
            // A thread that is alone has nobody to wait for.
            Some(sampled) if lanes.count > 1 => sampled.spinning_ns,
            _ => 0.0,
        };
        let all_spinning: f64 = lanes.sampled.states.keys().map(spinning).sum();
        let compute = (of_all(|it| it.compute) + lanes.unlisted - all_spinning).max(0.0);

        // Estimates can add up to more than there is, and those that come last then get less.
        let paused = (profile.crew.pause.wall_ns.min(lanes.run_ns)) as f64 * width;
        let mut left = lanes.run_ns as f64 * width - paused;
        let mut take = |wanted: f64| {
            let taken = wanted.clamp(0.0, left);
            left -= taken;
            taken
        };
        // Workers that spin while a caller runs alone may well wait for its core, and lose nothing by that.
        let all_descheduled = of_all(|it| it.descheduled);
        let overhead = take(of_all(|it| it.overhead));
        let descheduled = take(if lanes.lead_joins { all_descheduled } else { lead.descheduled });
        let (mut file_io, compute) = (take(of_all(|it| it.file_io)), take(compute));
        let mut mpi = take(of_all(|it| it.mpi));
        let workers_blocked = take(of_all(|it| it.asleep_in_states) - lead.asleep_in_states);
        let lead_blocked = take(lead.asleep - lanes.waited);
        let timed_waiting = take(of_all(|it| it.waiting));
        mpi += take(lead.mpi * (width - 1.0));
        file_io += take(lead.file_io * (width - 1.0));
        let alone = match profile.crew.phases.is_empty() && !lanes.lead_joins {
            true => lead.compute,
            false if lanes.has_team => sum(&found.alone).min(lead.compute),
            false => sum(&found.alone),
        };
        let serial = take(alone * (width - 1.0));
        let descheduled = descheduled + take(all_descheduled - descheduled);
        let lead_blocked = lead_blocked + take((lead.asleep - lanes.waited) * (width - 1.0));
        let has_company = lanes.count > 1 || !found.waiting.is_empty() && lanes.all.len() > 1;
        let (thread_waiting, rest) =
            if has_company { (take(f64::MAX), 0.0) } else { (0.0, take(f64::MAX)) };

        let thread_waiting = thread_waiting + timed_waiting;

        let mut states = SortedMap::<Option<StateId>, Spent>::new();
        let mut spend = |weights: &Weights, whole: f64, field: fn(&mut Spent) -> &mut u64| {
            for (state, ns) in shares(weights, whole).filter(|&(_, ns)| ns >= 1.0) {
                *field(states.entry(state).or_default()) = ns as u64;
            }
        };
        let waited = if found.waited.is_empty() { &found.blocked } else { &found.waited };
        spend(waited, lanes.waited, |spent| &mut spent.waited_ns);
        spend(&found.alone, serial, |spent| &mut spent.serial_ns);
        spend(&found.waiting, thread_waiting, |spent| &mut spent.thread_waiting_ns);
        let is_placed = !profile.crew.phases.is_empty();
        spend(&found.blocked, if is_placed { lead_blocked } else { 0.0 }, |spent| {
            &mut spent.blocked_ns
        });

        // A state's self time has what its threads lost there: their sleep, their spinning and their waits for cores.
        let running = 1.0 - descheduled / (descheduled + compute + of_all(|it| it.mpi)).max(1.0);
        let mut work = Weights::new();
        for (state, own) in &found.own {
            let Spent { waited_ns, blocked_ns, .. } =
                states.get(state).copied().unwrap_or_default();
            let awake = own - waited_ns as f64 - blocked_ns as f64 / width - spinning(state);
            let on_core = found.helped.get(state).map_or(0.0, |ns| ns.min(awake).max(0.0));
            add(
                &mut work,
                *state,
                on_core + (awake - on_core).max(0.0) * running + blocked_ns as f64,
            );
        }
        let (all_work, in_states) = (compute + workers_blocked + lead_blocked + rest, sum(&work));
        add(&mut work, None, all_work - in_states);
        for (state, ns) in shares(&work, all_work) {
            states.entry(state).or_default().work_ns = ns as u64;
        }

        let largest = work.iter().max_by(|first, second| first.1.total_cmp(second.1));
        let state = largest.and_then(|(&state, _)| state);
        let function =
            if state.is_none() { lanes.sampled.largest_untimed.clone() } else { "".into() };
        let is_unseen =
            profile.stacks.is_empty() && lanes.lead_joins && !lanes.has_team && lanes.count > 1;
        let rows = Rows {
            compute_ns: compute as u64,
            file_io_ns: file_io as u64,
            mpi_ns: mpi as u64,
            serial_ns: serial as u64,
            thread_waiting_ns: thread_waiting as u64,
            blocked_ns: (workers_blocked + lead_blocked + rest) as u64,
            descheduled_ns: descheduled as u64,
            overhead_ns: overhead as u64,
            paused_ns: paused as u64,
            maybe_spinning_ns: if is_unseen {
                (compute - in_states.max(lead.compute)).max(0.0) as u64
            } else {
                0
            },
            maybe_blocked_ns: ((lanes.waited - lanes.surely_waited) * width).min(thread_waiting)
                as u64,
        };
        Self {
            rows,
            file_io_ns: (file_io / width) as u64,
            states,
            main_code: MainCode { state, function },
        }
    }
}

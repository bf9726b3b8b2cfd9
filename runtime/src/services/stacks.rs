//! Stack samples and MPI's call sites, which the crate `timed-state-stacks` takes and names.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use timed_state_core::recorder::Reader;
use timed_state_core::recorder::equipment::Equipment;
use timed_state_core::recorder::local::{Suspension, unrecorded};
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_os::descriptors;
use timed_state_profile::{Profile, StateId, StateInfo, Thread};
#[cfg(feature = "interpose")]
pub(crate) use timed_state_stacks::function_at;
use timed_state_stacks::{self as stacks, Division, Method, OwnCrate};
pub(crate) use timed_state_stacks::{find_site, give_up_signal, known_site};

use super::crew;
use crate::background::{Ticker, Worker};
use crate::config::{Sampler, SamplingMethod, StackSetting, environment};
use crate::shared::service::{Contribution, Errand, Service};
use crate::shared::{self, Audition, Shared};
use crate::warn::warn;

pub(crate) const IS_BUILT_IN: bool = true;

/// Opening the line tables takes tens of milliseconds. That is done this early, so that the program's exit need
/// not wait for it.
const FIRST_NAMES: Duration = Duration::from_millis(200);

static OWN_CRATES: &[OwnCrate] = &[
    OwnCrate {
        prefix: "timed_state::",
        source: concat!(env!("CARGO_MANIFEST_DIR"), "/src/"),
        recording_modules: &["copies", "entry", "hosting", "own", "services", "shared"],
    },
    #[cfg(feature = "interpose")]
    OwnCrate {
        prefix: "timed_state_interpose::",
        source: timed_state_interpose::SOURCE,
        recording_modules: &[],
    },
];

pub(super) struct Stacks;

impl Service for Stacks {
    fn start(&self, shared: &mut Shared) {
        stacks::set_own_crates(OWN_CRATES);
        if environment::started_by_run().is_some() {
            shared.settings.stacks.get_or_insert(StackSetting::Sampled(Sampler::DEFAULT));
        }
        match shared.settings.stacks {
            Some(StackSetting::Off) => stacks::turn_off_call_sites(),
            Some(StackSetting::Sampled(sampler)) => {
                let method = match sampler.method {
                    SamplingMethod::Kernel => Method::Kernel,
                    SamplingMethod::Signal => Method::Signal,
                };
                let started = stacks::start(stacks::Sampler { method, period: sampler.period() });
                shared.complaints.extend(started.err());
                crew::share_out(crew::Samples {
                    are_new: stacks::have_others_new_samples,
                    claim: stacks::note_caller,
                });
            }
            None => {}
        }
    }

    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        static STARTED: AtomicBool = AtomicBool::new(false);
        shared.complaints.extend(stacks::take_complaint());
        stacks::set_paused(shared.run.parallel.is_paused, || shared.threads.list());
        (stacks::is_sampling() && !STARTED.swap(true, Relaxed))
            .then(|| Box::new(start_collecting) as _)
    }

    fn watches(&self) -> bool {
        true
    }

    fn thread_starts(&self, _: &mut Shared, equipment: &mut Equipment) {
        equipment.samples = stacks::attach();
    }

    fn snapshot(&self, threads: &ThreadList) -> Option<Box<dyn Contribution>> {
        stacks::collect(threads);
        if stacks::is_sampling() {
            name(shared::locked(states));
        }
        let division = stacks::division().map(|mut division| {
            let help = shared::locked(|shared| Arc::clone(&shared.memos.get::<crew::Latest>().0))
                .unwrap_or_default();
            let mut note = |mut thread| {
                help.apply(&mut thread);
                division.note(&thread);
            };
            threads.read_out(Reader::Checkpoint, &mut note);
            help.pool().into_iter().for_each(note);
            division
        });
        Some(Box::new(Samples { division, ns_per_tick: 1.0 }))
    }
}

struct Samples {
    division: Option<Division>,
    ns_per_tick: f64,
}

impl Contribution for Samples {
    fn add_thread(&mut self, _: &Thread, ns_per_tick: f64) {
        self.ns_per_tick = ns_per_tick;
    }

    fn amend_thread(&mut self, thread: &mut Thread) {
        self.division.as_ref().inspect(|division| division.apply(thread, self.ns_per_tick));
    }

    fn finish(&mut self, profile: &mut Profile, _: f64) {
        stacks::complete(profile);
    }
}

/// All states, and those of which some calls were only counted.
type States = (Arc<Vec<StateInfo>>, Vec<StateId>);

fn states(shared: &mut Shared) -> States {
    (shared.registry.shared_states(), shared.registry.tallied())
}

fn name(states: Option<States>) {
    let (all, tallied) = states.unwrap_or_default();
    unrecorded(|| stacks::name(&all, &tallied));
}

/// For before and after a library may be unloaded. Its samples must be read while it is there.
pub(crate) fn unload_code(is_done: bool) {
    match is_done {
        false if stacks::is_sampling() => _ = shared::shielded_with_thread_list(collect),
        false => {}
        true => _ = Suspension::shielded().map(|_suspension| stacks::note_unload()),
    }
}

/// True if names are due.
fn collect(threads: ThreadList) -> bool {
    crew::read_clocks();
    crew::claim_samples();
    stacks::collect(&threads)
}

/// Starts the thread that empties the rings of samples before they fill.
fn start_collecting() {
    // Looking up names is slow, and the rings would overflow if that thread did it.
    let namer = Worker::new("ts-names", Duration::ZERO, |_| {
        name(shared::with(states));
        Ok(())
    });
    let (began, mut has_named) = (Instant::now(), false);
    let round = move || {
        descriptors::stop_sharing();
        let has_many = shared::with_thread_list(collect) == Some(true);
        let is_wanted = shared::with(|shared| shared.run.audition.iter().all(Audition::is_passed))
            == Some(true);
        if is_wanted
            && namer.load() == 0
            && (has_many || (!has_named && began.elapsed() > FIRST_NAMES))
        {
            has_named = true;
            namer.send_aside(());
        }
        Some(unrecorded(stacks::find_threads))
    };
    if let Err(error) = Ticker::start("ts-stacks", round) {
        warn(format_args!("cannot start the thread for stack samples: {error}; most will be lost"));
    }
}

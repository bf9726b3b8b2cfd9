//! The threads whose stacks are sampled. A thread that enters a state registers itself. The others,
//! such as OpenMP's or a BLAS library's, are found in `/proc`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use libc::pid_t;
use timed_state_core::recorder::equipment::SampleQueue;
use timed_state_os::task::Task;
use timed_state_os::{perf, tasks};
use timed_state_profile::{Incident, Incidents, Owner, StateId};

use super::ring::{Ring, Sample};
use super::{lock, signal};

/// The first threads get large rings, which need reading less often. The kernel's rings count as locked
/// memory, so further threads get small ones.
const LARGE_RINGS: usize = 8;
const LARGE_RING: usize = 256 << 10;
const SMALL_RING: usize = 64 << 10;
/// A thread that enters no state goes unseen for at most this long.
const LONGEST_REST: Duration = Duration::from_millis(50);

static SAMPLER: OnceLock<Sampler> = OnceLock::new();
static THREADS: Mutex<Threads> =
    Mutex::new(Threads { by_id: BTreeMap::new(), starter: 0, complaint: None });
static STARTER_HAS_STATES: AtomicBool = AtomicBool::new(false);
static IS_PAUSED: AtomicBool = AtomicBool::new(false);
static HAS_STOPPED: AtomicBool = AtomicBool::new(false);
static LOST_SAMPLES: AtomicU64 = AtomicU64::new(0);
static UNSAMPLED_THREADS: AtomicU64 = AtomicU64::new(0);

/// How stacks are sampled.
#[derive(Clone, Copy)]
pub struct Sampler {
    pub method: Method,
    /// A thread's CPU time between two of its samples.
    pub period: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// By `perf_event_open`.
    Kernel,
    /// By a timer's signal.
    Signal,
}

/// To whom a sample belongs, as far as that is known when it is read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Claimant {
    Known(Owner),
    /// The thread that started the runtime, before its first state. Its time counts from that start, but only
    /// if it does enter a state.
    Starter,
    /// A thread in no state, while another waited for it on the call path with these states.
    Helper(Vec<StateId>),
}

/// Whose the samples of [`Claimant::Starter`] are, as things stand.
pub(super) fn owner_of_start() -> Owner {
    if STARTER_HAS_STATES.load(Relaxed) { Owner::Path(Vec::new()) } else { Owner::OtherThreads }
}

enum Source {
    Kernel(Ring),
    Signal(signal::Timer),
}

/// The samples before `end` that no earlier claim has.
pub(super) struct Claim {
    end: u64,
    pub(super) claimant: Claimant,
    /// Whether they were taken while recording was paused.
    pub(super) is_paused: bool,
}

impl Claim {
    fn new(end: u64, claimant: Claimant) -> Self {
        Self { end, claimant, is_paused: is_paused() }
    }
}

struct ClaimList {
    list: Vec<Claim>,
    /// Who gets all samples, for as long as the thread has entered no state.
    default: Option<Claimant>,
    /// The samples before each position were taken while a thread waited on that call path, if it has states.
    callers: Vec<(u64, Vec<StateId>)>,
}

pub(super) struct SampledThread {
    id: pid_t,
    source: Source,
    claims: Mutex<ClaimList>,
    is_ours: OnceLock<bool>,
    /// The end of its samples when a caller was last noted, or the largest number if it is the lead.
    noted: AtomicU64,
}

impl SampledThread {
    fn ring(&self) -> &Ring {
        match &self.source {
            Source::Kernel(ring) => ring,
            Source::Signal(timer) => timer.ring(),
        }
    }

    /// Gives `take` the samples that have been claimed, and frees their room.
    pub(super) fn read(&self, mut take: impl FnMut(&Claim, &Sample<'_>)) {
        let (claims, callers) = {
            let mut claims = lock(&self.claims);
            let end = self.end().load(Acquire);
            let rest = claims.default.clone().map(|claimant| Claim::new(end, claimant));
            // The latest also stands for the samples since it was noted.
            let latest = Vec::from_iter(claims.callers.last().cloned());
            let callers = std::mem::replace(&mut claims.callers, latest);
            (std::mem::take(&mut claims.list).into_iter().chain(rest), callers)
        };
        let caller = |sample: &Sample<'_>| {
            let at = callers.partition_point(|&(end, _)| end <= sample.position);
            callers.get(at).or(callers.last()).map(|(_, states)| states).filter(|it| !it.is_empty())
        };
        // A new thread of ours may have been found before it had its name, but it has that by its first sample.
        let is_ours = || *self.is_ours.get_or_init(|| tasks::is_ours(self.id));
        for claim in claims {
            let lost = self.ring().read(claim.end, |sample| {
                let is_in_state =
                    matches!(&claim.claimant, Claimant::Known(it) if it.state().is_some());
                match caller(sample).filter(|_| !is_in_state) {
                    _ if claim.claimant == Claimant::Known(Owner::OtherThreads) && is_ours() => {}
                    Some(states) => {
                        take(&Claim { claimant: Claimant::Helper(states.clone()), ..claim }, sample)
                    }
                    None => take(&claim, sample),
                }
            });
            LOST_SAMPLES.fetch_add(lost, Relaxed);
        }
    }

    fn has_unread_samples(&self) -> bool {
        let claims = lock(&self.claims);
        !claims.list.is_empty() || (claims.default.is_some() && !self.ring().is_empty())
    }
}

impl SampleQueue for SampledThread {
    fn end(&self) -> &AtomicU64 {
        self.ring().end()
    }

    fn claim(&self, end: u64, states: Vec<StateId>) {
        lock(&self.claims).list.push(Claim::new(end, Claimant::Known(Owner::Path(states))));
    }
}

struct Threads {
    /// A thread of ours has `None`, and so has one that could not be sampled.
    by_id: BTreeMap<pid_t, Option<Arc<SampledThread>>>,
    starter: pid_t,
    /// A warning that has yet to be printed. A new thread adds itself under the shared lock, and
    /// should not wait for stderr there.
    complaint: Option<String>,
}

impl Threads {
    fn sampled(&self) -> impl Iterator<Item = &Arc<SampledThread>> {
        self.by_id.values().flatten()
    }

    fn open(&self, id: pid_t, sampler: Sampler) -> io::Result<Arc<SampledThread>> {
        let period_ns = sampler.period.as_nanos() as u64;
        let source = |bytes| match sampler.method {
            Method::Kernel => Ring::of_kernel(id, period_ns, bytes).map(Source::Kernel),
            Method::Signal => {
                signal::Timer::start(id, period_ns, Ring::of_our_own(bytes)?).map(Source::Signal)
            }
        };
        let large = (self.sampled().count() < LARGE_RINGS).then(|| source(LARGE_RING).ok());
        let source = large.flatten().map_or_else(|| source(SMALL_RING), Ok)?;
        let default = if id == self.starter {
            Claimant::Starter
        } else {
            Claimant::Known(Owner::OtherThreads)
        };
        let claims =
            Mutex::new(ClaimList { list: Vec::new(), default: Some(default), callers: Vec::new() });
        Ok(Arc::new(SampledThread {
            id,
            source,
            claims,
            is_ours: OnceLock::new(),
            noted: AtomicU64::new(0),
        }))
    }

    /// Starts sampling a thread, or counts it as unsampled.
    fn add(&mut self, id: pid_t, sampler: Sampler) {
        let opened = self.open(id, sampler).or_else(|_| {
            self.forget_ended();
            self.open(id, sampler)
        });
        // It may have ended since it was listed, or be just ending.
        let lives =
            |error: &&io::Error| error.raw_os_error() != Some(libc::ESRCH) && tasks::exists(id);
        if let Some(error) = opened.as_ref().err().filter(lives)
            && UNSAMPLED_THREADS.fetch_add(1, Relaxed) == 0
        {
            self.complaint =
                Some(format!("some threads get no stack samples: {}", why(error, sampler)));
        }
        self.by_id.insert(id, opened.ok());
    }

    /// The program has taken the signal over, and must not go on getting ours.
    fn stop_timers(&mut self) {
        for thread in self.sampled() {
            if let Source::Signal(timer) = &thread.source {
                timer.stop();
            }
        }
        if !HAS_STOPPED.swap(true, Relaxed) {
            UNSAMPLED_THREADS.fetch_add(self.sampled().count() as u64, Relaxed);
            let why = "stack sampling has stopped, because the program has changed the handler of SIGWINCH";
            self.complaint = Some(why.to_owned());
        }
    }

    /// Frees the rings of threads that have ended, once they have been read. Returns the threads that live.
    fn forget_ended(&mut self) -> BTreeSet<pid_t> {
        let live = BTreeSet::from_iter(tasks::all());
        self.by_id.retain(|&id, thread| {
            // A listing can skip a thread while others are ending, so the thread itself is asked too.
            live.contains(&id)
                || thread.as_ref().is_some_and(|thread| thread.has_unread_samples())
                || tasks::exists(id)
        });
        live
    }
}

/// The cause and the cure of `error`.
fn why(error: &io::Error, sampler: Sampler) -> String {
    const INSTEAD: &str = "or sample with a timer signal instead, by TIMED_STATE_STACKS=signal";
    match (sampler.method, error.kind()) {
        (Method::Kernel, io::ErrorKind::OutOfMemory) => {
            format!("the kernel's buffers need more locked memory; raise `ulimit -l`, {INSTEAD}")
        }
        (Method::Kernel, _) => format!("{}, {INSTEAD}", perf::explain(error)),
        (Method::Signal, io::ErrorKind::ResourceBusy) => {
            "the program has a handler of its own for SIGWINCH; try TIMED_STATE_STACKS=1, which needs no signal".to_owned()
        }
        (Method::Signal, _) => {
            format!("no timer can be made ({error}); each counts against `ulimit -i`")
        }
    }
}

/// How threads are sampled, if they are.
pub(super) fn sampler() -> Option<Sampler> {
    SAMPLER.get().copied()
}

/// Starts sampling the calling thread.
pub(super) fn start(sampler: Sampler) -> Result<(), String> {
    let (mut threads, id) = (lock(&THREADS), Task::current().id());
    threads.starter = id;
    let ready = if sampler.method == Method::Signal { signal::install() } else { Ok(()) };
    let thread = ready.and_then(|()| threads.open(id, sampler)).map_err(|error| {
        UNSAMPLED_THREADS.fetch_add(1, Relaxed);
        format!("no stacks are sampled: {}", why(&error, sampler))
    })?;
    threads.by_id.insert(id, Some(thread));
    _ = SAMPLER.set(sampler);
    Ok(())
}

/// The calling thread, which claims its samples itself from now on.
pub(super) fn attach() -> Option<Arc<SampledThread>> {
    let (mut threads, id) = (lock(&THREADS), Task::current().id());
    if !threads.by_id.contains_key(&id) && !HAS_STOPPED.load(Relaxed) {
        threads.add(id, sampler()?);
    }
    STARTER_HAS_STATES.fetch_or(id == threads.starter, Relaxed);
    let thread = threads.by_id.get(&id)?.clone()?;
    let mut claims = lock(&thread.claims);
    if let Some(claimant) = claims.default.take() {
        claims.list.push(Claim::new(thread.end().load(Acquire), claimant));
    }
    drop(claims);
    Some(thread)
}

/// Notes for which call path the threads but `lead` have worked since the last time.
pub(super) fn note_caller(lead: Task, states: &[StateId]) {
    for thread in lock(&THREADS).sampled() {
        let end = if thread.id == lead.id() { u64::MAX } else { thread.end().load(Acquire) };
        if thread.noted.swap(end, Relaxed) == end {
            continue;
        }
        let callers = &mut lock(&thread.claims).callers;
        match callers.last_mut() {
            _ if thread.id == lead.id() => callers.clear(),
            Some((latest, own)) if own == states => *latest = end,
            _ => callers.push((end, states.to_vec())),
        }
    }
}

pub(super) fn have_others_new_samples() -> bool {
    let has_new =
        |thread: &Arc<SampledThread>| thread.end().load(Relaxed) > thread.noted.load(Relaxed);
    THREADS.try_lock().is_ok_and(|threads| threads.sampled().any(has_new))
}

pub(super) fn is_paused() -> bool {
    IS_PAUSED.load(Relaxed)
}

/// The threads that have entered a state must have claimed their samples so far.
pub(super) fn set_paused(is_paused: bool) {
    for thread in lock(&THREADS).sampled().filter(|thread| !thread.ring().is_empty()) {
        let mut claims = lock(&thread.claims);
        let so_far = claims.default.clone().map(|own| Claim::new(thread.end().load(Acquire), own));
        claims.list.extend(so_far);
    }
    IS_PAUSED.store(is_paused, Relaxed);
}

pub(super) fn give_up_signal() {
    if sampler().is_some_and(|sampler| sampler.method == Method::Signal) {
        lock(&THREADS).stop_timers();
    }
}

/// Starts sampling the threads that are new.
pub(super) fn find_new() {
    let (Some(sampler), mut threads) = (sampler(), lock(&THREADS)) else { return };
    if sampler.method == Method::Signal && (HAS_STOPPED.load(Relaxed) || !signal::is_installed()) {
        return threads.stop_timers();
    }
    for id in threads.forget_ended() {
        match threads.by_id.contains_key(&id) {
            false if tasks::is_ours(id) => _ = threads.by_id.insert(id, None),
            false => threads.add(id, sampler),
            true => {}
        }
    }
}

/// The time in which the smallest ring fills by a third.
pub(super) fn time_to_rest() -> Duration {
    let samples = lock(&THREADS).sampled().map(|thread| thread.ring().capacity() as u32).min();
    let fills = sampler().zip(samples).map(|(sampler, samples)| sampler.period * samples / 3);
    fills.unwrap_or(LONGEST_REST).min(LONGEST_REST)
}

pub(super) fn take_complaint() -> Option<String> {
    lock(&THREADS).complaint.take()
}

pub(super) fn all() -> Vec<Arc<SampledThread>> {
    lock(&THREADS).sampled().cloned().collect()
}

pub(super) fn incidents() -> Incidents {
    let counts =
        [(Incident::SampleLost, &LOST_SAMPLES), (Incident::ThreadUnsampled, &UNSAMPLED_THREADS)];
    counts.into_iter().map(|(incident, count)| (incident, count.load(Relaxed))).collect()
}

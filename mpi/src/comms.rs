//! What is known of each communicator: its members as world ranks, and its name in traces.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use mpi_sys::MPI_Comm;
use rustc_hash::{FxBuildHasher, FxHashMap};
use timed_state::__companion::Trace;
use timed_state_os::per_thread::PerThread;
use timed_state_profile::trace::{CommId, Communicator, Envelope};

use crate::ffi::{self, Key, SUCCESS, lock, query};
use crate::inside;
use crate::members::{Members, OUTSIDE_WORLD, Side};
use crate::pmpi;

pub(crate) struct Comm {
    pub(crate) id: CommId,
    /// Our rank in it.
    pub(crate) rank: usize,
    local: Members,
    /// The other group of an intercommunicator.
    remote: Option<Members>,
    has_outside_members: bool,
    /// Whether a trace was recorded when we learned of it. Only then are its members listed.
    is_traced: bool,
    collectives: AtomicU64,
}

#[derive(Default)]
struct Known {
    by_handle: FxHashMap<Key, Arc<Comm>>,
    /// From `MPI_Comm_idup`: not yet usable, so not yet watched for being freed.
    unwatched: FxHashMap<Key, Arc<Comm>>,
    /// How many communicators with the same members have been made. Their members make them in the
    /// same order, so the count tells them apart without any communication.
    made: FxHashMap<u64, u64>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

impl Comm {
    /// False if a trace has begun since we learned of it.
    fn is_current(&self) -> bool {
        self.is_traced || Trace::active().is_none()
    }

    /// The ranks that messages are addressed to.
    fn addressed(&self) -> &Members {
        self.remote.as_ref().unwrap_or(&self.local)
    }

    pub(crate) fn peers(&self) -> usize {
        self.addressed().len()
    }

    pub(crate) fn local_size(&self) -> usize {
        self.local.len()
    }

    pub(crate) fn is_inter(&self) -> bool {
        self.remote.is_some()
    }

    pub(crate) fn own_world_rank(&self) -> Option<u32> {
        self.local.world_rank(self.rank as c_int)
    }

    pub(crate) fn world_rank(&self, rank: c_int) -> Option<u32> {
        self.addressed().world_rank(rank)
    }

    /// `None` for a wildcard, for `MPI_PROC_NULL`, and for a process of another job.
    pub(crate) fn envelope(&self, rank: c_int, tag: c_int) -> Option<Envelope> {
        Some(Envelope { peer: self.world_rank(rank)?, comm: self.id, tag: tag.try_into().ok()? })
    }

    /// Whether any member belongs to another job. That is known only while a trace is recorded.
    pub(crate) fn has_outside_members(&self) -> bool {
        self.has_outside_members
    }

    pub(crate) fn next_collective(&self) -> u64 {
        self.collectives.fetch_add(1, Ordering::Relaxed)
    }

    /// Another with the same members, which all of them are making now.
    pub(crate) fn copy(&self) -> Arc<Self> {
        Self::new(self.rank, (self.local.clone(), self.remote.clone()), Trace::active(), true)
    }

    /// `counted` is true if all members are creating the communicator now, and false if we first
    /// see it in a later call.
    fn new(
        rank: usize,
        (local, remote): (Members, Option<Members>),
        trace: Option<Trace>,
        counted: bool,
    ) -> Arc<Self> {
        let mut groups = [local.listed(), remote.as_ref().map(Members::listed).unwrap_or_default()];
        let (mut id, has_outside_members) =
            (CommId::default(), groups.iter().any(|group| group.contains(&OUTSIDE_WORLD)));
        if let Some(trace) = trace.filter(|_| !has_outside_members) {
            // Both sides of an intercommunicator must list the groups in one order.
            groups.sort_by_key(|group| group.first().copied().unwrap_or(OUTSIDE_WORLD));
            let members = FxBuildHasher.hash_one(groups);
            let ordinal = if counted {
                *lock(&KNOWN).made.entry(members).and_modify(|made| *made += 1).or_insert(1)
            } else {
                0
            };
            id = CommId(FxBuildHasher.hash_one((members, ordinal)));
            match local {
                Members::World(size) => trace.describe_world(id, size),
                _ => trace.describe(&Communicator {
                    id,
                    members: groups.concat(),
                    first_group: groups[0].len() as u32,
                }),
            }
        }
        let (is_traced, collectives) = (trace.is_some(), AtomicU64::new(0));
        Arc::new(Self { id, rank, local, remote, has_outside_members, is_traced, collectives })
    }
}

/// What is known of `comm`, which a call has just used with success.
pub(crate) unsafe fn get(comm: MPI_Comm) -> Arc<Comm> {
    // SAFETY: the crate's contract.
    unsafe { with(comm, Arc::clone) }
}

/// `None` for a communicator that we cannot watch for being freed.
unsafe fn watched(comm: MPI_Comm) -> Option<Arc<Comm>> {
    let mut known = lock(&KNOWN);
    if let Some(found) = known.by_handle.get(&Key::of(comm)).filter(|found| found.is_current()) {
        return Some(Arc::clone(found));
    }
    // The callback may be the destructor of one of this very communicator's attributes.
    if inside::is_in_callback() {
        return None;
    }
    let copied = known.unwatched.remove(&Key::of(comm));
    drop(known);
    // SAFETY: the crate's contract.
    Some(unsafe { watch(comm, copied.unwrap_or_else(|| learn(comm, false))) })
}

/// The world rank of `rank` in `comm`.
#[inline]
pub(crate) unsafe fn world_rank(comm: MPI_Comm, rank: c_int) -> Option<u32> {
    if comm == ffi::world() {
        rank.try_into().ok()
    } else {
        // SAFETY: the crate's contract.
        unsafe { with(comm, |comm| comm.world_rank(rank)) }
    }
}

/// How many watched communicators have been freed. Each time, a handle may change its meaning.
static FREED: AtomicU64 = AtomicU64::new(0);

/// Each thread keeps its latest communicators, because the lock would cost more than a small send.
#[inline]
pub(crate) unsafe fn with<R>(comm: MPI_Comm, work: impl Fn(&Arc<Comm>) -> R) -> R {
    const KEPT: usize = 8;
    type Kept = ((Key, u64), Arc<Comm>);
    static RECENT: PerThread<RefCell<Vec<Kept>>> = PerThread::new();
    // The program itself must order a communicator's freeing before its handle's next use.
    let wanted = (Key::of(comm), FREED.load(Ordering::Relaxed));
    let is_it = |(key, comm): &&Kept| *key == wanted && comm.is_current();
    let kept = RECENT.with(|recent| Some(work(&recent.borrow().iter().find(is_it)?.1)));
    if let Some(Some(result)) = kept {
        return result;
    }
    // SAFETY: the crate's contract.
    let Some(comm) = (unsafe { watched(comm) }) else {
        // SAFETY: the crate's contract.
        return work(&unsafe { learn(comm, false) });
    };
    let result = work(&comm);
    RECENT.with(|recent| {
        // A callback of MPI may have led here from `work`.
        let Ok(mut recent) = recent.try_borrow_mut() else { return };
        recent.truncate(KEPT - 1);
        recent.insert(0, (wanted, comm));
    });
    result
}

unsafe fn watch(comm: MPI_Comm, info: Arc<Comm>) -> Arc<Comm> {
    static KEY: OnceLock<c_int> = OnceLock::new();
    extern "C" fn freed(comm: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        lock(&KNOWN).by_handle.remove(&Key::of(comm));
        FREED.fetch_add(1, Ordering::Relaxed);
        SUCCESS
    }
    // SAFETY: the crate's contract.
    unsafe { ffi::set_attribute::<false>(comm, &KEY, freed) };
    let mut known = lock(&KNOWN);
    let kept = known.by_handle.entry(Key::of(comm)).or_insert_with(|| Arc::clone(&info));
    if !kept.is_current() {
        *kept = info;
    }
    Arc::clone(kept)
}

/// The key of an attribute that the world has, and that MPI hands down to each copy of it.
static OF_WORLD: OnceLock<c_int> = OnceLock::new();

/// For the end of `MPI_Init`. `MPI_Comm_compare` would tell the copies too, but takes P² steps on Open MPI.
pub(crate) unsafe fn mark_world() {
    extern "C" fn freed(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        SUCCESS
    }
    // SAFETY: the crate's contract.
    unsafe { ffi::set_attribute::<true>(ffi::world(), &OF_WORLD, freed) };
}

unsafe fn learn(comm: MPI_Comm, counted: bool) -> Arc<Comm> {
    // SAFETY: the crate's contract.
    unsafe {
        let trace = Trace::active();
        let members = |side| Members::of(comm, side, trace.is_some());
        let local = match comm == ffi::world()
            || OF_WORLD.get().is_some_and(|&key| ffi::has_attribute(comm, key))
        {
            true => Members::World(query::<c_int>(|size| pmpi::PMPI_Comm_size(comm, size)) as u32),
            false => members(Side::Local),
        };
        let is_inter = query::<c_int>(|flag| pmpi::PMPI_Comm_test_inter(comm, flag)) != 0;
        let rank = query::<c_int>(|rank| pmpi::PMPI_Comm_rank(comm, rank)) as usize;
        Comm::new(rank, (local, is_inter.then(|| members(Side::Remote))), trace, counted)
    }
}

/// Learns of a communicator that all its members have just made.
pub(crate) unsafe fn note_new(new: MPI_Comm) {
    lock(&KNOWN).unwatched.remove(&Key::of(new));
    // SAFETY: the crate's contract.
    unsafe { watch(new, learn(new, true)) };
}

/// The same for a copy of `old` that must not be touched yet.
pub(crate) fn note_copy(old: &Comm, new: MPI_Comm) {
    let copy = old.copy();
    lock(&KNOWN).unwatched.insert(Key::of(new), copy);
}

//! What is known of each communicator: its members as world ranks, and its name in traces.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use mpi_sys::{MPI_Comm, MPI_Group};
use rustc_hash::{FxBuildHasher, FxHashMap};
use timed_state::__companion::Trace;
use timed_state_profile::trace::{CommId, Communicator, Envelope};

use crate::ffi::{self, Key, SUCCESS, lock, query};

/// Stands for a process of another job, joined by `MPI_Comm_spawn` or `MPI_Comm_connect`.
const STRANGER: u32 = u32::MAX;

pub(crate) struct Comm {
    pub(crate) id: CommId,
    /// Our rank in it.
    pub(crate) rank: usize,
    local: Arc<[u32]>,
    /// The other group of an intercommunicator.
    remote: Option<Arc<[u32]>>,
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
    /// The ranks that messages are addressed to.
    fn addressed(&self) -> &[u32] {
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
        self.local.get(self.rank).copied()
    }

    pub(crate) fn world_rank(&self, rank: c_int) -> Option<u32> {
        self.addressed().get(usize::try_from(rank).ok()?).copied().filter(|&rank| rank != STRANGER)
    }

    /// `None` for a wildcard, `MPI_PROC_NULL` or a stranger.
    pub(crate) fn envelope(&self, rank: c_int, tag: c_int) -> Option<Envelope> {
        Some(Envelope { peer: self.world_rank(rank)?, comm: self.id, tag: tag.try_into().ok()? })
    }

    pub(crate) fn has_strangers(&self) -> bool {
        self.local.iter().chain(self.addressed()).any(|&rank| rank == STRANGER)
    }

    pub(crate) fn next_collective(&self) -> u64 {
        self.collectives.fetch_add(1, Ordering::Relaxed)
    }

    /// `counted` if all members are making it now, and false if we come upon it later.
    fn new(rank: usize, local: Arc<[u32]>, remote: Option<Arc<[u32]>>, counted: bool) -> Arc<Self> {
        let mut comm =
            Self { id: CommId::default(), rank, local, remote, collectives: AtomicU64::new(0) };
        if let Some(trace) = Trace::active().filter(|_| !comm.has_strangers()) {
            let mut groups = [&comm.local[..], comm.remote.as_deref().unwrap_or_default()];
            // Both sides of an intercommunicator must list the groups in one order.
            groups.sort_by_key(|group| group.first().copied().unwrap_or(STRANGER));
            let members = FxBuildHasher.hash_one(groups);
            let ordinal = if counted {
                *lock(&KNOWN).made.entry(members).and_modify(|made| *made += 1).or_insert(1)
            } else {
                0
            };
            comm.id = CommId(FxBuildHasher.hash_one((members, ordinal)));
            trace.describe(&Communicator {
                id: comm.id,
                members: groups.concat(),
                first_group: groups[0].len() as u32,
            });
        }
        Arc::new(comm)
    }
}

/// What is known of `comm`, which a call has just used with success.
pub(crate) unsafe fn get(comm: MPI_Comm) -> Arc<Comm> {
    static WORLD: OnceLock<Arc<Comm>> = OnceLock::new();
    // SAFETY: the crate's contract.
    unsafe {
        if comm == ffi::world() {
            return Arc::clone(WORLD.get_or_init(|| learn(comm, false)));
        }
        let mut known = lock(&KNOWN);
        if let Some(found) = known.by_handle.get(&Key::of(comm)) {
            return Arc::clone(found);
        }
        let copied = known.unwatched.remove(&Key::of(comm));
        drop(known);
        watch(comm, copied.unwrap_or_else(|| learn(comm, false)))
    }
}

/// The world rank of `rank` in `comm`.
#[inline]
pub(crate) unsafe fn world_rank(comm: MPI_Comm, rank: c_int) -> Option<u32> {
    // SAFETY: the crate's contract.
    if comm == ffi::world() { rank.try_into().ok() } else { unsafe { translate(comm, rank) } }
}

/// How many watched communicators have been freed. Each time, a handle may change its meaning.
static FREED: AtomicU64 = AtomicU64::new(0);

/// Each thread keeps its latest communicators, because the lock would cost more than a small send.
unsafe fn translate(comm: MPI_Comm, rank: c_int) -> Option<u32> {
    const KEPT: usize = 8;
    type Kept = ((Key, u64), Arc<Comm>);
    thread_local! {
        static RECENT: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) };
    }
    // The program itself must order a communicator's freeing before its handle's next use.
    let wanted = (Key::of(comm), FREED.load(Ordering::Relaxed));
    let kept = RECENT.try_with(|recent| {
        Some(recent.borrow().iter().find(|(key, _)| *key == wanted)?.1.world_rank(rank))
    });
    if let Ok(Some(peer)) = kept {
        return peer;
    }
    // SAFETY: the crate's contract.
    let comm = unsafe { get(comm) };
    let peer = comm.world_rank(rank);
    _ = RECENT.try_with(|recent| {
        let mut recent = recent.borrow_mut();
        recent.truncate(KEPT - 1);
        recent.insert(0, (wanted, comm));
    });
    peer
}

unsafe fn watch(comm: MPI_Comm, info: Arc<Comm>) -> Arc<Comm> {
    static KEY: OnceLock<c_int> = OnceLock::new();
    extern "C" fn freed(comm: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
        lock(&KNOWN).by_handle.remove(&Key::of(comm));
        FREED.fetch_add(1, Ordering::Relaxed);
        SUCCESS
    }
    // SAFETY: the crate's contract.
    unsafe { ffi::on_free(comm, &KEY, freed) };
    Arc::clone(lock(&KNOWN).by_handle.entry(Key::of(comm)).or_insert(info))
}

unsafe fn learn(comm: MPI_Comm, counted: bool) -> Arc<Comm> {
    // SAFETY: the crate's contract.
    unsafe {
        let is_inter = query::<c_int>(|flag| mpi_sys::PMPI_Comm_test_inter(comm, flag)) != 0;
        let local = world_ranks(query(|group| mpi_sys::PMPI_Comm_group(comm, group)));
        let remote = is_inter
            .then(|| world_ranks(query(|group| mpi_sys::PMPI_Comm_remote_group(comm, group))));
        Comm::new(
            query::<c_int>(|rank| mpi_sys::PMPI_Comm_rank(comm, rank)) as usize,
            local,
            remote,
            counted,
        )
    }
}

/// Also frees `group`.
unsafe fn world_ranks(mut group: MPI_Group) -> Arc<[u32]> {
    // SAFETY: the group is ours, and both arrays have its size.
    unsafe {
        let size = query(|size| mpi_sys::PMPI_Group_size(group, size));
        let (ranks, mut world): (Vec<c_int>, _) =
            ((0..size).collect(), query(|world| mpi_sys::PMPI_Comm_group(ffi::world(), world)));
        let mut translated = ranks.clone();
        mpi_sys::PMPI_Group_translate_ranks(
            group,
            size,
            ranks.as_ptr(),
            world,
            translated.as_mut_ptr(),
        );
        mpi_sys::PMPI_Group_free(&mut world);
        mpi_sys::PMPI_Group_free(&mut group);
        translated.into_iter().map(|rank| rank.try_into().unwrap_or(STRANGER)).collect()
    }
}

/// After a call that makes a communicator. Only a trace needs to know of it this early.
pub(crate) unsafe fn created(result: c_int, new: *mut MPI_Comm) -> c_int {
    // SAFETY: the crate's contract.
    unsafe {
        if result == SUCCESS && Trace::active().is_some() && *new != ffi::comm_null() {
            lock(&KNOWN).unwatched.remove(&Key::of(*new));
            watch(*new, learn(*new, true));
        }
    }
    result
}

/// After `MPI_Comm_idup`, whose communicator must not be touched yet.
pub(crate) unsafe fn being_copied(result: c_int, old: MPI_Comm, new: *mut MPI_Comm) -> c_int {
    if result == SUCCESS && Trace::active().is_some() {
        // SAFETY: the crate's contract.
        let (old, new) = unsafe { (get(old), Key::of(*new)) };
        let copy = Comm::new(old.rank, Arc::clone(&old.local), old.remote.clone(), true);
        lock(&KNOWN).unwatched.insert(new, copy);
    }
    result
}

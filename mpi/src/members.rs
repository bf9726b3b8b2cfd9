//! The members of a communicator, as ranks of the world.
//!
//! Open MPI translates a rank by searching the whole world for it. To translate all P ranks of a communicator
//! would thus take P² steps, so each is translated only when a message needs it.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use mpi_sys::{MPI_Comm, MPI_Group};

use crate::ffi::{self, query};
use crate::pmpi;
use crate::strides;

/// Stands for a process of another job, joined by `MPI_Comm_spawn` or `MPI_Comm_connect`.
pub(crate) const OUTSIDE_WORLD: u32 = u32::MAX;
const UNASKED: u32 = u32::MAX - 1;

/// One of the two groups that an intercommunicator has.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Local,
    Remote,
}

#[derive(Clone)]
pub(crate) enum Members {
    /// The members of `MPI_COMM_WORLD`, which has this size.
    World(u32),
    /// All members, translated at once. A trace needs them, also after the communicator has been
    /// freed.
    Listed(Arc<[u32]>),
    /// The members that have been translated so far.
    Asked(Arc<Asked>),
}

pub(crate) struct Asked {
    comm: MPI_Comm,
    side: Side,
    ranks: Box<[AtomicU32]>,
}

// SAFETY: a handle is only a name, which any thread that may call MPI may use.
unsafe impl Send for Asked {}
// SAFETY: as above.
unsafe impl Sync for Asked {}

impl Members {
    /// With `listed`, all are translated now.
    pub(crate) unsafe fn of(comm: MPI_Comm, side: Side, listed: bool) -> Self {
        // SAFETY: the crate's contract.
        unsafe {
            let size: c_int = query(|size| match side {
                Side::Local => pmpi::PMPI_Comm_size(comm, size),
                Side::Remote => pmpi::PMPI_Comm_remote_size(comm, size),
            });
            if listed {
                let all = Groups::of(comm, side).map(|groups| groups.translate_all(size));
                return Self::Listed(
                    all.unwrap_or_else(|| vec![OUTSIDE_WORLD; size as usize]).into(),
                );
            }
            let ranks = (0..size).map(|_| AtomicU32::new(UNASKED)).collect();
            Self::Asked(Arc::new(Asked { comm, side, ranks }))
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::World(size) => *size as usize,
            Self::Listed(ranks) => ranks.len(),
            Self::Asked(asked) => asked.ranks.len(),
        }
    }

    pub(crate) fn listed(&self) -> &[u32] {
        if let Self::Listed(ranks) = self { ranks } else { &[] }
    }

    /// `None` for a process of another job, and for a value that is no rank. The communicator must
    /// be alive, unless its members are `Listed`.
    #[inline]
    pub(crate) fn world_rank(&self, rank: c_int) -> Option<u32> {
        let at = usize::try_from(rank).ok()?;
        let found = match self {
            Self::World(size) => Some(rank as u32).filter(|rank| rank < size)?,
            Self::Listed(ranks) => *ranks.get(at)?,
            Self::Asked(asked) => match asked.ranks.get(at)?.load(Relaxed) {
                UNASKED => asked.ask(rank),
                known => known,
            },
        };
        Some(found).filter(|&rank| rank != OUTSIDE_WORLD)
    }
}

impl Asked {
    #[cold]
    fn ask(&self, rank: c_int) -> u32 {
        // SAFETY: only a call on the communicator asks.
        let groups = unsafe { Groups::of(self.comm, self.side) };
        let found =
            groups.map_or(OUTSIDE_WORLD, |groups| translate(groups.own, &[rank], groups.world)[0]);
        self.ranks[rank as usize].store(found, Relaxed);
        found
    }
}

/// A communicator's group and the world's, which are freed when this drops.
struct Groups {
    own: MPI_Group,
    world: MPI_Group,
}

impl Groups {
    /// `None` in a program that uses only sessions, and so has no world.
    unsafe fn of(comm: MPI_Comm, side: Side) -> Option<Self> {
        // SAFETY: the crate's contract.
        ffi::has_world().then(|| unsafe {
            let own = query(|group| match side {
                Side::Local => pmpi::PMPI_Comm_group(comm, group),
                Side::Remote => pmpi::PMPI_Comm_remote_group(comm, group),
            });
            Self { own, world: query(|group| pmpi::PMPI_Comm_group(ffi::world(), group)) }
        })
    }

    fn translate_all(&self, size: c_int) -> Vec<u32> {
        if !pmpi::IS_OPEN_MPI {
            return translate(self.own, &Vec::from_iter(0..size), self.world);
        }
        // SAFETY: the group is alive.
        let world_size: c_int = unsafe { query(|size| pmpi::PMPI_Group_size(self.world, size)) };
        let search = |rank: u32| translate(self.own, &[rank as c_int], self.world)[0];
        strides::translate_all(
            size as u32,
            world_size as u32,
            |rank, guess| self.is(rank, guess),
            search,
        )
    }

    /// Whether `rank` is the world's rank `guess`. A group of one is quick to search.
    fn is(&self, rank: u32, guess: u32) -> bool {
        // SAFETY: the world's group is alive and has that rank, and the new group is ours.
        unsafe {
            let mut one = query(|one| pmpi::PMPI_Group_incl(self.world, 1, &(guess as c_int), one));
            let is_it = translate(self.own, &[rank as c_int], one) == [0];
            pmpi::PMPI_Group_free(&mut one);
            is_it
        }
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        for group in [&mut self.own, &mut self.world] {
            // SAFETY: both groups are ours.
            unsafe { pmpi::PMPI_Group_free(group) };
        }
    }
}

fn translate(from: MPI_Group, ranks: &[c_int], to: MPI_Group) -> Vec<u32> {
    let mut translated = vec![-1; ranks.len()];
    // SAFETY: both groups are alive, and both arrays have this length.
    unsafe {
        pmpi::PMPI_Group_translate_ranks(
            from,
            ranks.len() as c_int,
            ranks.as_ptr(),
            to,
            translated.as_mut_ptr(),
        )
    };
    translated.into_iter().map(|rank| rank.try_into().unwrap_or(OUTSIDE_WORLD)).collect()
}

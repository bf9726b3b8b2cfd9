//! The bytes of a collective on one rank: what it contributes, and what lands in its receive buffer.
//! `MPI_IN_PLACE` changes neither. Arguments that MPI ignores on a rank may hold anything, so each is
//! read only where the standard makes it significant.

use std::ffi::{c_int, c_void};

use mpi_sys::MPI_Datatype;

use crate::comms::Comm;
use crate::ffi::{self, PROC_NULL, ROOT};

#[derive(Clone, Copy, Default)]
pub(crate) struct Volume {
    pub(crate) sent: Option<u64>,
    pub(crate) received: Option<u64>,
    /// As a world rank.
    pub(crate) root: Option<u32>,
}

impl Volume {
    pub(crate) fn both_ways(self) -> u64 {
        self.sent.unwrap_or(0).saturating_add(self.received.unwrap_or(0))
    }

    /// A scatter moves what the same gather would, the other way.
    pub(crate) fn reversed(self) -> Self {
        Self { sent: self.received, received: self.sent, ..self }
    }
}

/// An array of counts, which are wider in MPI 4's `_c` calls.
#[derive(Clone, Copy)]
pub(crate) struct Counts {
    first: *const c_void,
    read: unsafe fn(*const c_void, usize) -> i64,
}

/// The block that goes to or comes from each rank.
#[derive(Clone, Copy)]
pub(crate) enum Each {
    Same(i64, MPI_Datatype),
    Counted(Counts, MPI_Datatype),
    Typed(Counts, *const MPI_Datatype),
}

impl Counts {
    fn new<T: Copy + Into<i64>>(first: *const T) -> Self {
        Self {
            first: first.cast(),
            // SAFETY: `first` came from this `T`, and the callers of `read` keep within the array.
            read: |first, at| unsafe { (*first.cast::<T>().add(at)).into() },
        }
    }
}

impl Each {
    #[inline(always)]
    pub(crate) fn same(count: impl Into<i64>, kind: MPI_Datatype) -> Self {
        Self::Same(count.into(), kind)
    }

    pub(crate) fn counted(counts: *const (impl Copy + Into<i64>), kind: MPI_Datatype) -> Self {
        Self::Counted(Counts::new(counts), kind)
    }

    pub(crate) fn typed(
        counts: *const (impl Copy + Into<i64>),
        kinds: *const MPI_Datatype,
    ) -> Self {
        Self::Typed(Counts::new(counts), kinds)
    }

    /// The bytes of the blocks at `places`.
    pub(crate) unsafe fn sum(self, places: impl Iterator<Item = usize>) -> u64 {
        // SAFETY: the crate's contract.
        unsafe {
            match self {
                Self::Same(count, kind) => {
                    ffi::bytes_of(count.saturating_mul(places.count() as i64), kind)
                }
                Self::Counted(counts, kind) => {
                    ffi::bytes_of(places.map(|at| (counts.read)(counts.first, at)).sum(), kind)
                }
                Self::Typed(counts, kinds) => places
                    .map(|at| ffi::bytes_of((counts.read)(counts.first, at), *kinds.add(at)))
                    .sum(),
            }
        }
    }

    pub(crate) unsafe fn at(self, place: usize) -> u64 {
        // SAFETY: the crate's contract.
        unsafe { self.sum(std::iter::once(place)) }
    }
}

/// The rank's own block in a gather or a scatter; `None` if it is in place.
pub(crate) struct OwnBlock(Option<Each>);

impl OwnBlock {
    pub(crate) fn new(buffer: *const c_void, count: impl Into<i64>, kind: MPI_Datatype) -> Self {
        Self((!ffi::is_in_place(buffer)).then(|| Each::same(count, kind)))
    }

    unsafe fn bytes(self, comm: &Comm, all: Each) -> u64 {
        // SAFETY: the crate's contract.
        unsafe { self.0.unwrap_or(all).at(comm.rank) }
    }
}

/// A rank's part in a collective that has a root.
struct Part {
    is_root: bool,
    /// On an intercommunicator, only the group opposite the root has blocks.
    has_block: bool,
    root: Option<u32>,
}

impl Part {
    fn of(comm: &Comm, root: c_int) -> Self {
        let is_root = if comm.is_inter() { root == ROOT } else { root as usize == comm.rank };
        Self {
            is_root,
            has_block: root != ROOT && root != PROC_NULL,
            root: if is_root { comm.own_world_rank() } else { comm.world_rank(root) },
        }
    }
}

pub(crate) unsafe fn broadcast(comm: &Comm, root: c_int, block: Each) -> Volume {
    let part = Part::of(comm, root);
    // SAFETY: the crate's contract.
    let bytes = || unsafe { block.at(0) };
    Volume {
        sent: part.is_root.then(bytes),
        received: (part.has_block && !part.is_root).then(bytes),
        root: part.root,
    }
}

pub(crate) unsafe fn reduce(comm: &Comm, root: c_int, block: Each) -> Volume {
    let part = Part::of(comm, root);
    // SAFETY: the crate's contract.
    let bytes = || unsafe { block.at(0) };
    Volume { sent: part.has_block.then(bytes), received: part.is_root.then(bytes), root: part.root }
}

pub(crate) unsafe fn gather(comm: &Comm, root: c_int, own: OwnBlock, all: Each) -> Volume {
    let part = Part::of(comm, root);
    // SAFETY: the crate's contract.
    unsafe {
        Volume {
            sent: part.has_block.then(|| own.bytes(comm, all)),
            received: part.is_root.then(|| all.sum(0..comm.peers())),
            root: part.root,
        }
    }
}

fn everyone(sent: u64, received: u64) -> Volume {
    Volume { sent: Some(sent), received: Some(received), root: None }
}

pub(crate) unsafe fn both(block: Each) -> Volume {
    // SAFETY: the crate's contract.
    let bytes = unsafe { block.at(0) };
    everyone(bytes, bytes)
}

pub(crate) unsafe fn exscan(comm: &Comm, block: Each) -> Volume {
    // SAFETY: the crate's contract.
    let volume = unsafe { both(block) };
    Volume { received: volume.received.filter(|_| comm.rank > 0), ..volume }
}

pub(crate) unsafe fn all_gather(comm: &Comm, own: OwnBlock, all: Each) -> Volume {
    // SAFETY: the crate's contract.
    unsafe { everyone(own.bytes(comm, all), all.sum(0..comm.peers())) }
}

pub(crate) unsafe fn all_to_all(
    comm: &Comm,
    buffer: *const c_void,
    outgoing: Each,
    incoming: Each,
) -> Volume {
    let outgoing = if ffi::is_in_place(buffer) { incoming } else { outgoing };
    // SAFETY: the crate's contract.
    unsafe { everyone(outgoing.sum(0..comm.peers()), incoming.sum(0..comm.peers())) }
}

pub(crate) unsafe fn reduce_scatter(comm: &Comm, blocks: Each) -> Volume {
    // SAFETY: the crate's contract.
    unsafe { everyone(blocks.sum(0..comm.local_size()), blocks.at(comm.rank)) }
}

//! Our private communicator, over which the ranks merge their profiles and align their clocks.
//!
//! Some ranks of a job may run without the wrappers. We cannot find out which, because their
//! program might receive our message as one of its own. So we make no collective call before
//! `MPI_Finalize`, unless the program calls `gather`. By `MPI_Finalize` the program has made all
//! its own collective calls, so none of them can match ours.

use std::ffi::c_int;
use std::fmt;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use mpi_sys::{MPI_Comm, MPI_Request};
use timed_state::__companion::{Trace, warn};
use timed_state_profile::merge_partners;

use crate::ffi::{self, SUCCESS, query};
use crate::pmpi;

/// After this long, a rank that waits for the others prints a warning.
const PATIENCE: Duration = Duration::from_secs(20);
/// About this many ranks print that warning, spread over the job.
const SPEAKERS: u32 = 16;
/// How long a rank pauses after [`Channel::close`]'s last message, so that the message reaches every other rank first.
const SETTLING: Duration = Duration::from_millis(20);

/// A communicator of all ranks, on which no message of the program's can match one of ours.
pub(crate) struct Channel {
    comm: MPI_Comm,
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// Whether any rank records a trace.
    pub(crate) traced: bool,
}

// SAFETY: a handle is only a name, which any thread that may call MPI may use.
unsafe impl Send for Channel {}

/// Whether the ranks may gather.
pub(crate) enum Link {
    Unavailable,
    Unopened { rank: u32, size: u32 },
    Open(Channel),
}

pub(crate) static LINK: Mutex<Link> = Mutex::new(Link::Unavailable);

impl Link {
    /// The channel. The first call is collective on the world; `during` names the call that the program is in.
    pub(crate) fn open(&mut self, during: &str) -> Result<&mut Channel, GatherError> {
        if let Self::Unopened { rank, size } = *self {
            *self = Self::Unavailable;
            let traced = wait_for_all(rank, size, during)?;
            *self = Self::Open(Channel::open(rank, size, traced)?);
        }
        if let Self::Open(channel) = self { Ok(channel) } else { Err(GatherError::Unavailable) }
    }
}

/// Returns whether any rank records a trace. A rank that is late cannot be told from one that will never come,
/// so this waits without end.
fn wait_for_all(rank: u32, size: u32, during: &str) -> Result<bool, GatherError> {
    // Rank 0 may be a rank without the wrappers, so others warn too. In a large job only a few do.
    let mut speaks = rank.is_multiple_of(size.div_ceil(SPEAKERS)) || rank == size - 1;
    let (own, mut any) = (u8::from(Trace::active().is_some()), 0_u8);
    // SAFETY: MPI is running, and both buffers hold one byte and outlive the wait.
    let start = |request| unsafe {
        let (own, any) = ((&raw const own).cast(), (&raw mut any).cast());
        pmpi::PMPI_Iallreduce(own, any, 1, ffi::byte(), pmpi::max(), ffi::world(), request)
    };
    wait(start, |waited| {
        if waited > PATIENCE && std::mem::take(&mut speaks) {
            warn(format_args!(
                "rank {rank} has waited {PATIENCE:?} in {during} for the other ranks, to merge their profiles. If they are only slow, all is well. If some lack timed-state-mpi, or have TIMED_STATE_GATHER=off, it waits for ever: set TIMED_STATE_GATHER=off for all ranks"
            ));
        }
    })?;
    Ok(any != 0)
}

/// Waits for the request that `start` makes, and leaves the core to others. `meanwhile` gets the time waited so far.
fn wait(
    start: impl FnOnce(*mut MPI_Request) -> c_int,
    mut meanwhile: impl FnMut(Duration),
) -> Result<(), GatherError> {
    let began = Instant::now();
    // SAFETY: MPI is running, and the request is ours.
    unsafe {
        let mut request = pmpi::request_null();
        checked(start(&mut request))?;
        loop {
            let mut result = SUCCESS;
            let is_done: c_int = query(|flag| {
                result = pmpi::PMPI_Test(&mut request, flag, ffi::status_ignore());
                result
            });
            if is_done != 0 || result != SUCCESS {
                return checked(result);
            }
            meanwhile(began.elapsed());
            std::thread::sleep((began.elapsed() / 100).min(Duration::from_millis(1)));
        }
    }
}

pub(crate) fn checked(code: c_int) -> Result<(), GatherError> {
    if code == SUCCESS { Ok(()) } else { Err(GatherError::Mpi(code)) }
}

impl Channel {
    fn open(rank: u32, size: u32, traced: bool) -> Result<Self, GatherError> {
        let mut comm = ffi::comm_null();
        // SAFETY: MPI is running.
        unsafe {
            // `MPI_Comm_dup` would run the callbacks of the program's attributes, whose data may be gone by now.
            let mut group = query(|group| pmpi::PMPI_Comm_group(ffi::world(), group));
            let made = pmpi::PMPI_Comm_create(ffi::world(), group, &mut comm);
            pmpi::PMPI_Group_free(&mut group);
            checked(made)?;
            pmpi::PMPI_Comm_set_errhandler(comm, pmpi::errors_return());
        }
        Ok(Self { comm, rank, size, traced })
    }

    /// Waits for all ranks, frees the communicator, and pauses, so that the ranks shut MPI down together.
    ///
    /// Otherwise MPICH 4.0 over UCX's TCP can hang in `MPI_Finalize`. There, a rank waits for an acknowledgement
    /// from each rank that it has sent to, and stops answering others once it has them all. To be safe, every rank
    /// must have left its last MPI call by then, and ranks that communicate must have sent in both directions.
    /// `MPI_Barrier` does not ensure the latter, so an empty message goes up the tree of ranks and back down.
    pub(crate) fn close(mut self) {
        let partners = merge_partners(self.rank, self.size);
        // Errors are ignored: the report is already written, and the other partners still wait for their message.
        partners.children.iter().for_each(|&child| _ = self.wait_for_signal(child));
        if let Some(parent) = partners.parent {
            _ = self.send(parent, &[]).and_then(|()| self.wait_for_signal(parent));
        }
        partners.children.iter().rev().for_each(|&child| _ = self.send(child, &[]));
        // SAFETY: the communicator is ours, and MPI is still whole while the hooks of `MPI_Finalize` run.
        unsafe { pmpi::PMPI_Comm_free(&mut self.comm) };
        if self.size > 1 {
            std::thread::sleep(SETTLING);
        }
    }

    /// Receives an empty message. Unlike [`Self::receive`], this sleeps, which leaves a shared core to rank 0's report.
    fn wait_for_signal(&self, from: u32) -> Result<(), GatherError> {
        // SAFETY: the communicator lives as long as `self`, and an empty message needs no buffer.
        let start = |request| unsafe {
            pmpi::PMPI_Irecv(null_mut(), 0, ffi::byte(), from as c_int, 0, self.comm, request)
        };
        wait(start, |_| {})
    }

    pub(crate) fn send(&self, to: u32, bytes: &[u8]) -> Result<(), GatherError> {
        // Too long a message goes as an empty one, so that the receiver does not wait for ever.
        let length = c_int::try_from(bytes.len()).unwrap_or(0);
        // SAFETY: the communicator lives as long as `self`, and the buffer has this length.
        checked(unsafe {
            pmpi::PMPI_Send(bytes.as_ptr().cast(), length, ffi::byte(), to as c_int, 0, self.comm)
        })
    }

    pub(crate) fn receive(&self, from: u32) -> Result<Vec<u8>, GatherError> {
        // SAFETY: the communicator lives as long as `self`, and the buffer has this length.
        unsafe {
            let mut status = std::mem::zeroed();
            checked(pmpi::PMPI_Probe(from as c_int, 0, self.comm, &mut status))?;
            let mut bytes = vec![0_u8; ffi::bytes_in(&status) as usize];
            checked(pmpi::PMPI_Recv(
                bytes.as_mut_ptr().cast(),
                bytes.len() as c_int,
                ffi::byte(),
                from as c_int,
                0,
                self.comm,
                &mut status,
            ))?;
            Ok(bytes)
        }
    }
}

/// Why [`gather`](crate::gather()) failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GatherError {
    /// MPI is not running, or `TIMED_STATE_GATHER` is off.
    Unavailable,
    /// An MPI call returned this error code.
    Mpi(i32),
}

impl fmt::Display for GatherError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unavailable => f.write_str("ranks can be gathered only between MPI_Init and MPI_Finalize, and not with TIMED_STATE_GATHER=off"),
            Self::Mpi(code) => write!(f, "MPI returned error {code}"),
        }
    }
}

impl std::error::Error for GatherError {}

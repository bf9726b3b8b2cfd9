//! Our private communicator, over which the ranks align their clocks and can merge their profiles.
//!
//! Making it is a collective call, which could complete one of the program's on a rank that is elsewhere or lacks the
//! wrappers. So it is made only where all ranks are known to make it: in `gather`, or at the end of `MPI_Init`.

use std::ffi::c_int;
use std::fmt;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use mpi_sys::{MPI_Comm, MPI_Request};
use timed_state_profile::merge_partners;

use crate::ffi::{self, SUCCESS, query};
use crate::pmpi;

/// How long a rank pauses after [`Channel::close`]'s last message, so that the message reaches every other rank first.
const SETTLING: Duration = Duration::from_millis(20);

/// A communicator of all ranks, on which no message of the program's can match one of ours.
pub(crate) struct Channel {
    comm: MPI_Comm,
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// All ranks agree on this.
    pub(crate) aligns_clocks: bool,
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
    /// The channel. The first call is collective on the world.
    pub(crate) fn open(&mut self) -> Result<&mut Channel, GatherError> {
        if let Self::Unopened { rank, size } = *self {
            *self = Self::Unavailable;
            *self = Self::Open(Channel::open(rank, size)?);
        }
        if let Self::Open(channel) = self { Ok(channel) } else { Err(GatherError::Unavailable) }
    }
}

/// Waits for the request that `start` makes, and leaves the core to others.
fn wait(start: impl FnOnce(*mut MPI_Request) -> c_int) -> Result<(), GatherError> {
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
            std::thread::sleep((began.elapsed() / 100).min(Duration::from_millis(1)));
        }
    }
}

pub(crate) fn checked(code: c_int) -> Result<(), GatherError> {
    if code == SUCCESS { Ok(()) } else { Err(GatherError::Mpi(code)) }
}

impl Channel {
    fn open(rank: u32, size: u32) -> Result<Self, GatherError> {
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
        Ok(Self { comm, rank, size, aligns_clocks: false })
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
        wait(start)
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

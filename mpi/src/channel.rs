//! The communicator on which ranks speak on our behalf.

use std::ffi::c_int;
use std::fmt;
use std::sync::Mutex;

use mpi_sys::MPI_Comm;

use crate::ffi::{self, SUCCESS};

/// A copy of the world, on which no message of the program's can match one of ours.
pub(crate) struct Channel {
    pub(crate) comm: MPI_Comm,
    pub(crate) rank: u32,
    pub(crate) size: u32,
    /// Whether any rank records a trace.
    pub(crate) traced: bool,
}

// SAFETY: a handle is only a name, which any thread that may call MPI may use.
unsafe impl Send for Channel {}

pub(crate) static CHANNEL: Mutex<Option<Channel>> = Mutex::new(None);

pub(crate) fn checked(code: c_int) -> Result<(), GatherError> {
    if code == SUCCESS { Ok(()) } else { Err(GatherError::Mpi(code)) }
}

impl Channel {
    pub(crate) fn send(&self, to: u32, bytes: &[u8]) -> Result<(), GatherError> {
        // Too long a message goes as an empty one, so that the receiver does not wait for ever.
        let length = c_int::try_from(bytes.len()).unwrap_or(0);
        // SAFETY: the communicator lives as long as `self`, and the buffer has this length.
        checked(unsafe {
            mpi_sys::PMPI_Send(
                bytes.as_ptr().cast(),
                length,
                ffi::byte(),
                to as c_int,
                0,
                self.comm,
            )
        })
    }

    pub(crate) fn receive(&self, from: u32) -> Result<Vec<u8>, GatherError> {
        // SAFETY: the communicator lives as long as `self`, and the buffer has this length.
        unsafe {
            let mut status = std::mem::zeroed();
            checked(mpi_sys::PMPI_Probe(from as c_int, 0, self.comm, &mut status))?;
            let mut bytes = vec![0_u8; ffi::bytes_in(&status) as usize];
            checked(mpi_sys::PMPI_Recv(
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

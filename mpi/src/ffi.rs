//! Small helpers over the functions of `pmpi`.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mpi_sys::{MPI_Comm, MPI_Datatype, MPI_Status};

use crate::pmpi::{self, TS_IN_PLACE, TS_STATUS_IGNORE, TS_STATUSES_IGNORE};
pub(crate) use crate::pmpi::{comm_null, comm_self, comm_world as world, uint8_t as byte};

pub(crate) const SUCCESS: c_int = mpi_sys::MPI_SUCCESS as c_int;
pub(crate) const PROC_NULL: c_int = mpi_sys::MPI_PROC_NULL as c_int;
pub(crate) const ROOT: c_int = mpi_sys::MPI_ROOT as c_int;

#[inline]
pub(crate) fn status_ignore() -> *mut MPI_Status {
    std::ptr::without_provenance_mut(TS_STATUS_IGNORE as usize)
}

#[inline]
pub(crate) fn statuses_ignore() -> *mut MPI_Status {
    std::ptr::without_provenance_mut(TS_STATUSES_IGNORE as usize)
}

pub(crate) fn is_in_place(buffer: *const c_void) -> bool {
    buffer.addr() as i64 == TS_IN_PLACE
}

/// A handle as a key for maps. It is an integer in some MPIs and a pointer in others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

impl Key {
    #[inline]
    pub(crate) fn of<T: Copy>(handle: T) -> Self {
        const { assert!(size_of::<T>() <= 8) };
        let mut bits = 0_u64;
        // SAFETY: a handle has no padding, and fits.
        unsafe {
            std::ptr::copy_nonoverlapping(
                (&raw const handle).cast::<u8>(),
                (&raw mut bits).cast(),
                size_of::<T>(),
            )
        };
        Self(bits)
    }
}

/// What an MPI query writes to its last argument, or zeros if it fails.
#[inline]
pub(crate) unsafe fn query<T: Copy>(ask: impl FnOnce(*mut T) -> c_int) -> T {
    // SAFETY: MPI's results are integers, pointers and structs of those.
    let mut answer = unsafe { std::mem::zeroed() };
    ask(&mut answer);
    answer
}

/// A datatype that goes with a count of zero need not be valid, so it is not asked.
#[inline]
pub(crate) unsafe fn bytes_of(count: i64, kind: MPI_Datatype) -> u64 {
    // SAFETY: the crate's contract.
    let size = || unsafe { query(|size| pmpi::PMPI_Type_size_x(kind, size)) };
    if count > 0 { (count as u64).saturating_mul(size().max(0) as u64) } else { 0 }
}

/// The size of what arrived, which may be less than was asked for.
#[inline]
pub(crate) fn bytes_in(status: &MPI_Status) -> u64 {
    // SAFETY: MPI has filled the status.
    unsafe {
        // The first is quicker, and has no answer for more bytes than an `int` holds.
        let few =
            u64::try_from(query::<c_int>(|count| pmpi::PMPI_Get_count(status, byte(), count)));
        few.unwrap_or_else(|_| {
            query(|count| pmpi::PMPI_Get_elements_x(status, byte(), count)).max(0) as u64
        })
    }
}

/// The status, or its `copy`. In Fortran a status is an array of integers, and Open MPI passes that on as it is, although
/// its own type needs twice the alignment.
#[inline(always)]
pub(crate) unsafe fn aligned(
    status: *const MPI_Status,
    copy: &mut MaybeUninit<MPI_Status>,
) -> &MPI_Status {
    // SAFETY: the crate's contract.
    unsafe { if status.is_aligned() { &*status } else { copy.write(status.read_unaligned()) } }
}

/// Runs `call` with a status even if the program wants none. `then` gets the result, and on success the
/// status. It gets a reference, because copying a status that MPI has just written stalls the processor.
#[inline(always)]
pub(crate) unsafe fn with_status(
    status: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
    then: impl FnOnce(c_int, Option<&MPI_Status>),
) -> c_int {
    // SAFETY: a status is plain data, and by the crate's contract.
    unsafe {
        let mut own = std::mem::zeroed();
        let status = if status == status_ignore() { &raw mut own } else { status };
        let result = call(status);
        let mut copy = MaybeUninit::uninit();
        then(result, (result == SUCCESS).then(|| aligned(status, &mut copy)));
        result
    }
}

/// Release the lock before calling MPI, which may call back into the wrappers. Only `LINK` is held
/// across MPI calls, and of the wrappers only `MPI_Init` and `MPI_Finalize` take it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether `MPI_COMM_WORLD` exists. In a program that uses only sessions it never does.
pub(crate) fn has_world() -> bool {
    // SAFETY: these queries may be made at any time.
    unsafe {
        query::<c_int>(|flag| pmpi::PMPI_Initialized(flag)) != 0
            && query::<c_int>(|flag| pmpi::PMPI_Finalized(flag)) == 0
    }
}

pub(crate) unsafe fn has_attribute(comm: MPI_Comm, key: c_int) -> bool {
    let mut value = std::ptr::null_mut::<c_void>();
    // SAFETY: the crate's contract.
    unsafe {
        query::<c_int>(|found| pmpi::PMPI_Comm_get_attr(comm, key, (&raw mut value).cast(), found))
            != 0
    }
}

/// Gives `comm` an attribute of ours, and has `deleted` called when it is freed, by whatever route.
pub(crate) unsafe fn set_attribute<const IS_COPIED: bool>(
    comm: MPI_Comm,
    key: &std::sync::OnceLock<c_int>,
    deleted: unsafe extern "C" fn(MPI_Comm, c_int, *mut c_void, *mut c_void) -> c_int,
) {
    // Open MPI aborts on a null function here.
    unsafe extern "C" fn copy<const IS_COPIED: bool>(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        value: *mut c_void,
        copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes pointers to the copy's value and to its flag.
        unsafe { (*value.cast::<usize>(), *copied) = (0, IS_COPIED.into()) };
        SUCCESS
    }
    // SAFETY: the crate's contract; the attribute's value is never read.
    unsafe {
        let key = *key.get_or_init(|| {
            query(|key| {
                pmpi::PMPI_Comm_create_keyval(
                    Some(copy::<IS_COPIED>),
                    Some(deleted),
                    key,
                    std::ptr::null_mut(),
                )
            })
        });
        // Setting it twice would call `deleted` for the first.
        if !has_attribute(comm, key) {
            pmpi::PMPI_Comm_set_attr(comm, key, std::ptr::null_mut());
        }
    }
}

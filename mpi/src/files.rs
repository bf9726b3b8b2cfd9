//! MPI-IO, by file.

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use mpi_sys::{MPI_File, MPI_Request, MPI_Status};
use rustc_hash::FxHashMap;
use timed_state::__companion::Transfer;
use timed_state_profile::FileIo;

use crate::ffi::{self, Key, SUCCESS, lock};
use crate::inside::is_recorded;
use crate::joining::charge;
use crate::pending::{Persistence, Work};
use crate::requests;
use crate::volume::Each;

/// The most names that a rank keeps apart.
const MAX_NAMES: usize = 65_536;

#[derive(Default)]
struct Files {
    names: HashSet<Arc<str>>,
    open: FxHashMap<Key, Arc<str>>,
}

static FILES: LazyLock<Mutex<Files>> = LazyLock::new(Mutex::default);

impl Files {
    fn intern(&mut self, name: &str) -> Arc<str> {
        let name = if self.names.len() < MAX_NAMES || self.names.contains(name) {
            name
        } else {
            FileIo::MORE_FILES
        };
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::from(name);
            self.names.insert(Arc::clone(&name));
            name
        })
    }
}

fn name_of(file: MPI_File) -> Option<Arc<str>> {
    lock(&FILES).open.get(&Key::of(file)).cloned()
}

/// Charges a call that `began` then, and the bytes that it moved.
fn account(name: Option<&str>, began: Option<Instant>, written: Option<u64>, read: Option<u64>) {
    charge(written, read);
    if let Some(name) = name.filter(|_| is_recorded()) {
        let total_ns = began.map_or(0, |began| began.elapsed().as_nanos() as u64);
        let moved = FileIo::moving(read.unwrap_or(0), written.unwrap_or(0));
        let io = FileIo { calls: began.is_some().into(), total_ns, ..moved };
        Transfer::File { name, io }.charge();
    }
}

pub(crate) unsafe fn open(
    name: *const c_char,
    file: *mut MPI_File,
    call: impl FnOnce() -> c_int,
) -> c_int {
    let (began, result) = (Instant::now(), call());
    if result == SUCCESS {
        // SAFETY: the crate's contract.
        let (name, file) = unsafe { (CStr::from_ptr(name).to_string_lossy(), *file) };
        let mut files = lock(&FILES);
        let name = files.intern(&name);
        files.open.insert(Key::of(file), Arc::clone(&name));
        drop(files);
        account(Some(&name), Some(began), None, None);
    }
    result
}

pub(crate) unsafe fn close(file: *mut MPI_File, call: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the crate's contract.
    let name = unsafe { file.as_ref() }.and_then(|&file| lock(&FILES).open.remove(&Key::of(file)));
    let (began, result) = (Instant::now(), call());
    account(name.as_deref(), Some(began), None, None);
    result
}

pub(crate) fn other(file: MPI_File, call: impl FnOnce() -> c_int) -> c_int {
    let (began, result) = (Instant::now(), call());
    account(name_of(file).as_deref(), Some(began), None, None);
    result
}

/// A write counts in the call that starts it.
pub(crate) unsafe fn write(file: MPI_File, block: Each, call: impl FnOnce() -> c_int) -> c_int {
    let (began, result) = (Instant::now(), call());
    // SAFETY: the crate's contract.
    account(
        name_of(file).as_deref(),
        Some(began),
        (result == SUCCESS).then(|| unsafe { block.at(0) }),
        None,
    );
    result
}

/// A read counts in the call that completes it: the file may end before the buffer does.
pub(crate) unsafe fn read(
    file: MPI_File,
    status: *mut MPI_Status,
    call: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    let began = Instant::now();
    // SAFETY: the crate's contract.
    unsafe {
        ffi::with_status(status, call, |_, status| {
            account(name_of(file).as_deref(), Some(began), None, status.map(ffi::bytes_in))
        })
    }
}

pub(crate) unsafe fn start_read(
    file: MPI_File,
    request: *mut MPI_Request,
    call: impl FnOnce() -> c_int,
) -> c_int {
    let result = other(file, call);
    if let Some(file) = name_of(file).filter(|_| result == SUCCESS) {
        // SAFETY: the crate's contract.
        requests::track(unsafe { *request }, Persistence::None, Work::Read { file });
    }
    result
}

pub(crate) fn read_done(name: &str, status: &MPI_Status) {
    account(Some(name), None, None, Some(ffi::bytes_in(status)));
}

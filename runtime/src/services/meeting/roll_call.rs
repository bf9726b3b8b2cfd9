//! Finding out, with no message, whether every rank of a job has the wrappers.
//!
//! Each rank that has them takes a seat, and rank 0 counts the seats. All must reach one verdict, or some would make
//! a collective call that others do not. So the verdict is a symbolic link, which only one rank can make.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

use super::seat::{Seat, poll};
use crate::storage;

const ALL: &str = "all";

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(not(unix))]
fn symlink(_: &str, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// For a rank that has just returned from `MPI_Init`, as all others have. It takes one of `seats`, and returns that
/// with the verdict.
pub(super) fn answer(seats: Vec<Seat>) -> Option<(Seat, bool)> {
    let wait = Duration::from_millis(1000 + u64::from(seats.first()?.size));
    let deadline = Instant::now() + wait;
    // This gives up only after rank 0 has stopped counting. Once the seat is taken, no wait may be given up.
    let seat = storage::aside(wait, move || Seat::take_first(seats, &[])).ok()?;
    let verdict = seat.meeting.join("verdict");
    poll(deadline, || {
        if seat.rank == 0 && seat.count_all() == seat.size && Instant::now() < deadline {
            _ = symlink(ALL, &verdict);
        }
        read(&verdict).is_ok()
    });
    _ = symlink("some", &verdict);
    Some((seat, read(&verdict).unwrap_or(false)))
}

fn read(verdict: &Path) -> io::Result<bool> {
    // This makes NFS forget that the link was missing.
    verdict.parent().map(fs::read_dir);
    Ok(fs::read_link(verdict)? == Path::new(ALL))
}

//! Requests of one rank that sends to itself, through the C interface.

use std::ffi::c_int;
use std::sync::mpsc;

use mpi::ffi::{self, MPI_Request};
use timed_state::timed;

/// A handle is only a name, which any thread may use.
struct Handle(MPI_Request);

// SAFETY: as above.
unsafe impl Send for Handle {}

fn post_receive(tag: c_int) -> MPI_Request {
    // SAFETY: MPI runs, and the buffer is never freed.
    unsafe {
        let (mut request, buffer) = (ffi::RSMPI_REQUEST_NULL, Box::into_raw(Box::new(0_i32)));
        ffi::MPI_Irecv(
            buffer.cast(),
            1,
            ffi::RSMPI_INT32_T,
            0,
            tag,
            ffi::RSMPI_COMM_WORLD,
            &mut request,
        );
        request
    }
}

fn start_send(tag: c_int) -> MPI_Request {
    static ONE: i32 = 1;
    // SAFETY: MPI runs, and the buffer is static.
    unsafe {
        let mut request = ffi::RSMPI_REQUEST_NULL;
        ffi::MPI_Issend(
            (&raw const ONE).cast(),
            1,
            ffi::RSMPI_INT32_T,
            0,
            tag,
            ffi::RSMPI_COMM_WORLD,
            &mut request,
        );
        request
    }
}

/// With `cancelling.c`, `MPI_Wait` says that its request was cancelled.
pub(crate) fn cancel_one_of_two() {
    let (mut cancelled, kept) = (timed!("cancelled", start_send(0)), timed!("kept", start_send(0)));
    let mut others = [kept, post_receive(0), post_receive(0)];
    // SAFETY: MPI runs, and the requests are ours.
    unsafe {
        ffi::MPI_Waitall(3, others.as_mut_ptr(), ffi::RSMPI_STATUSES_IGNORE);
        ffi::MPI_Cancel(&mut cancelled);
        ffi::MPI_Wait(&mut cancelled, ffi::RSMPI_STATUS_IGNORE);
    }
}

/// One thread starts messages while another completes them, so that handles are given out again at once.
pub(crate) fn hand_over() {
    let _universe = mpi::initialize_with_threading(mpi::Threading::Multiple).unwrap();
    let (sender, receiver) = mpsc::sync_channel::<[Handle; 2]>(4);
    let completing = std::thread::spawn(move || {
        for mut pair in receiver.into_iter().map(|pair| pair.map(|handle| handle.0)) {
            for _ in 0..2 {
                // SAFETY: MPI runs, and the requests are now this thread's.
                unsafe { ffi::MPI_Waitany(2, pair.as_mut_ptr(), &mut 0, ffi::RSMPI_STATUS_IGNORE) };
            }
        }
    });
    (0..4000)
        .for_each(|tag| sender.send([post_receive(tag), start_send(tag)].map(Handle)).unwrap());
    drop(sender);
    completing.join().unwrap();
}

//! What the wrappers add to a call, in floors: the cost of reading the TSC twice.
//!
//! `mpiexec -n 1 overhead`, built with `--release`. The rank sends to itself, so that no other
//! process disturbs the timing. All cases take turns in short rounds, and each keeps its best.

use std::arch::x86_64::_rdtsc;
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::time::Instant;

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Request, MPI_Status};
use mpi::traits::*;
use timed_state_mpi as _;

/// Calls in one round: enough to fill a thread's log many times, so that all deferred work counts.
const CALLS: usize = 4096;
const ROUNDS: usize = 400;

type Probe = unsafe extern "C" fn(c_int, c_int, MPI_Comm, *mut c_int, *mut MPI_Status) -> c_int;
type Send =
    unsafe extern "C" fn(*const c_void, c_int, MPI_Datatype, c_int, c_int, MPI_Comm) -> c_int;
type Post = unsafe extern "C" fn(
    *mut c_void,
    c_int,
    MPI_Datatype,
    c_int,
    c_int,
    MPI_Comm,
    *mut MPI_Request,
) -> c_int;
type Wait = unsafe extern "C" fn(*mut MPI_Request, *mut MPI_Status) -> c_int;
type WaitAny = unsafe extern "C" fn(c_int, *mut MPI_Request, *mut c_int, *mut MPI_Status) -> c_int;

/// Nanoseconds for each call.
#[inline(never)]
fn round(mut call: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..CALLS).for_each(|_| call());
    start.elapsed().as_nanos() as f64 / CALLS as f64
}

#[inline(never)]
fn empty() {
    black_box(0_u64);
}

#[inline(never)]
fn floor() {
    // SAFETY: every x86-64 processor has `rdtsc`.
    let read = || unsafe { _rdtsc() };
    let start = read();
    black_box(read().wrapping_sub(start));
}

#[inline(never)]
fn probing(probe: Probe, comm: MPI_Comm) -> f64 {
    let (probe, mut found) = (black_box(probe), 0);
    // SAFETY: MPI runs, and the flag is alive.
    round(|| _ = unsafe { probe(0, 0, comm, &mut found, ffi::RSMPI_STATUS_IGNORE) })
}

/// One double, into a receive that is already posted.
#[inline(never)]
fn sending(post: Post, send: Send, wait: Wait, comm: MPI_Comm) -> f64 {
    let ((post, send, wait), own, mut theirs) = (black_box((post, send, wait)), 1.0_f64, 0.0_f64);
    // SAFETY: MPI runs, each buffer holds one double, and the request ends before they do.
    round(|| unsafe {
        let mut request = ffi::RSMPI_REQUEST_NULL;
        post((&raw mut theirs).cast(), 1, ffi::RSMPI_DOUBLE, 0, 0, comm, &mut request);
        send((&raw const own).cast(), 1, ffi::RSMPI_DOUBLE, 0, 0, comm);
        wait(&mut request, ffi::RSMPI_STATUS_IGNORE);
    })
}

/// Nanoseconds for each of the calls that complete 5,000 receives one by one.
#[inline(never)]
fn waiting_for_any(post: Post, wait: WaitAny, comm: MPI_Comm) -> f64 {
    const REQUESTS: c_int = 5000;
    let ((post, wait), own, mut theirs) = (black_box((post, wait)), 1.0_f64, 0.0_f64);
    // SAFETY: MPI runs, each buffer holds one double, and each message has arrived before the next is posted.
    unsafe {
        let arrived = |_| {
            let mut request = ffi::RSMPI_REQUEST_NULL;
            post((&raw mut theirs).cast(), 1, ffi::RSMPI_DOUBLE, 0, 0, comm, &mut request);
            ffi::PMPI_Send((&raw const own).cast(), 1, ffi::RSMPI_DOUBLE, 0, 0, comm);
            request
        };
        let (mut requests, start) =
            ((0..REQUESTS).map(arrived).collect::<Vec<_>>(), Instant::now());
        (0..REQUESTS).for_each(|_| {
            _ = wait(REQUESTS, requests.as_mut_ptr(), &mut 0, ffi::RSMPI_STATUS_IGNORE)
        });
        start.elapsed().as_nanos() as f64 / f64::from(REQUESTS)
    }
}

fn main() {
    let universe = mpi::initialize().expect("MPI starts once");
    assert_eq!(universe.world().size(), 1, "run this on one rank");
    let copy = universe.world().duplicate();
    let (world, copy) = (universe.world().as_raw(), copy.as_raw());
    let send = |send, comm| sending(ffi::PMPI_Irecv, send, ffi::PMPI_Wait, comm);
    // What is measured, its target, the bare case and the wrapped one.
    type Case<'a> = &'a dyn Fn() -> f64;
    let pairs: [(&str, Option<f64>, [Case; 2]); 5] = [
        ("the floor", None, [&|| round(empty), &|| round(floor)]),
        (
            "MPI_Iprobe",
            Some(1.6),
            [&|| probing(ffi::PMPI_Iprobe, world), &|| probing(ffi::MPI_Iprobe, world)],
        ),
        ("MPI_Send", Some(2.5), [&|| send(ffi::PMPI_Send, world), &|| send(ffi::MPI_Send, world)]),
        (
            "MPI_Send on another communicator",
            Some(2.5),
            [&|| send(ffi::PMPI_Send, copy), &|| send(ffi::MPI_Send, copy)],
        ),
        (
            "MPI_Irecv and MPI_Wait together",
            Some(4.0),
            [&|| send(ffi::PMPI_Send, world), &|| {
                sending(ffi::MPI_Irecv, ffi::PMPI_Send, ffi::MPI_Wait, world)
            }],
        ),
    ];
    let mut best = [[f64::INFINITY; 2]; 5];
    for _ in 0..ROUNDS {
        for (best, (_, _, cases)) in best.iter_mut().zip(&pairs) {
            *best = [0, 1].map(|at| best[at].min(cases[at]()));
        }
    }
    let floor = best[0][1] - best[0][0];
    for ([bare, wrapped], (what, limit, _)) in best.into_iter().zip(pairs) {
        let (added, floors) = (wrapped - bare, (wrapped - bare) / floor);
        let verdict = limit.map_or(String::new(), |limit| {
            format!("  target ≤ {limit}: {}", if floors <= limit { "met" } else { "MISSED" })
        });
        println!("{what:<34} {bare:>6.1} ns + {added:>5.1} ns {floors:>5.2} × floor{verdict}");
    }
    let turn = |_| {
        [
            waiting_for_any(ffi::PMPI_Irecv, ffi::PMPI_Waitany, world),
            waiting_for_any(ffi::MPI_Irecv, ffi::MPI_Waitany, world),
        ]
    };
    let [bare, wrapped] = (0..20)
        .map(turn)
        .fold([f64::INFINITY; 2], |best, turn| [0, 1].map(|at| best[at].min(turn[at])));
    let verdict = if wrapped <= 1.2 * bare { "met" } else { "MISSED" };
    println!(
        "MPI_Waitany over 5,000 requests {bare:>9.1} ns, wrapped {:.2} × that  target ≤ 1.2: {verdict}",
        wrapped / bare
    );
}

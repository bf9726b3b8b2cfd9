//! Diffusion with a reaction, along a line of cells that the ranks share. Rust drives the time steps, C computes the
//! reaction, and Fortran solves for the diffusion. The reaction is stiff near the left end, so rank 0 has more work.

use mpi::traits::*;
use timed_state::{timed, timed_state};
use {timed_state_capi as _, timed_state_mpi as _};

const CELLS_OF_RANK: usize = 100_000;
const STEPS: usize = 50;

unsafe extern "C" {
    /// In `kernel.c`. `first` is the number of the first cell.
    fn react(cells: *mut f64, count: i32, first: i32);
    /// In `solver.f90`. It returns the number of iterations.
    fn diffuse(cells: *mut f64, count: i32) -> i32;
}

#[timed_state]
fn advance(cells: &mut [f64], rank: i32) -> i32 {
    let count = cells.len() as i32;
    // SAFETY: both functions use `count` cells.
    unsafe {
        react(cells.as_mut_ptr(), count, rank * count);
        diffuse(cells.as_mut_ptr(), count)
    }
}

fn main() {
    timed_state::init();
    let universe = mpi::initialize().expect("MPI starts once");
    let rank = universe.world().rank();
    let wave = |cell: usize| 0.5 + 0.4 * (cell as f64 * 0.3).sin();
    let mut cells: Vec<_> = timed!("set-up", (0..CELLS_OF_RANK).map(wave).collect());
    let mut iterations = 0;
    for _ in 0..STEPS {
        iterations += advance(&mut cells, rank);
        timed_state::step();
    }
    if rank == 0 {
        println!("{STEPS} steps took {iterations} iterations");
    }
}

//! The 2-D heat equation on the unit square, in strips of rows on MPI ranks.
//!
//! `mpiexec -n 4 heat-mpi [--unbalanced] [CELLS_PER_SIDE [STEPS]]`
//!
//! The plate starts as sin(πx) sin(πy) and its edges stay at zero, so the exact solution is the
//! same shape fading as exp(-2π²t). The program prints how far it is from that, and fails if that
//! is more than the scheme explains. `--unbalanced` gives rank 0 three times the rows of another.

use std::f64::consts::PI;
use std::ops::Range;
use std::process::ExitCode;

use mpi::collective::SystemOperation;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use timed_state::{count, timed_state};
use timed_state_mpi as _;

/// The time step over the square of the cell size. The scheme is stable up to 0.25.
const COURANT: f64 = 0.2;

/// One rank's rows of the plate, with a ghost row above and below.
struct Strip {
    side: usize,
    rows: Range<usize>,
    cells: Vec<f64>,
    next: Vec<f64>,
}

#[timed_state]
impl Strip {
    fn new(side: usize, rows: Range<usize>) -> Self {
        let cells = (rows.start..rows.end + 2)
            .flat_map(|row| (0..side + 2).map(move |column| exact(side, row, column, 0)));
        let cells: Vec<f64> = cells.collect();
        Self { side, rows, next: cells.clone(), cells }
    }

    /// One time step of the five-point stencil.
    fn sweep(&mut self) {
        let width = self.side + 2;
        for row in 1..=self.rows.len() {
            let [above, here, below] =
                [row - 1, row, row + 1].map(|row| &self.cells[row * width..][..width]);
            let next = &mut self.next[row * width..][..width];
            for x in 1..width - 1 {
                next[x] = here[x]
                    + COURANT * (above[x] + below[x] + here[x - 1] + here[x + 1] - 4.0 * here[x]);
            }
        }
        std::mem::swap(&mut self.cells, &mut self.next);
        // Each cell takes five additions and two multiplications, and is read once and written once.
        let cells = (self.rows.len() * self.side) as u64;
        count!("flops", 7 * cells);
        count!("traffic", unit = "B", 16 * cells);
    }

    /// Trades edge rows with the neighbouring ranks.
    #[timed_state(name = "halo exchange", role = point_to_point)]
    fn exchange(&mut self, world: &SimpleCommunicator) {
        let (rank, width, last) = (world.rank(), self.side + 2, self.rows.len());
        let mut sides = [(rank - 1, 1, 0), (rank + 1, last, last + 1)];
        // Odd ranks look up first and even ranks down, so that all pairs trade at once.
        sides.rotate_left(usize::from(rank % 2 == 0));
        for (neighbour, edge, ghost) in sides {
            if (0..world.size()).contains(&neighbour) {
                let neighbour = world.process_at_rank(neighbour);
                let rows = [edge, ghost].map(|row| row * width..(row + 1) * width);
                let [edge, ghost] = self.cells.get_disjoint_mut(rows).expect("two rows");
                send_receive_into(edge, &neighbour, ghost, &neighbour);
            }
        }
    }

    /// The largest difference from the exact solution, on any rank.
    fn error(&self, steps: usize, world: &SimpleCommunicator) -> f64 {
        let rows =
            self.cells.chunks(self.side + 2).zip(self.rows.start..).skip(1).take(self.rows.len());
        let errors = rows.flat_map(|(cells, row)| {
            (0..)
                .zip(cells)
                .map(move |(column, cell)| (cell - exact(self.side, row, column, steps)).abs())
        });
        let mut largest = 0.0;
        world.all_reduce_into(&errors.fold(0.0, f64::max), &mut largest, SystemOperation::max());
        largest
    }
}

fn exact(side: usize, row: usize, column: usize, steps: usize) -> f64 {
    let cell = 1.0 / (side + 1) as f64;
    let time = steps as f64 * COURANT * cell * cell;
    (PI * row as f64 * cell).sin()
        * (PI * column as f64 * cell).sin()
        * (-2.0 * PI * PI * time).exp()
}

/// Returns the largest error.
#[timed_state]
fn solve(world: &SimpleCommunicator, rows: Range<usize>, side: usize, steps: usize) -> f64 {
    let mut strip = Strip::new(side, rows);
    for _ in 0..steps {
        strip.sweep();
        strip.exchange(world);
        timed_state::step();
    }
    strip.error(steps, world)
}

/// The cells on a side, the steps, and the shares of the rows that rank 0 takes beyond its own.
fn arguments() -> Option<(usize, usize, usize)> {
    let (flags, numbers): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--unbalanced");
    let number = |at: usize, default| numbers.get(at).map_or(Some(default), |n| n.parse().ok());
    let extra = if flags.is_empty() { 0 } else { 2 };
    Some((number(0, 768)?, number(1, 2000)?, extra)).filter(|_| numbers.len() <= 2)
}

fn main() -> ExitCode {
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    let Some((side, steps, extra)) = arguments().filter(|&(side, _, extra)| side >= size + extra)
    else {
        if rank == 0 {
            eprintln!("usage: heat-mpi [--unbalanced] [CELLS_PER_SIDE [STEPS]]");
            eprintln!("Each rank needs at least one row.");
        }
        return ExitCode::from(2);
    };
    timed_state::init();
    timed_state::set_metadata("cells", side * side);
    timed_state::set_metadata("steps", steps);

    let first_row = |rank| if rank == 0 { 0 } else { side * (rank + extra) / (size + extra) };
    let error = solve(&world, first_row(rank)..first_row(rank + 1), side, steps);
    if rank == 0 {
        println!("largest error after {steps} steps: {error:.1e}");
    }
    // The scheme is of second order in the cell size.
    if error < 1.0 / (side * side) as f64 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

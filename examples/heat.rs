//! The 2-D heat equation on the unit square, by explicit finite differences on several threads.
//!
//! `cargo run --release --example heat [CELLS_PER_SIDE [STEPS [THREADS]]]`
//!
//! The plate starts as sin(πx) sin(πy) and its edges stay at zero, so the exact solution is the
//! same shape fading as exp(-2π²t). The program prints how far it is from that.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use timed_state::sync::Barrier;
use timed_state::{CallPath, count, declare_states, timed_state};

/// The time step over the square of the cell size. The scheme is stable up to 0.25.
const COURANT: f64 = 0.2;

declare_states! {
    #[states(group = "comm")]
    enum Comm {
        /// Trading edge rows with the neighbouring strips.
        #[state(name = "halo exchange", role = point_to_point, color = "#1f77b4")]
        Halo,
    }
}

/// One thread's rows of the plate, with a ghost row above and below.
struct Strip {
    side: usize,
    rows: Range<usize>,
    cells: Vec<f64>,
    next: Vec<f64>,
}

/// Where each strip leaves its first and last row for its neighbours.
struct Edges {
    rows: Vec<Mutex<[Vec<f64>; 2]>>,
    barrier: Barrier,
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
            let (above, here, below) = (self.row(row - 1), self.row(row), self.row(row + 1));
            let (above, here, below) = (&self.cells[above], &self.cells[here], &self.cells[below]);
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

    #[timed_state(state = Comm::Halo)]
    fn exchange(&mut self, index: usize, edges: &Edges) {
        let last = self.rows.len();
        *edges.rows[index].lock().unwrap() =
            [1, last].map(|row| self.cells[self.row(row)].to_vec());
        edges.barrier.wait();
        for (neighbour, edge, ghost) in [(index.wrapping_sub(1), 1, 0), (index + 1, 0, last + 1)] {
            if let Some(rows) = edges.rows.get(neighbour) {
                let ghost = self.row(ghost);
                self.cells[ghost].copy_from_slice(&rows.lock().unwrap()[edge]);
            }
        }
        edges.barrier.wait();
    }

    /// The largest difference from the exact solution.
    fn error(&self, steps: usize) -> f64 {
        let rows =
            self.cells.chunks(self.side + 2).zip(self.rows.start..).skip(1).take(self.rows.len());
        let errors = rows.flat_map(|(cells, row)| {
            (0..)
                .zip(cells)
                .map(move |(column, cell)| (cell - exact(self.side, row, column, steps)).abs())
        });
        errors.fold(0.0, f64::max)
    }

    #[timed_state(skip)]
    fn row(&self, row: usize) -> Range<usize> {
        row * (self.side + 2)..(row + 1) * (self.side + 2)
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
fn solve(side: usize, steps: usize, threads: usize) -> f64 {
    let edges = &Edges {
        rows: (0..threads).map(|_| Mutex::default()).collect(),
        barrier: Barrier::named("barrier", threads),
    };
    let work = move |index: usize| {
        let mut strip = Strip::new(side, side * index / threads..side * (index + 1) / threads);
        for _ in 0..steps {
            strip.sweep();
            strip.exchange(index, edges);
            if index == 0 {
                timed_state::step();
            }
        }
        strip.error(steps)
    };
    // The other threads adopt this path, so their work appears below `solve`.
    let path = &CallPath::current();
    thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).map(|index| scope.spawn(move || path.run(|| work(index)))).collect();
        let own = work(0);
        others.into_iter().map(|other| other.join().unwrap()).fold(own, f64::max)
    })
}

fn argument(position: usize, default: usize) -> usize {
    let Some(text) = std::env::args().nth(position) else { return default };
    text.parse().ok().filter(|&number| number > 0).unwrap_or_else(|| {
        eprintln!("{text:?} is no positive number; usage: heat [CELLS_PER_SIDE [STEPS [THREADS]]]");
        std::process::exit(2)
    })
}

fn main() {
    let cores = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4));
    let (side, steps) = (argument(1, 768), argument(2, 2000));
    let threads = argument(3, cores).min(side);
    timed_state::init();
    timed_state::set_metadata("cells", side * side);
    timed_state::set_metadata("steps", steps);
    println!("largest error after {steps} steps: {:.1e}", solve(side, steps, threads));
}

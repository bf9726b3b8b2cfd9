//! A ring of coupled oscillators, integrated by the Dormand–Prince method of the crate `ode_solvers`.

use ode_solvers::{Dopri5, SVector, System};

const MASSES: usize = 16;
type State = SVector<f64, { 2 * MASSES }>;

struct Ring;

fn spring(stretch: f64) -> f64 {
    stretch + 0.25 * stretch * stretch * stretch
}

impl System<f64, State> for Ring {
    fn system(&self, _: f64, state: &State, change: &mut State) {
        for at in 0..MASSES {
            let [left, right] = [at + MASSES - 1, at + 1].map(|other| state[other % MASSES] - state[at]);
            change[at] = state[MASSES + at];
            change[MASSES + at] = spring(left) + spring(right);
        }
    }
}

fn main() {
    let orbit = |round: usize| {
        let start = State::from_fn(|at, _| ((at + round) as f64).sin());
        let mut solver = Dopri5::new(Ring, 0.0, 1000.0, 100.0, start, 1e-9, 1e-9);
        solver.integrate().unwrap();
        solver.y_out().last().unwrap()[0]
    };
    println!("{}", (0..40).map(orbit).sum::<f64>());
}

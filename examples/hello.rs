use timed_state::{timed, timed_state};

#[timed_state]
fn smooth(grid: &mut [f64]) {
    (1..grid.len()).for_each(|i| grid[i] = (grid[i - 1] + grid[i]) / 2.0);
}

fn main() {
    timed_state::init();
    let mut grid: Vec<f64> = timed!("set-up", (0..100_000).map(f64::from).collect());
    timed!("solve", (0..100).for_each(|_| smooth(&mut grid)));
}

//! The code that both benchmarks measure: conjugate gradients on a 1-D Laplacian.

use timed_state::{count, timed_state};

#[timed_state]
pub fn right_hand_side(size: usize) -> Vec<f64> {
    (0..size).map(|i| (i as f64 * 0.01).sin()).collect()
}

#[timed_state]
pub fn apply(x: &[f64], out: &mut [f64]) {
    for (out, x) in out[1..].iter_mut().zip(x.windows(3)) {
        *out = 2.0 * x[1] - x[0] - x[2];
    }
    count!("flops", 3 * (x.len() as u64 - 2));
}

#[timed_state]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    count!("flops", 2 * a.len() as u64);
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `y = a x + b y`
#[timed_state]
fn update(a: f64, x: &[f64], b: f64, y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = a * x + b * *y);
    count!("flops", 3 * x.len() as u64);
}

#[timed_state]
pub fn solve(mut residual: Vec<f64>, steps: usize) -> Vec<f64> {
    let size = residual.len();
    (residual[0], residual[size - 1]) = (0.0, 0.0);
    let (mut x, mut direction, mut applied) = (vec![0.0; size], residual.clone(), vec![0.0; size]);
    let mut norm = dot(&residual, &residual);
    for _ in 0..steps {
        apply(&direction, &mut applied);
        let step = norm / dot(&direction, &applied);
        update(step, &direction, 1.0, &mut x);
        update(-step, &applied, 1.0, &mut residual);
        let before = std::mem::replace(&mut norm, dot(&residual, &residual));
        update(1.0, &residual, norm / before, &mut direction);
    }
    x
}

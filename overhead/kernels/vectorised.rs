//! A loop that the compiler vectorises, around a function of two operations.

use std::hint::black_box;

fn update(factor: f64, x: f64, y: f64) -> f64 {
    factor * x + y
}

#[inline(never)]
fn axpy(factor: f64, x: &[f64], y: &mut [f64]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y = update(factor, x, *y);
    }
}

fn main() {
    let (x, mut y) = (vec![1.0; 20_000], vec![0.0; 20_000]);
    (0..100_000).for_each(|_| axpy(black_box(0.5), black_box(&x), &mut y));
    println!("{}", y[0]);
}

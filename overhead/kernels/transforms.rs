//! Fourier transforms of several sizes, by the crate `rustfft`.

use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

fn main() {
    let (mut planner, mut sum) = (FftPlanner::<f64>::new(), 0.0);
    for size in [1000, 1024, 4096, 10_007] {
        let (fft, signal) = (planner.plan_fft_forward(size), (0..size).map(|at| (at as f64).sin()));
        let signal: Vec<_> = signal.map(Complex::from).collect();
        for _ in 0..40_000_000 / size {
            let mut spectrum = signal.clone();
            fft.process(&mut spectrum);
            sum += spectrum[1].re;
        }
    }
    println!("{sum}");
}

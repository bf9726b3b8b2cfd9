//! `cargo bench -p timed-state-examples --features benchmarks --bench with_divan`

mod kernels;

use timed_state_bench::DivanExt;

#[divan::bench]
fn apply(bencher: divan::Bencher) {
    let (x, mut out) = (kernels::right_hand_side(4096), vec![0.0; 4096]);
    bencher.bench_timed("apply", || kernels::apply(&x, &mut out));
}

#[divan::bench(args = [1024, 4096])]
fn solve(bencher: divan::Bencher, size: usize) {
    let setup = || kernels::right_hand_side(size);
    bencher.bench_values_timed(format!("solve/{size}"), setup, |b| kernels::solve(b, 20));
}

fn main() {
    divan::main();
}

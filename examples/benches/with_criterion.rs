//! `cargo bench -p timed-state-examples --features benchmarks --bench with_criterion`

mod kernels;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use timed_state_bench::CriterionExt;

fn benchmarks(criterion: &mut Criterion) {
    criterion.bench_function("apply", |bencher| {
        let (x, mut out) = (kernels::right_hand_side(4096), vec![0.0; 4096]);
        bencher.iter_timed("apply", || kernels::apply(&x, &mut out));
    });
    criterion.bench_function("solve", |bencher| {
        let setup = || kernels::right_hand_side(4096);
        bencher.iter_batched_timed(
            "solve",
            setup,
            |b| kernels::solve(b, 20),
            BatchSize::SmallInput,
        );
    });
}

criterion_group!(benches, benchmarks);
criterion_main!(benches);

use std::fmt::Display;

use criterion::measurement::Measurement;
use criterion::{BatchSize, Bencher};

use crate::sampling::most_held;
use crate::session::{self, Harness};
use crate::unrecorded;

/// How many inputs of `BatchSize::LargeInput` are held at once.
const LARGE_INPUTS: usize = 16;

/// Profiles a criterion benchmark: write `iter_timed` for `iter`, and give a name.
///
/// ```no_run
/// use timed_state_bench::CriterionExt;
///
/// # fn sweep() {}
/// fn benchmarks(criterion: &mut criterion::Criterion) {
///     criterion.bench_function("sweep", |bencher| bencher.iter_timed("sweep", sweep));
/// }
/// ```
///
/// Each benchmark needs a name of its own, such as `format!("sweep/{size}")`.
pub trait CriterionExt: private::Sealed {
    /// As `Bencher::iter`, and profiles `routine` as the benchmark `name`.
    fn iter_timed<O>(&mut self, name: impl Display, routine: impl FnMut() -> O);

    /// As `Bencher::iter_batched`, and profiles `routine` as the benchmark `name`.
    fn iter_batched_timed<I, O>(
        &mut self,
        name: impl Display,
        setup: impl FnMut() -> I,
        routine: impl FnMut(I) -> O,
        size: BatchSize,
    );
}

mod private {
    pub trait Sealed {}
}

impl<M: Measurement> private::Sealed for Bencher<'_, M> {}

impl<M: Measurement> CriterionExt for Bencher<'_, M> {
    #[track_caller]
    fn iter_timed<O>(&mut self, name: impl Display, mut routine: impl FnMut() -> O) {
        session::run(
            &name.to_string(),
            Harness::Criterion,
            most_held::<(), ()>(),
            || (),
            |()| drop(std::hint::black_box(routine())),
        );
        unrecorded(|| self.iter(routine));
    }

    #[track_caller]
    fn iter_batched_timed<I, O>(
        &mut self,
        name: impl Display,
        mut setup: impl FnMut() -> I,
        mut routine: impl FnMut(I) -> O,
        size: BatchSize,
    ) {
        let held = match size {
            BatchSize::PerIteration => 1,
            BatchSize::LargeInput => LARGE_INPUTS,
            BatchSize::NumIterations(count) => usize::try_from(count).unwrap_or(usize::MAX),
            _ => usize::MAX,
        };
        let held = held.min(most_held::<I, O>());
        session::run(&name.to_string(), Harness::Criterion, held, &mut setup, &mut routine);
        unrecorded(|| self.iter_batched(setup, routine, size));
    }
}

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
    use criterion::Bencher;
    use criterion::measurement::Measurement;

    /// `CriterionExt` rests on this, so that the compiler shows this message for any other version.
    #[diagnostic::on_unimplemented(
        message = "timed-state-bench works with criterion 0.8, and `{Self}` is not that version's `Bencher`",
        label = "set `criterion = \"0.8\"` in Cargo.toml",
        note = "with any version, call `timed_state_bench::profile(name, &mut work)` and then `timed_state_bench::unrecorded(|| bencher.iter(work))`"
    )]
    pub trait Sealed {
        fn with_bencher(&mut self, user: impl User);
    }

    /// Something to do with a bencher of any measurement.
    pub trait User {
        fn run<M: Measurement>(self, bencher: &mut Bencher<'_, M>);
    }

    impl<M: Measurement> Sealed for Bencher<'_, M> {
        fn with_bencher(&mut self, user: impl User) {
            user.run(self);
        }
    }
}

struct Iter<R>(R);

impl<O, R: FnMut() -> O> private::User for Iter<R> {
    fn run<M: Measurement>(self, bencher: &mut Bencher<'_, M>) {
        bencher.iter(self.0);
    }
}

struct IterBatched<S, R>(S, R, BatchSize);

impl<I, O, S: FnMut() -> I, R: FnMut(I) -> O> private::User for IterBatched<S, R> {
    fn run<M: Measurement>(self, bencher: &mut Bencher<'_, M>) {
        bencher.iter_batched(self.0, self.1, self.2);
    }
}

/// How many iterations criterion wants in this round. The real measurement then replaces this empty one.
fn iterations(bencher: &mut impl private::Sealed) -> u64 {
    let mut count = 0;
    bencher.with_bencher(Iter(|| count += 1));
    count
}

impl<B: private::Sealed> CriterionExt for B {
    #[track_caller]
    fn iter_timed<O>(&mut self, name: impl Display, mut routine: impl FnMut() -> O) {
        let name = name.to_string();
        session::note_round(&name, || iterations(self));
        session::run(
            &name,
            Harness::Criterion,
            most_held::<(), ()>(),
            || (),
            |()| drop(std::hint::black_box(routine())),
        );
        unrecorded(|| self.with_bencher(Iter(routine)));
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
        let name = name.to_string();
        session::note_round(&name, || iterations(self));
        session::run(&name, Harness::Criterion, held, &mut setup, &mut routine);
        unrecorded(|| self.with_bencher(IterBatched(setup, routine, size)));
    }
}

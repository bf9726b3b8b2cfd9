use std::fmt::Display;

use divan::Bencher;

use crate::sampling::most_held;
use crate::session::{self, Harness};
use crate::unrecorded;

/// Profiles a divan benchmark: write `bench_timed` for `bench_local`, and give a name.
///
/// ```no_run
/// use timed_state_bench::DivanExt;
///
/// # fn smooth(_: usize) {}
/// #[divan::bench(args = [64, 256])]
/// fn sweep(bencher: divan::Bencher, side: usize) {
///     bencher.bench_timed(format!("sweep/{side}"), || smooth(side));
/// }
/// ```
pub trait DivanExt: private::Sealed {
    /// As `Bencher::bench_local`, and profiles `routine` as the benchmark `name`.
    fn bench_timed<O>(self, name: impl Display, routine: impl FnMut() -> O);

    /// As `with_inputs` and `bench_local_values`, and profiles `routine` as the benchmark `name`.
    fn bench_values_timed<I, O>(
        self,
        name: impl Display,
        setup: impl FnMut() -> I,
        routine: impl FnMut(I) -> O,
    );
}

mod private {
    pub trait Sealed {}
}

impl private::Sealed for Bencher<'_, '_> {}

impl DivanExt for Bencher<'_, '_> {
    #[track_caller]
    fn bench_timed<O>(self, name: impl Display, mut routine: impl FnMut() -> O) {
        unrecorded(|| self.bench_local(&mut routine));
        session::run(
            &name.to_string(),
            Harness::Divan,
            most_held::<(), O>(),
            || (),
            |()| routine(),
        );
    }

    #[track_caller]
    fn bench_values_timed<I, O>(
        self,
        name: impl Display,
        mut setup: impl FnMut() -> I,
        mut routine: impl FnMut(I) -> O,
    ) {
        unrecorded(|| self.with_inputs(&mut setup).bench_local_values(&mut routine));
        session::run(&name.to_string(), Harness::Divan, most_held::<I, O>(), setup, routine);
    }
}

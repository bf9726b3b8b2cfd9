use timed_state_bench::{profile, profile_with};

use crate::{leaf, nap, outer};

crate::scenarios![two_benchmarks];

fn two_benchmarks() {
    nap(0);
    profile_with("with set-up", || nap(0), |()| outer(|| (0..3).for_each(|_| leaf())));
    for _ in 0..2 {
        profile("on/workers", || {
            std::thread::scope(|scope| _ = [scope.spawn(leaf), scope.spawn(leaf)])
        });
    }
}

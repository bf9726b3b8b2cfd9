//! Telling from criterion's numbers of iterations that it has begun another benchmark, whose name it does not
//! give away. It warms up with 1, 2, 4 … iterations. Its samples then all have as many, or ever more.

/// How far the benchmark of one name has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rounds {
    iterations: u64,
    phase: Phase,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    WarmingUp,
    Sampling,
    SamplingEvenly,
}

impl Rounds {
    /// Whether a round of `iterations` cannot belong to the same benchmark as those before.
    pub(crate) fn begins_another(&mut self, iterations: u64) -> bool {
        let before = std::mem::replace(&mut self.iterations, iterations);
        self.phase = match self.phase {
            Phase::WarmingUp if before == 0 || iterations == before.saturating_mul(2) => {
                Phase::WarmingUp
            }
            Phase::WarmingUp => Phase::Sampling,
            Phase::Sampling if iterations > before => Phase::Sampling,
            _ if iterations == before => Phase::SamplingEvenly,
            _ => return true,
        };
        false
    }
}

#[cfg(test)]
mod tests {
    use super::Rounds;

    #[test]
    fn a_second_warm_up_is_another_benchmark() {
        let is_two = |all: &[u64]| {
            let mut rounds = Rounds::default();
            all.iter().any(|&iterations| rounds.begins_another(iterations))
        };
        for one in
            [&[1, 2, 4, 1, 2, 3][..], &[1, 2, 4, 8, 16, 24, 32], &[1, 2, 4, 3, 3, 3], &[1, 1, 1]]
        {
            assert!(!is_two(one), "{one:?}");
            assert!(is_two(&[one, &[1, 2, 4]].concat()), "{one:?}");
        }
    }
}

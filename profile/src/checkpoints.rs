//! When each rank saves a checkpoint.
//!
//! In a job that synchronises often, all ranks wait whenever one is held up. So ranks save at the same
//! moments by the wall clock, and do not take turns. A large job would then swamp the file system, so its
//! ranks save in *waves*, one wave a second:
//!
//! ```text
//! second          0   1   2   3   4   5   6   7
//! ranks 0-127     x           x           x
//! ranks 128-255       x           x           x
//! ranks 256-383           x           x
//! ```

use std::time::Duration;

/// A checkpoint takes seven file operations, so a wave stays below 1,000.
const RANKS_IN_A_WAVE: u32 = 128;
const BETWEEN_WAVES: Duration = Duration::from_secs(1);

/// The bounds on the time between two checkpoints of a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cadence {
    /// At the start of the run. It is not zero.
    pub shortest: Duration,
    /// Later.
    pub longest: Duration,
}

impl Cadence {
    /// The default for a job of `size` ranks: 1 s to 30 s, but never more than one wave a second.
    #[must_use]
    pub fn of_job(size: u32) -> Self {
        let shortest = BETWEEN_WAVES * size.div_ceil(RANKS_IN_A_WAVE).max(1);
        Self { shortest, longest: shortest * (30 / shortest.as_secs() as u32).max(1) }
    }

    /// The default for a rank that does not know the size of its job. The higher its number, the less often it
    /// saves, so that even 100,000 such ranks on average stay below one wave a second.
    #[must_use]
    pub fn of_lone_rank(rank: u32) -> Self {
        Self::of_job(rank.saturating_add(1).saturating_mul(10))
    }

    /// The user's range, stretched as far as the waves of a job with the default `of_job` need. A single
    /// interval is taken as it is.
    #[must_use]
    pub fn in_waves(self, of_job: Self) -> Self {
        if self.shortest == self.longest || of_job.shortest == BETWEEN_WAVES {
            return self;
        }
        let whole = |bound: Duration| {
            of_job.shortest * (bound.div_duration_f64(of_job.shortest) as u32).max(1)
        };
        Self { shortest: whole(self.shortest), longest: whole(self.longest) }
    }

    /// For a run that has lasted `elapsed`. In its first second, a job of one wave saves at doubling intervals, so that
    /// even a crash at its start leaves a profile.
    #[must_use]
    pub fn at_first(self, elapsed: Duration) -> Self {
        let early = [16, 8, 4, 2]
            .map(|part| BETWEEN_WAVES / part)
            .into_iter()
            .find(|&early| early > elapsed);
        let shortest = early.filter(|_| self.shortest == BETWEEN_WAVES).unwrap_or(self.shortest);
        Self { shortest, ..self }
    }

    /// The first checkpoint of `rank` after `now`, both counted from 1970, in a run that has lasted `elapsed`.
    #[must_use]
    pub fn next(self, rank: u32, elapsed: Duration, now: Duration) -> Duration {
        // Doubling keeps ranks together even if they started at different times.
        let doublings = (elapsed.as_nanos() / 10 / self.shortest.as_nanos()).max(1).ilog2();
        let period = (self.shortest.as_nanos() << doublings).min(self.longest.as_nanos());
        let offset = (BETWEEN_WAVES * (rank / RANKS_IN_A_WAVE)).as_nanos() % period;
        now + Duration::from_nanos((period - (now.as_nanos() + period - offset) % period) as u64)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// The checkpoints in the first hour of a rank that starts up to 3 s late.
    fn moments(rank: u32, size: u32) -> Vec<Duration> {
        let start = Duration::from_millis(1_700_000_000_123 + u64::from(rank) * 7919 % 3000);
        let next = |&now: &Duration| Some(Cadence::of_job(size).next(rank, now - start, now));
        let all = std::iter::successors(Some(start), next).skip(1);
        all.take_while(|&moment| (moment - start).as_secs() < 3600).collect()
    }

    #[test]
    fn waits_grow_from_one_second_to_thirty() {
        let waits: Vec<_> =
            moments(0, 1).windows(2).map(|pair| (pair[1] - pair[0]).as_secs()).collect();
        assert_eq!((waits[0], waits.last(), waits.iter().max()), (1, Some(&30), Some(&30)));
    }

    #[test]
    fn the_default_range_means_the_same_when_it_is_typed() {
        for of_job in [1, 128, 129, 1000, 100_000].map(Cadence::of_job) {
            assert_eq!(Cadence::of_job(1).in_waves(of_job), of_job);
        }
    }

    #[test]
    fn ranks_that_do_not_know_their_job_stay_below_a_wave_a_second() {
        let rate = |rank| 1.0 / Cadence::of_lone_rank(rank).shortest.as_secs_f64();
        assert!((0..100_000).map(rate).sum::<f64>() <= RANKS_IN_A_WAVE.into());
    }

    #[test]
    fn any_job_is_disturbed_once_a_second_at_most_and_by_one_wave() {
        for size in [2, 128, 129, 1000, 5000, 100_000] {
            let mut saving = BTreeMap::<Duration, u32>::new();
            (0..size)
                .flat_map(|rank| moments(rank, size))
                .for_each(|moment| *saving.entry(moment).or_default() += 1);
            assert!(
                saving.iter().all(|(moment, &ranks)| moment.subsec_nanos() == 0 && ranks <= 128),
                "{size}"
            );
            assert!(saving.values().sum::<u32>() >= 4 * size, "{size}");
        }
    }
}

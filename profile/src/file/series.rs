//! How a time series is stored. `docs/reference/formats.md` lists the fields too.

use super::ReadError;
use super::tagged::{Shape, Tagged, fields, plain, read_length};
use super::wire::{Input, Wire, choice};
use crate::{Axis, Grid, Series, Track, Tracks, Workload};

fields!(Series {
    1 grid, 2 ranks, 3 common_start, 4 common_end, 5 steps, 6 wall_ns, 7 parallel_ns, 8 untimed_ns,
    9 overhead_ns, 10 paths, 11 since_step_ns, 12 busiest, 13 earlier_ns, 14 most_steps,
    15 switches,
});
fields!(Grid { 1 axis, 2 shift, 3 start, 4 end });
fields!(Tracks { 1 calls, 2 self_ns, 3 helper_ns, 4 counters });
fields!(Workload { 1 rank, 2 late_load, 3 useful_ns, 4 untimed_ns, 5 states });
choice!(Axis, [Axis::Time, Axis::Steps], "its time series has an unknown axis");
plain!(Number: Axis);

const TOO_LONG: ReadError = ReadError::Invalid("a time series has too many bins");

/// A track is a list of numbers. Each is a figure's difference from the one before: 2d for a rise by d, and
/// 2d - 1 for a fall. A zero is followed by the number of further bins that have the same figure, since
/// most states have as many calls in one bin as in the next.
macro_rules! tracks {
    ($($type:ty: $signed:ty),*) => {$(
        impl Tagged for Track<$type> {
            const SHAPE: Shape = Shape::List;

            fn write(&self, out: &mut Vec<u8>) {
                let (mut numbers, mut before) = (Vec::<$type>::with_capacity(self.0.len()), 0);
                for run in self.0.chunk_by(|first, second| first == second) {
                    let change = run[0].wrapping_sub(std::mem::replace(&mut before, run[0])) as $signed;
                    let repeats = run.len() - usize::from(change != 0);
                    if change != 0 {
                        numbers.push(((change << 1) ^ (change >> (<$type>::BITS - 1))) as $type);
                    }
                    if repeats > 0 {
                        numbers.extend([0, repeats as $type - 1]);
                    }
                }
                Shape::Number.put_with(numbers.len() as u64, out);
                numbers.iter().for_each(|number| number.put(out));
            }

            fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
                let limit = ("numbers in a time series", 2 * Grid::MAX_BINS);
                let mut left = read_length(input, Shape::Number, limit)?;
                let (mut figures, mut figure) = (Vec::with_capacity(left), <$type>::MIN);
                while left > 0 {
                    let number: $type = input.get()?;
                    figure = figure.wrapping_add((number >> 1) ^ (number & 1).wrapping_neg());
                    figures.push(figure);
                    left -= 1;
                    if number == 0 {
                        left = left.checked_sub(1).ok_or(ReadError::Invalid("a time series is not whole"))?;
                        figures.resize(figures.len() + usize::from(input.get::<u8>()?), figure);
                    }
                }
                if figures.len() > Grid::MAX_BINS {
                    return Err(TOO_LONG);
                }
                *self = figures.into();
                Ok(())
            }
        }
    )*};
}

tracks!(u64: i64, u128: i128);

impl Series {
    /// How many bytes it takes in a file.
    #[must_use]
    pub fn stored_bytes(&self) -> usize {
        let mut out = Vec::new();
        self.write(&mut out);
        out.len()
    }

    /// Checks that no track is longer than the grid.
    pub(super) fn check_lengths(&self) -> Result<(), ReadError> {
        if self.grid.shift > Grid::MAX_SHIFT || self.grid.len() > Grid::MAX_BINS {
            return Err(TOO_LONG);
        }
        let paths = || self.paths.nodes().iter().map(|node| &node.value);
        let own = [
            &self.steps,
            &self.switches,
            &self.wall_ns,
            &self.parallel_ns,
            &self.untimed_ns,
            &self.overhead_ns,
        ];
        let of_paths = paths().flat_map(|path| [&path.calls, &path.self_ns, &path.helper_ns]);
        let of_ranks = self.busiest.iter().flat_map(|rank| {
            rank.states.iter().map(|(_, own)| own).chain([&rank.useful_ns, &rank.untimed_ns])
        });
        let amounts = paths().flat_map(|path| path.counters.values()).map(|track| track.0.len());
        let lengths = own.into_iter().chain(of_paths).chain(of_ranks).map(|track| track.0.len());
        if lengths.chain(amounts).max() > Some(self.grid.len()) { Err(TOO_LONG) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tagged::read_whole;
    use super::*;

    #[test]
    fn a_track_with_extreme_jumps_and_long_runs_is_read_back() {
        let figures = [vec![0, 0, u64::MAX, 0, 1 << 63, 7], vec![7; 121], vec![1]].concat();
        let (track, mut bytes) = (Track::from(figures), Vec::new());
        track.write(&mut bytes);
        assert_eq!(read_whole::<Track>(&bytes).unwrap(), track);
        assert!(bytes.len() < 40, "{}", bytes.len());
    }
}

//! Translating all ranks of a group where checking a guess is cheap, and searching is not.
//!
//! Most communicators are rows, columns or blocks of the world, whose members lie an even stride apart.

/// The world rank of each of `size` ranks. `is(rank, guess)` checks a guess, and `search` needs none.
pub(crate) fn translate_all(
    size: u32,
    world_size: u32,
    mut is: impl FnMut(u32, u32) -> bool,
    mut search: impl FnMut(u32) -> u32,
) -> Vec<u32> {
    // The stride within a row comes first, and then those from the end of one row or plane to the next.
    const REMEMBERED: usize = 4;
    let (mut found, mut strides) = (Vec::<u32>::with_capacity(size as usize), Vec::<u32>::new());
    for rank in 0..size {
        let before = found.last().copied().unwrap_or(0);
        let mut guesses = strides.iter().map(|&stride| before.wrapping_add(stride));
        let next = guesses
            .find(|&guess| guess < world_size && is(rank, guess))
            .unwrap_or_else(|| search(rank));
        let stride = next.wrapping_sub(before);
        strides.retain(|&known| known != stride);
        strides.truncate(REMEMBERED - 1);
        strides.insert(0, stride);
        found.push(next);
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn regular_groups_take_a_few_searches_and_any_group_is_right() {
        let block = |rank: u32| rank / 400 * 10_000 + rank / 20 % 20 * 100 + rank % 20;
        type Shape<'a> = (&'a dyn Fn(u32) -> u32, u32);
        let shapes: [Shape<'_>; 4] = [
            (&|rank| 3 * rank + 1, 2),
            (&|rank| 999_999 - rank, 2),
            (&block, 4),
            (&|rank| rank * rank % 999_983, 8000),
        ];
        for (world_rank, most) in shapes {
            let mut searches = 0;
            let search = |rank| {
                searches += 1;
                world_rank(rank)
            };
            let found = super::translate_all(
                8000,
                1_000_000,
                |rank, guess| world_rank(rank) == guess,
                search,
            );
            assert_eq!(found, (0..8000).map(world_rank).collect::<Vec<_>>());
            assert!(searches <= most, "{searches}");
        }
    }
}

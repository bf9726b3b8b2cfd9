/// A rank's neighbours in the binomial tree along which summaries merge toward rank 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partners {
    /// The ranks that it receives from, in order. Each sends the ranks that follow those merged so far.
    pub children: Vec<u32>,
    /// The rank that it then sends to; `None` for rank 0.
    pub parent: Option<u32>,
}

/// The partners of `rank` in a job of `size`. The tree is at most log₂ `size` deep.
#[must_use]
pub fn merge_partners(rank: u32, size: u32) -> Partners {
    let children = (0..rank.trailing_zeros()).filter_map(|bit| rank.checked_add(1 << bit));
    Partners {
        children: children.filter(|&child| child < size).collect(),
        parent: (rank > 0).then(|| rank & (rank - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::merge_partners;

    fn collected(rank: u32, size: u32) -> Vec<u32> {
        let children = merge_partners(rank, size).children;
        assert!(children.iter().all(|&child| merge_partners(child, size).parent == Some(rank)));
        std::iter::once(rank)
            .chain(children.into_iter().flat_map(|child| collected(child, size)))
            .collect()
    }

    #[test]
    fn every_rank_reaches_rank_0_once_and_in_order() {
        for size in 1..70 {
            assert!(collected(0, size).into_iter().eq(0..size));
        }
    }
}

//! Choosing the rows of a tree that has more large ones than a screen has room for.
//!
//! The rows that matter most are kept, with the callers at which their paths begin or part. Other callers only
//! pass the time on, and are left out:
//!
//! ```text
//! main                         main
//!   solve                        solve
//!     cycle                        … > smooth
//!       level                      residual
//!         smooth
//!     residual
//! ```

/// A row that is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kept {
    /// Its place among all rows.
    pub(crate) at: usize,
    pub(crate) depth: usize,
    pub(crate) lacks_caller: bool,
}

/// `depths` are those of all rows, depth first. Keeps as many of `wanted` as fit in `room`, from the first on.
pub(crate) fn choose(depths: &[usize], wanted: &[usize], room: usize) -> Vec<Kept> {
    let mut open = Vec::new();
    let caller_of = |(at, &depth): (usize, &usize)| {
        open.truncate(depth);
        let caller = open.last().copied();
        open.push(at);
        caller
    };
    let callers: Vec<_> = depths.iter().enumerate().map(caller_of).collect();
    let outlines = (1..=wanted.len().min(room)).map(|count| outline(&callers, &wanted[..count]));
    outlines.take_while(|rows| rows.len() <= room).last().unwrap_or_default()
}

fn outline(callers: &[Option<usize>], wanted: &[usize]) -> Vec<Kept> {
    let above = |at: usize| std::iter::successors(callers[at], |&caller| callers[caller]);
    let (mut is_on_way, mut ways_below) = (vec![false; callers.len()], vec![0; callers.len()]);
    for at in wanted.iter().flat_map(|&at| above(at).chain([at])) {
        if !std::mem::replace(&mut is_on_way[at], true) {
            callers[at].into_iter().for_each(|caller| ways_below[caller] += 1);
        }
    }
    let is_kept = |&at: &usize| {
        is_on_way[at] && (callers[at].is_none() || ways_below[at] > 1 || wanted.contains(&at))
    };
    let kept = |at| Kept {
        at,
        depth: above(at).filter(is_kept).count(),
        lacks_caller: callers[at].is_some_and(|caller| !is_kept(&caller)),
    };
    (0..callers.len()).filter(is_kept).map(kept).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_are_kept_where_paths_begin_or_part_and_count_against_the_room() {
        let rows = |room| {
            let kept = choose(&[0, 1, 2, 3, 4, 2, 0], &[4, 5, 6], room).into_iter();
            Vec::from_iter(kept.map(|row| (row.at, row.depth, row.lacks_caller)))
        };
        assert_eq!(rows(3), [(0, 0, false), (4, 1, true)]);
        assert_eq!(rows(4), [(0, 0, false), (1, 1, false), (4, 2, true), (5, 2, false)]);
        assert_eq!(rows(5)[4], (6, 0, false));
    }
}

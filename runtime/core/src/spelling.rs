//! Finding the word that the user meant.

/// The candidate that is most like `word`.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates.into_iter().min_by_key(|candidate| distance(word, candidate))
}

/// How many letters must be added, dropped, changed or swapped to turn one word into the other,
/// whatever their case. A crate for this would add to every program's build.
pub(crate) fn distance(word: &str, other: &str) -> usize {
    let [a, b] = [word, other].map(|word| word.to_lowercase().chars().collect::<Vec<_>>());
    let (mut two_back, mut one_back): (Vec<usize>, Vec<usize>) =
        (Vec::new(), (0..=b.len()).collect());
    for i in 0..a.len() {
        let mut row = vec![i + 1];
        for j in 0..b.len() {
            let plain =
                (one_back[j] + usize::from(a[i] != b[j])).min(one_back[j + 1].min(row[j]) + 1);
            let is_swap = i > 0 && j > 0 && (a[i], a[i - 1]) == (b[j - 1], b[j]);
            row.push(if is_swap { plain.min(two_back[j - 1] + 1) } else { plain });
        }
        two_back = std::mem::replace(&mut one_back, row);
    }
    one_back[b.len()]
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_slip_counts_once() {
        let words = ["Sweep", "swep", "sweeep", "swaep", "swepe", "wseap", ""];
        assert_eq!(words.map(|word| super::distance(word, "sweep")), [0, 1, 1, 1, 1, 2, 5]);
    }
}

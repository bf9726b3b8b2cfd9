//! Choosing states to turn off, where recording them costs too much, and the filter that does it.

use timed_state_profile::{Arrange, SortedMap, StateId, StateInfo};

use crate::text::is_control;
use crate::units::percent;

/// What recording one state costs, in any unit.
#[derive(Clone, Copy, Debug)]
pub struct StateCost {
    /// Which state.
    pub state: StateId,
    /// Its cost.
    pub cost: f64,
}

/// The costliest states, as many as it takes to bring the others within `allowance`. Those that cost
/// nearly as much as the last of them are taken too, so that states which are alike fare alike.
#[must_use]
pub fn costliest(costs: &[StateCost], allowance: f64) -> Vec<StateId> {
    let mut costs = costs.to_vec();
    costs.arrange_by(|first, second| second.cost.total_cmp(&first.cost));
    let (mut left, mut least) = (costs.iter().map(|state| state.cost).sum::<f64>(), f64::INFINITY);
    let is_taken = |state: &&StateCost| {
        least = if left > allowance { state.cost } else { least };
        left -= state.cost;
        state.cost > 0.8 * least
    };
    costs.iter().take_while(is_taken).map(|state| state.state).collect()
}

/// `TIMED_STATE_FILTER=...` for a shell: `filter`, and then patterns that turn the states in `off` off.
/// The other states in `in_use` stay as they are.
#[must_use]
pub fn filter_line(
    filter: &str,
    states: &[StateInfo],
    in_use: impl IntoIterator<Item = StateId>,
    off: &[StateId],
) -> String {
    /// Fewer names than this are easier to read than a group with exceptions.
    const MANY: usize = 20;
    let mut is_off = vec![false; states.len()];
    off.iter().for_each(|state| is_off[state.index()] = true);
    let mut groups = SortedMap::<&str, [Vec<String>; 2]>::new();
    for state in in_use {
        let (info, is_off) = (&states[state.index()], is_off[state.index()]);
        let pattern = format!("{}{}", if is_off { '-' } else { '+' }, glob_for(&info.name));
        groups.entry(&info.group).or_default()[usize::from(is_off)].push(pattern);
    }
    // The last match wins, so a whole group is turned off before single states are named.
    let (mut patterns, mut names) = (vec![quotable(filter)], Vec::new());
    for (group, [kept, off]) in groups {
        if off.len() >= MANY && kept.len() < off.len() {
            patterns.push(format!("-group:{}", glob_for(group)));
            patterns.extend(kept);
        } else {
            names.extend(off);
        }
    }
    patterns.extend(names);
    patterns.retain(|pattern| !pattern.is_empty());
    format!("TIMED_STATE_FILTER='{}'", patterns.join(","))
}

/// Patterns with `?` for each character that cannot stand in one line between single quotes.
fn quotable(patterns: &str) -> String {
    patterns.replace(|c| c == '\'' || is_control(c), "?")
}

/// A glob that matches `name`, and that a filter reads back as it is.
fn glob_for(name: &str) -> String {
    let (lead, trail) = (name.len() - name.trim_start().len(), name.trim_end().len());
    let is_syntax = |at: usize, c: char| {
        c == ',' || c == '*' || at < lead || at >= trail || (at == 0 && name.starts_with("group:"))
    };
    let glob: String =
        name.char_indices().map(|(at, c)| if is_syntax(at, c) { '?' } else { c }).collect();
    quotable(&glob)
}

/// Where recording's time goes under a budget, each as a share of the program's time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spending {
    /// Counting calls, which sampling cannot save.
    pub counting: f64,
    /// Timing calls.
    pub timing: f64,
    /// All that recording takes.
    pub all: f64,
}

impl Spending {
    /// A clause that says what takes the time.
    #[must_use]
    pub fn reason(&self) -> String {
        let other = self.all - self.counting - self.timing;
        let (part, cause) = if self.counting >= self.timing.max(other) {
            (self.counting, "counting the calls alone")
        } else if self.timing >= other {
            (
                self.timing,
                "timing the calls that cannot be sampled (futures, traced MPI calls, and the first calls of each path)",
            )
        } else {
            (
                other,
                "other work of ours (new call paths, guards out of order, snapshots and traces)",
            )
        };
        format!(
            "recording adds {} to the program's time, and {cause} adds {}",
            percent(self.all),
            percent(part.min(self.all))
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use timed_state_profile::Filter;

    fn ids(ids: impl IntoIterator<Item = u32>) -> Vec<StateId> {
        ids.into_iter().map(StateId).collect()
    }

    #[test]
    fn only_as_many_states_are_taken_as_needed_and_those_like_the_last() {
        let costs: Vec<_> = (0..)
            .zip([1.0, 50.0, 9.0, 10.0, 2.0])
            .map(|(id, cost)| StateCost { state: StateId(id), cost })
            .collect();
        assert_eq!(costliest(&costs, 72.0), []);
        assert_eq!(costliest(&costs, 30.0), ids([1]));
        assert_eq!(costliest(&costs, 15.0), ids([1, 3, 2]));
    }

    #[test]
    fn the_line_turns_off_just_those_states_whatever_their_names() {
        let odd =
            ["Map<K, V>::get", "it's", " padded ", "group:x", "a\nb\x1b", "-x", "f<*const T>"];
        let mut states: Vec<_> = odd.iter().map(|name| StateInfo::new("odd", name)).collect();
        states.extend((0..500).map(|number| StateInfo::new("a, b", &format!("s{number}"))));
        states.extend(["kept", "filtered"].map(|name| StateInfo::new("odd", name)));
        let line = filter_line("-filtered", &states, ids(0..508), &ids(0..506));
        let quoted = line.strip_prefix("TIMED_STATE_FILTER='").unwrap().strip_suffix('\'').unwrap();
        assert!(quoted.len() < 120 && !quoted.contains(['\'', '\n', '\x1b']), "{line}");
        let filter: Filter = quoted.parse().unwrap();
        let on: Vec<_> = states
            .iter()
            .filter(|state| filter.decide(state) != Some(false))
            .map(|state| &*state.name)
            .collect();
        assert_eq!(on, ["s499", "kept"]);
    }
}

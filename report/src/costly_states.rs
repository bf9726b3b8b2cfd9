//! Choosing the states whose recording costs too much, and saying why.

use timed_state_profile::{Arrange, StateId};

use crate::units::percent;

/// The cure for functions that cost too much even to count at run time.
pub const TUNING: &str =
    "`timed-state tune` on a saved run has the next build only count the tiny functions.";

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
}

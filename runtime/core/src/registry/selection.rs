//! The filter in force, and which of its patterns have yet to match anything.

use timed_state_profile::{Filter, Rule, StateInfo};

use crate::spelling::distance;

#[derive(Default)]
pub(super) struct Selection {
    filter: Filter,
    /// Patterns that have neither matched nor been complained of.
    idle: Vec<Rule>,
}

impl Selection {
    pub(super) fn new(filter: Filter) -> Self {
        let mut idle = filter.rules().to_vec();
        idle.dedup();
        idle.retain(|rule| rule.glob() != "*");
        Self { filter, idle }
    }

    pub(super) fn filter(&self) -> &Filter {
        &self.filter
    }

    pub(super) fn decide(&mut self, state: &StateInfo) -> Option<bool> {
        self.idle.retain(|rule| !rule.matches(state));
        self.filter.decide(state)
    }

    /// One message for each pattern that matches no state. A pattern may be meant for a state that
    /// is named later, so until the `last_chance` only those that look like slips get one.
    pub(super) fn complaints(&mut self, states: &[StateInfo], last_chance: bool) -> Vec<String> {
        let mut complaints = Vec::new();
        self.idle.retain(|rule| {
            let stem = rule.glob().trim_matches('*');
            let words =
                states.iter().flat_map(|state| [(&state.name, false), (&state.group, true)]);
            let nearest = words.min_by_key(|(word, _)| distance(stem, word));
            let due = last_chance
                || nearest.is_some_and(|(word, _)| distance(stem, word) <= 2.min(stem.len() / 3));
            if due {
                let advice = nearest.map(|(word, by_group)| {
                    format!("; the nearest is {:?}", rule.with_glob(word, by_group).to_string())
                });
                complaints.push(format!(
                    "the filter's pattern {:?} matches no state{}",
                    rule.to_string(),
                    advice.unwrap_or_default()
                ));
            }
            !due
        });
        complaints
    }
}

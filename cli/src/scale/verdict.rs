//! Which state limits scaling, and why.

use timed_state_report::units::{amount, counted, fine_duration, percent};

use super::study::{Scaling, State, Study};
use super::trial::Subject;

/// A job that loses less of its time than this scales well, and nothing is blamed.
const LEAST_LOSS: f64 = 0.05;
/// A state that accounts for less of the loss than this is only the largest of many causes.
const MAIN_SHARE: f64 = 0.5;

pub(super) struct Verdict<'a> {
    pub(super) limited_by: Option<&'a State>,
    /// In whole sentences.
    pub(super) text: String,
}

impl Study {
    pub(super) fn title(&self) -> String {
        let [first, last] = [&self.sizes[0], self.largest()].map(|at| self.by.label(at.size));
        let runs = counted(self.sizes.iter().map(|at| at.repeats as u64).sum(), "run");
        format!(
            "{} scaling of {} from {first} to {last}, {runs}",
            self.scaling.name(),
            self.program
        )
    }

    pub(super) fn speed_up_name(&self) -> &'static str {
        if self.scaling == Scaling::Weak { "scaled speed-up" } else { "speed-up" }
    }

    pub(super) fn verdict(&self) -> Verdict<'_> {
        let (smallest, time) = (&self.sizes[0].time, &self.largest().time);
        let headline = format!(
            "At {} the {} is {} of an ideal {}, an efficiency of {}.",
            self.by.label(self.largest().size),
            self.speed_up_name(),
            amount(time.speed_up().unwrap_or_default().median),
            amount(time.growth),
            percent(time.efficiency().unwrap_or_default().median),
        );
        // The slowest of the smallest runs gives the mildest ideal.
        let is_noise = time.ns.min * smallest.ns.median <= time.ideal_ns * smallest.ns.max;
        let loses_time = time.lost_ns() >= LEAST_LOSS * time.ns.median;
        let worst = self.states.first().filter(|worst| loses_time && worst.last().lost_ns() > 0.0);
        let (limited_by, reason) = match worst {
            None => (None, "No state limits scaling up to this size.".to_owned()),
            Some(_) if is_noise => (
                None,
                "The repeats differ by as much as is lost, so no state can be blamed.".to_owned(),
            ),
            Some(worst) => {
                let (state, reason) = self.blame(worst);
                (Some(state), reason)
            }
        };
        Verdict { limited_by, text: format!("{headline} {reason}") }
    }

    /// `worst` is the state that loses most.
    fn blame<'a>(&'a self, worst: &'a State) -> (&'a State, String) {
        let lost_ns = worst.last().lost_ns();
        let lateness =
            self.lateness.as_ref().filter(|late| worst.spent.can_wait && late.ns > lost_ns / 2.0);
        let cause =
            lateness.and_then(|late| self.states.iter().find(|state| state.subject == late.cause));
        let share = self.share_of_loss(worst).unwrap_or(0.0).min(1.0);
        let limits = if share < MAIN_SHARE {
            "Several states limit scaling, most of all"
        } else {
            "Scaling is limited by"
        };
        let ideal = match worst.last().ideal_ns {
            0.0 => format!("none at {}", self.by.label(self.sizes[0].size)),
            ns => format!("an ideal {}", fine_duration(ns)),
        };
        let figures = format!(
            "takes {} against {ideal}, which is {} of the time that is lost",
            fine_duration(worst.last().ns.median),
            percent(share)
        );
        match cause {
            Some(cause) => (
                cause,
                format!(
                    "{limits} {}: ranks wait for whichever is late in it. {} {figures}.",
                    cause.label, worst.label
                ),
            ),
            None => (worst, format!("{limits} {}: it {figures}. {}", worst.label, self.why(worst))),
        }
    }

    fn why(&self, state: &State) -> String {
        let (spent, ranks) = (&state.spent, self.largest().ranks);
        let mean_ns = state.sum_ns / ranks as f64;
        let is_uneven = state.last().ns.median - mean_ns > state.last().lost_ns() / 2.0;
        let reason = if spent.can_wait {
            let one = if ranks > 1 { "rank" } else { "thread" };
            format!("Even the {one} that has most work spends that long in it.")
        } else if ranks > 1 && state.last().ns.median > 0.9 * state.sum_ns {
            format!("It is a serial part: rank {} does nearly all of it.", spent.rank)
        } else if spent.is_on_one_thread {
            "It is a serial part: it runs on one thread.".to_owned()
        } else if is_uneven {
            let (whose, kind) = match (ranks, self.largest().threads) {
                (1, _) => ("its busiest thread".to_owned(), "thread"),
                (_, threads) => (
                    format!("rank {}", spent.rank),
                    if threads > ranks { "thread" } else { "rank" },
                ),
            };
            format!(
                "It is imbalanced: that is the time of {whose}, and the mean {kind} needs {}.",
                fine_duration(mean_ns)
            )
        } else if self.scaling == Scaling::Weak {
            "Its work grows faster than the size, or it competes for memory or another shared resource.".to_owned()
        } else {
            "Its work is not divided, or it competes for memory or another shared resource."
                .to_owned()
        };
        match (&state.function, &state.subject) {
            (Some(function), _) => {
                format!("{reason} Stack samples put the largest part of the loss in {function}.")
            }
            (None, Subject::Untimed) => {
                format!(
                    "{reason} That time is in no state; runs with TIMED_STATE_STACKS=1 show its code."
                )
            }
            (None, Subject::State { .. }) => reason,
        }
    }
}

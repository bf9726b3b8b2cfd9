//! The recorder's part in a trace.

use timed_state_profile::trace::Mark;

use super::event::Word;
use super::replay::Recorder;
use crate::clock;

impl Recorder {
    /// For the owner.
    pub(crate) fn mark(&mut self, mark: Mark) {
        if let Some(tracer) = &mut self.tracer {
            // These are known only after their call, and belong to its entry. Zero is raised to that time.
            tracer.events.mark(
                mark,
                if matches!(mark, Mark::Send { .. } | Mark::Join(_)) { 0 } else { clock::now() },
            );
        }
        self.spill_if_full();
    }

    /// Hands on the trace's events so far. Any thread may call it.
    pub(crate) fn spill(&mut self) {
        if self.tracer.as_mut().is_some_and(|tracer| !tracer.spill()) {
            self.tracer = None;
        }
    }

    /// Spills if it is time to, in a state of its own. For the owner, and not between reading the
    /// clock for an event and appending it.
    #[inline]
    pub(crate) fn spill_if_full(&mut self) {
        let Some(state) =
            self.tracer.as_ref().filter(|tracer| tracer.is_full()).map(|tracer| tracer.spilling)
        else {
            return;
        };
        let (word, last_ended) = (Word::call(state, 1), self.last_ended);
        self.enter(word, clock::now());
        self.spill();
        self.exit(word.exit(), clock::now());
        self.last_ended = last_ended;
    }
}

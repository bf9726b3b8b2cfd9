//! Calls that do not nest. One that ends beneath others ends those too, unless they can go on: then
//! they move to the path that they would have had without it.

use timed_state_profile::Incident;

use super::event::{Extent, Word};
use super::frames::{Frame, Timing, is_guard};
use super::paths::ADOPTED;
use super::replay::Recorder;

/// About a microsecond: ample for dropping the temporaries of an expression.
const MOMENT_TICKS: u64 = 2048;

impl Frame {
    fn is_exact(&self) -> bool {
        self.timing == Timing::Timed && self.word.weight() == 1
    }
}

impl Recorder {
    #[cold]
    pub(super) fn exit_out_of_order(&mut self, word: Word, end: u64) {
        let is_it = |&at: &usize| self.stack[at].word.exit() == word;
        let found = if is_guard(word) {
            self.guards.iter().copied().rfind(is_it)
        } else {
            (0..self.stack.len()).rfind(is_it)
        };
        let Some(at) = found else { return };
        if self.trade_with_innermost(at) {
            return self.end_call(Some(end));
        }
        // An untimed exit has no time; the latest entry is the closest that is known.
        let end = if word.is_untimed() { self.latest_entry() } else { end };
        let (ending, mut moving) = (self.stack[at], Vec::new());
        let above = self.stack.len() - at - 1;
        for top in (at + 1..self.stack.len()).rev() {
            let frame = self.stack[top];
            if frame.word.extent() == Extent::Span || is_guard(word) {
                let ticks = self.charge_until(top, Some(end));
                moving
                    .push(Frame { carried: frame.carried.saturating_add_unsigned(ticks), ..frame });
                self.pop(end);
            } else {
                self.incidents.add(Incident::GuardCut, 1);
                self.end_call(Some(end));
            }
        }
        self.end_call(Some(end).filter(|_| !word.is_untimed()));
        moving.iter().rev().for_each(|&frame| self.move_on(frame, end));
        if let ([only], 1, Extent::Lexical) = (&moving[..], above, word.extent())
            && !only.seen
            && [only, &ending].iter().all(|frame| frame.is_child && frame.is_exact())
        {
            self.outlived = Some(only.path);
        }
    }

    /// A `Vec` drops its guards oldest first. If they are of one state, it makes no difference to the
    /// path which of them ends, so the call at `at` takes the innermost's frame and nothing need move.
    fn trade_with_innermost(&mut self, at: usize) -> bool {
        let path = self.stack[at].path;
        let alike = |frame: &Frame| frame.path == path && is_guard(frame.word) && frame.is_exact();
        if self.paths.all[path as usize].state == ADOPTED || !self.stack[at..].iter().all(alike) {
            return false;
        }
        let [old, .., new] = &mut self.stack[at..] else { return false };
        let later = new.start.wrapping_sub(old.start) as i64;
        (old.carried, new.carried) =
            (new.carried.wrapping_sub(later), old.carried.wrapping_add(later));
        std::mem::swap(&mut old.word, &mut new.word);
        true
    }

    /// Opens a call again, below whatever is now innermost.
    fn move_on(&mut self, frame: Frame, start: u64) {
        if self.paths.all[frame.path as usize].state == ADOPTED {
            return self.push_adopted(frame.word, frame.path, start);
        }
        let path = self.open(frame.word, start, frame.timing);
        if let Some(moved) = self.stack.last_mut() {
            (moved.carried, moved.seen) = (frame.carried, frame.seen);
        }
        // The count goes where the duration will, unless a snapshot has shown it where it is.
        if !frame.seen && !frame.word.is_resumed() {
            self.paths.all[frame.path as usize].calls -= 1;
            self.paths.all[path as usize].calls += 1;
        }
    }

    /// In `timed!("push", queue.lock().push(1))`, the lock's guard is a temporary, and drops a moment
    /// after the state around it has ended. Such a call goes back below its caller, which gains that
    /// moment. False if the innermost call, which ends at `end`, went on for longer.
    #[cold]
    pub(super) fn end_with_its_caller(&mut self, end: u64) -> bool {
        let (Some(origin), Some(&frame)) = (self.outlived, self.stack.last()) else { return false };
        let (ticks, all) = (end.wrapping_sub(frame.start), &mut self.paths.all);
        if ticks > MOMENT_TICKS {
            return false;
        }
        all[frame.path as usize].calls -= 1;
        let path = &mut all[origin as usize];
        (path.calls, path.total) = (path.calls + 1, path.total.wrapping_add_unsigned(ticks));
        path.durations.record(ticks.saturating_add_signed(frame.carried));
        let caller = path.parent as usize;
        all[caller].total = all[caller].total.wrapping_add_unsigned(ticks);
        self.pop(end);
        true
    }
}

//! Open calls, and how their time is charged.
//!
//! A call of a state that is already open goes to the path where it is open, so recursion does not
//! grow the tree. Only the outermost call adds to that path's total. Self time is the total less the
//! children's totals, so any call that does not come from its parent path sets that right:
//!
//! ```text
//! calls    a [--------------------------]     a.total += 28
//!          b    [--------------------]        b.total += 22
//!          a        [----------]              a.adjustment += 12, b.adjustment -= 12
//! self     a = 28 + 12 - 22 = 18,  b = 22 - 12 = 10
//! ```

use timed_state_profile::Incident;

use super::edges::Target;
use super::event::{Extent, Word};
use super::paths::{ADOPTED, ROOT};
use super::replay::Recorder;

/// The most guards and spans open on one thread. It bounds the memory of forgetting them in a loop,
/// and the search for one that ends out of order.
pub(super) const MAX_GUARDS: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timing {
    /// Timed, and standing for `word.weight()` calls.
    Timed,
    /// Only counted.
    Counted,
    /// Only counted so far, and seen open once, at `start`.
    Sighted,
    /// Sampled or counted, and seen open twice. Such a call is too long to stand for others, or to
    /// be estimated from them, so it stands for itself.
    Long,
}

/// How `replay_ordinary` may end a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shortcut {
    /// It may not.
    None,
    /// As a call from its parent path.
    Child,
    /// As a call from its own path, which changes no total and no self time.
    Recursive,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// The event that began the call.
    pub(super) word: Word,
    /// When it came to this path.
    pub(super) start: u64,
    /// Ticks since then that a snapshot has had charged already.
    pub(super) charged: i64,
    /// What to add to the ticks since `start` for its length, as when it was on another path before.
    pub(super) carried: i64,
    pub(super) path: u32,
    /// See `Paths::step`.
    pub(super) detour: Option<u32>,
    /// The height of the stack with the latest adopted path on top, or 0.
    pub(super) floor: u32,
    pub(super) is_child: bool,
    pub(super) timing: Timing,
    /// Whether a snapshot has seen it open.
    pub(super) seen: bool,
    /// Whether its entry is in the trace.
    pub(super) traced: bool,
    pub(super) shortcut: Shortcut,
}

impl Frame {
    /// A frame for a timed call that has nothing unusual about it.
    #[inline(always)]
    pub(super) fn ordinary(word: Word, start: u64, to: Target, floor: u32, traced: bool) -> Self {
        let (path, is_child, shortcut) =
            (to.path, to.is_child, if to.is_child { Shortcut::Child } else { Shortcut::Recursive });
        Self {
            word,
            start,
            charged: 0,
            carried: 0,
            path,
            detour: None,
            floor,
            is_child,
            timing: Timing::Timed,
            seen: false,
            traced,
            shortcut,
        }
    }

    /// The call's length as of the last `advance`.
    pub(super) fn ticks(&self) -> u64 {
        (self.charged as u64).saturating_add_signed(self.carried)
    }
}

impl Recorder {
    #[inline(always)]
    pub(super) fn enter(&mut self, word: Word, start: u64) {
        let timing = if word.is_untimed() { Timing::Counted } else { Timing::Timed };
        let path = self.open(word, start, timing);
        self.paths.all[path as usize].calls += u64::from(!word.is_resumed());
        if is_guard(word) && self.guards.len() > MAX_GUARDS as usize {
            self.incidents.add(Incident::TooManyOpen, 1);
            self.pop(start);
        }
    }

    /// Pushes a frame, and returns its path.
    #[inline(always)]
    pub(super) fn open(&mut self, word: Word, start: u64, timing: Timing) -> u32 {
        let (from, mut detour, floor) = self
            .stack
            .last()
            .map_or((ROOT, None, 0), |caller| (caller.path, caller.detour, caller.floor));
        let to = self.paths.step(from, word.state(), detour);
        if !to.is_child && to.path != from {
            detour = Some(floor);
        }
        if !to.is_child && self.paths.is_folded(to.path) {
            self.incidents.add(Incident::PathFolded, 1);
        }
        let is_child = to.is_child && self.paths.all[to.path as usize].open_at == 0;
        let tracer = self.tracer.as_mut().filter(|_| timing == Timing::Timed);
        let traced = tracer.map(|tracer| tracer.events.enter(word.state(), start)).is_some();
        self.push(Frame {
            detour,
            is_child,
            timing,
            shortcut: Shortcut::None,
            ..Frame::ordinary(word, start, to, floor, traced)
        });
        to.path
    }

    #[inline(always)]
    fn push(&mut self, frame: Frame) {
        self.outlived = None;
        if is_guard(frame.word) {
            self.guards.push(self.stack.len());
        }
        self.stack.push(frame);
        let path = &mut self.paths.all[frame.path as usize];
        if path.open_at == 0 {
            path.open_at = self.stack.len() as u32;
        }
    }

    #[inline(always)]
    pub(super) fn pop(&mut self, end: u64) {
        let height = self.stack.len() as u32;
        self.outlived = None;
        if let Some(frame) = self.stack.pop() {
            if is_guard(frame.word) {
                self.guards.pop();
            }
            if frame.traced
                && let Some(tracer) = &mut self.tracer
            {
                tracer.events.exit(end);
            }
            let path = &mut self.paths.all[frame.path as usize];
            if path.open_at == height {
                path.open_at = 0;
            }
        }
    }

    #[inline(always)]
    pub(super) fn exit(&mut self, word: Word, end: u64) {
        match self.stack.last() {
            Some(top) if top.word.exit() == word => {
                if self.outlived.is_some() && self.end_with_its_caller(end) {
                    return;
                }
                self.end_call(Some(end).filter(|_| !word.is_untimed()))
            }
            _ => self.exit_out_of_order(word, end),
        }
    }

    /// Ends the innermost call, at `end` if that is known.
    #[inline(always)]
    pub(super) fn end_call(&mut self, end: Option<u64>) {
        let at = self.stack.len() - 1;
        let frame = &self.stack[at];
        let (word, path, timing, carried) = (frame.word, frame.path, frame.timing, frame.carried);
        let ticks = self.charge_until(at, end);
        self.last_ended = path;
        if timing == Timing::Timed && word.weight() == 1 {
            // A future tells its length itself, when it is done.
            if word.extent() != Extent::Poll {
                self.paths.all[path as usize]
                    .durations
                    .record(ticks.saturating_add_signed(carried));
            }
        } else {
            self.end_sampled(at, ticks);
        }
        self.pop(end.unwrap_or(0));
    }

    fn end_sampled(&mut self, at: usize, ticks: u64) {
        let frame = self.stack[at];
        let path = &mut self.paths.all[frame.path as usize];
        let outermost = path.open_at as usize == at + 1;
        let (whole, weight) = (ticks.saturating_add_signed(frame.carried), frame.word.weight());
        match frame.timing {
            Timing::Long => path.durations.record(whole),
            Timing::Counted | Timing::Sighted if outermost => path.untimed += 1,
            Timing::Counted | Timing::Sighted => {
                let extra = path.extra();
                (extra.untimed_inner, extra.recursed) = (extra.untimed_inner + 1, true);
            }
            Timing::Timed => {
                path.durations.record_many(whole, weight);
                if outermost {
                    let untimed = path.untimed;
                    path.extra().samples.add(whole, weight, untimed);
                }
                if !frame.is_child {
                    // The calls that this one stands for have to move self time as it did.
                    self.adjust(at, (ticks as i64).wrapping_mul(i64::from(weight - 1)));
                }
            }
        }
    }

    /// Charges the frame at `at` up to `end`, and returns its ticks on this path.
    #[inline(always)]
    pub(super) fn charge_until(&mut self, at: usize, end: Option<u64>) -> u64 {
        let frame = &mut self.stack[at];
        let Some(end) = end.filter(|_| matches!(frame.timing, Timing::Timed | Timing::Long)) else {
            return frame.charged as u64;
        };
        let mut ticks = end.wrapping_sub(frame.start) as i64;
        if ticks < 0 {
            self.incidents.add(Incident::ClockWentBack, 1);
            ticks = 0;
        }
        // Negative where a snapshot read the clock just after the call had.
        let more = ticks - std::mem::replace(&mut frame.charged, ticks);
        let (is_child, path) = (frame.is_child, &mut self.paths.all[frame.path as usize]);
        if path.open_at as usize == at + 1 {
            path.total = path.total.wrapping_add(more);
        }
        if !is_child {
            self.adjust(at, more);
        }
        ticks as u64
    }

    /// Moves `ticks` of self time from the caller of the frame at `at` to the frame's own path.
    #[inline]
    fn adjust(&mut self, at: usize, ticks: i64) {
        let (own, caller) =
            (self.stack[at].path, at.checked_sub(1).map_or(ROOT, |below| self.stack[below].path));
        let all = &mut self.paths.all;
        // An outermost call is in the path's total, which its parent would wrongly lose.
        let gains = if all[own as usize].open_at as usize == at + 1 {
            all[own as usize].parent
        } else {
            own
        };
        all[gains as usize].adjustment = all[gains as usize].adjustment.wrapping_add(ticks);
        all[caller as usize].adjustment = all[caller as usize].adjustment.wrapping_sub(ticks);
    }

    /// Opens `path`, one marked `ADOPTED`, wherever the thread is.
    pub(super) fn push_adopted(&mut self, word: Word, path: u32, start: u64) {
        let floor = self.stack.len() as u32 + 1;
        // If the thread is at work for the same path further down, paths below may be open.
        let detour = (self.paths.all[path as usize].open_at != 0 || self.paths.is_folded(path))
            .then_some(floor);
        let frame = Frame::ordinary(word, start, Target { path, is_child: false }, floor, false);
        self.push(Frame { detour, shortcut: Shortcut::None, ..frame });
    }

    /// The latest moment at which an open call is known to have been open.
    pub(crate) fn latest_entry(&self) -> u64 {
        self.stack
            .iter()
            .map(|frame| frame.start.wrapping_add(frame.charged as u64))
            .max()
            .unwrap_or(0)
    }

    /// Charges every open call up to `now`. `period` is given by a caller that looks that often.
    pub(crate) fn advance(&mut self, now: u64, period: Option<u64>) {
        self.outlived = None;
        for at in 0..self.stack.len() {
            let frame = &mut self.stack[at];
            match frame.timing {
                Timing::Counted => (frame.timing, frame.start) = (Timing::Sighted, now),
                Timing::Sighted => {
                    // It began before it was first seen and will end after it is last seen: by half a
                    // period each, on average.
                    let unseen = period.unwrap_or(now.saturating_sub(frame.start));
                    let extra = self.paths.all[frame.path as usize].extra();
                    extra.samples.blur(unseen);
                    extra.untimed_inner += 1;
                    (frame.timing, frame.start) =
                        (Timing::Long, frame.start.saturating_sub(period.unwrap_or(0)));
                }
                Timing::Timed if frame.seen && frame.word.weight() > 1 => {
                    frame.timing = Timing::Long
                }
                Timing::Timed | Timing::Long => {}
            }
            (frame.seen, frame.shortcut) = (true, Shortcut::None);
            // `now` may come from another core, or from just before the call began.
            let until = now.max(frame.start);
            self.charge_until(at, Some(until));
        }
    }

    /// Ends every open call, for a thread or a process that will not return from them.
    pub(crate) fn end_all(&mut self, now: u64) {
        while let Some(top) = self.stack.last() {
            self.end_call(Some(now.max(top.start)));
        }
    }

    /// Forgets what was measured, and keeps the open calls as if they began `now`.
    pub(crate) fn restart(&mut self, now: u64) {
        let old = std::mem::take(self);
        for frame in
            old.stack.iter().filter(|frame| old.paths.all[frame.path as usize].state != ADOPTED)
        {
            self.enter(frame.word, now);
        }
    }
}

#[inline(always)]
pub(super) fn is_guard(word: Word) -> bool {
    matches!(word.extent(), Extent::Guard | Extent::Span)
}

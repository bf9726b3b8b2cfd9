//! Replay's inner loop, for the calls that nearly all are: timed exactly or only counted, entered
//! from their parent path or directly recursive, and ended in order. It does what `frames` would,
//! and stops at anything else.

use super::durations::Durations;
use super::event::{Extent, Note, Word};
use super::frames::{Frame, Shortcut};
use super::log::Entry;
use super::paths::{Paths, ROOT};
use super::replay::Recorder;
use crate::trace::Tracer;

impl Recorder {
    /// Returns the entries that are left, the oldest last.
    #[inline(never)]
    pub(super) fn replay_ordinary<'a, const TRACED: bool>(
        &mut self,
        mut entries: &'a [Entry],
    ) -> &'a [Entry] {
        let (mut from, floor) = match self.stack.last() {
            Some(frame) if frame.detour.is_some() || self.outlived.is_some() => return entries,
            Some(frame) => (frame.path, frame.floor),
            None => (ROOT, 0),
        };
        let (Paths { all, edges, .. }, stack) = (&mut self.paths, &mut self.stack);
        let (all, edges, mut tracer) =
            (all.as_mut_slice(), edges.view(), self.tracer.as_deref_mut().filter(|_| TRACED));
        while let [rest @ .., entry] = entries {
            let (word, value) = (Word(entry.word()), entry.value());
            if word.is_exact_entry() {
                let Some(to) =
                    edges.get(from, word.state()).filter(|to| to.is_child || to.path == from)
                else {
                    break;
                };
                let Some(path) = all.get_mut(to.path as usize) else { break };
                match rest {
                    // A call with nothing inside it needs no frame.
                    [rest @ .., exit] if exit.word() == word.exit().0 => {
                        let ticks = exit.value().wrapping_sub(value);
                        if word.extent() == Extent::Poll || !path.durations.try_record(ticks) {
                            break;
                        }
                        if let Some(tracer) = &mut tracer {
                            tracer.events.call(word.state(), value, exit.value());
                        }
                        let (left, more) = match rest.last() {
                            Some(next) if next.word() == word.0 => repeat::<TRACED>(
                                word,
                                rest,
                                &mut path.durations,
                                tracer.as_deref_mut(),
                            ),
                            _ => (rest, 0),
                        };
                        path.calls += (rest.len() - left.len()) as u64 / 2;
                        path.total = path.total.wrapping_add(if to.is_child {
                            ticks.wrapping_add(more) as i64
                        } else {
                            0
                        });
                        entries = left;
                    }
                    // Nor does one that only moves a message.
                    [rest @ .., exit, inside]
                        if exit.word() == word.exit().0
                            && to.is_child
                            && word.extent() == Extent::Lexical
                            && is_message(inside) =>
                    {
                        let ticks = exit.value().wrapping_sub(value);
                        let Some((note, payload)) = Word(inside.word())
                            .as_note()
                            .filter(|_| path.durations.try_record(ticks))
                        else {
                            break;
                        };
                        path.note(note, payload, inside.value(), &mut self.peers);
                        if let Some(tracer) = &mut tracer {
                            tracer.events.call(word.state(), value, exit.value());
                        }
                        (path.total, entries) = (path.total.wrapping_add(ticks as i64), rest);
                    }
                    _ if word.extent() == Extent::Lexical => {
                        stack.push(Frame::ordinary(word, value, to, floor, TRACED));
                        if to.is_child {
                            path.open_at = stack.len() as u32;
                        }
                        if let Some(tracer) = &mut tracer {
                            tracer.events.enter(word.state(), value);
                        }
                        (from, entries) = (to.path, rest);
                    }
                    _ => break,
                }
                path.calls += 1;
            } else if word.is_untimed_entry() {
                let Some(path) = edges
                    .get(from, word.state())
                    .filter(|to| to.is_child && value % 2 == 0)
                    .and_then(|to| all.get_mut(to.path as usize))
                else {
                    break;
                };
                (path.calls, path.untimed, entries) =
                    (path.calls + value / 2, path.untimed + value / 2, rest);
            } else {
                let Some(top) = stack
                    .last()
                    .filter(|top| top.shortcut != Shortcut::None && top.word.exit() == word)
                else {
                    break;
                };
                let ticks = value.wrapping_sub(top.start);
                let Some(path) = all.get_mut(from as usize) else { break };
                if !path.durations.try_record(ticks) {
                    break;
                }
                if top.shortcut == Shortcut::Child {
                    (path.total, path.open_at, from) =
                        (path.total.wrapping_add(ticks as i64), 0, path.parent);
                }
                if let Some(tracer) = tracer.as_mut().filter(|_| top.traced) {
                    tracer.events.exit(value);
                }
                stack.pop();
                entries = rest;
            }
        }
        entries
    }
}

#[inline(always)]
fn is_message(entry: &Entry) -> bool {
    matches!(Word(entry.word()).as_note(), Some((Note::Sent | Note::Received, _)))
}

/// Takes further calls like the last, as a loop makes them, without looking up their path again.
/// Returns the entries that are left, and the calls' ticks.
#[inline(never)]
fn repeat<'a, const TRACED: bool>(
    word: Word,
    mut entries: &'a [Entry],
    durations: &mut Durations,
    mut tracer: Option<&mut Tracer>,
) -> (&'a [Entry], u64) {
    let mut sum = 0_u64;
    while let [rest @ .., exit, entry] = entries {
        let (start, end) = (entry.value(), exit.value());
        if entry.word() != word.0
            || exit.word() != word.exit().0
            || !durations.try_record(end.wrapping_sub(start))
        {
            break;
        }
        if TRACED && let Some(tracer) = &mut tracer {
            tracer.events.call(word.state(), start, end);
        }
        (entries, sum) = (rest, sum.wrapping_add(end.wrapping_sub(start)));
    }
    (entries, sum)
}

//! The runtime's own log, under every interleaving and every stale load that loom can make.

#![cfg(test)]

#[path = "../../../runtime/src/recorder/log.rs"]
mod log;

use loom::sync::{Arc, Mutex};

use self::log::{Cursor, Log};

/// Words from here up may grow. They count in their low bits as well as in their value, as tallies do.
const RUN: u64 = 1 << 8;

#[derive(Clone, Copy)]
enum Step {
    /// An entry that never changes.
    Call(u64),
    /// One more in the run with this number, which grows in place if it is the newest entry.
    Count(u64),
}

/// The events read, as `[word, value]`. Neighbours of one run are summed, since a reset may split it.
#[derive(Default, Debug, PartialEq)]
struct Seen(Vec<[u64; 2]>);

impl Seen {
    fn grow(&mut self, [word_before, before]: [u64; 2], [word, value]: [u64; 2]) {
        let (run, count) = (word / RUN, word % RUN - word_before % RUN);
        match self.0.last_mut() {
            Some(last) if last[0] / RUN == run => {
                *last = [last[0] + count, last[1] + value - before];
            }
            _ => self.0.push([run * RUN + count, value - before]),
        }
    }

    fn add(&mut self, entry: [u64; 2]) {
        if entry[0] >= RUN { self.grow([0, 0], entry) } else { self.0.push(entry) }
    }
}

/// Uses the log as the runtime's `Slot` does.
struct Slot {
    log: Log,
    reader: Mutex<(Cursor, Seen)>,
}

impl Slot {
    fn read(&self, reset: bool) {
        let (cursor, seen) = &mut *self.reader.lock().unwrap();
        let news = self.log.news(cursor, |word| word >= RUN);
        news.grown.inspect(|&[before, now]| seen.grow(before, now));
        news.entries.iter().rev().for_each(|entry| seen.add([entry.word(), entry.value()]));
        news.growing.inspect(|&now| seen.grow([0, 0], now));
        if reset {
            self.log.reset(cursor);
        }
    }

    fn take(&self, step: Step) {
        let [word, value] = step.entry();
        match (step, self.log.newest()) {
            (Step::Count(run), Some(entry)) if entry.word() / RUN == run => {
                // The runtime has both ways of growing.
                if run == 1 {
                    entry.set(entry.word() + 1, entry.value() + value);
                } else {
                    entry.set_value(entry.value() + value);
                }
            }
            _ => {
                if self.log.vacancy().is_none() {
                    self.read(true);
                }
                self.log.vacancy().unwrap().fill(word, value);
            }
        }
    }
}

impl Step {
    fn entry(self) -> [u64; 2] {
        match self {
            Step::Call(word) => [word, word * 10],
            Step::Count(run) => [run * RUN + u64::from(run == 1), 7],
        }
    }
}

/// One thread takes `steps` while another reads twice.
fn check(steps: &'static [Step]) {
    loom::model(move || {
        let slot = Arc::new(Slot { log: Log::full(), reader: Mutex::default() });
        slot.read(true);
        let owner = loom::thread::spawn({
            let slot = slot.clone();
            move || steps.iter().for_each(|&step| slot.take(step))
        });
        slot.read(false);
        slot.read(false);
        owner.join().unwrap();
        slot.read(false);

        let mut expected = Seen::default();
        steps.iter().for_each(|step| expected.add(step.entry()));
        assert_eq!(slot.reader.lock().unwrap().1, expected);
    });
}

#[test]
fn calls_are_read_once_and_in_order_across_resets() {
    check(&[Step::Call(1), Step::Call(2), Step::Call(3), Step::Call(4), Step::Call(5)]);
}

#[test]
fn all_growth_is_read_before_the_next_entry() {
    check(&[Step::Count(1), Step::Count(1), Step::Call(1)]);
}

#[test]
fn a_run_grows_in_a_full_log_and_another_follows_the_reset() {
    check(&[Step::Call(1), Step::Count(2), Step::Count(2), Step::Count(3), Step::Count(3)]);
}

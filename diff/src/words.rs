//! The sentences with which a comparison begins.

use timed_state_report::units::{counted, fine_duration};

use super::student::{MOST_RUNS, signed};
use super::{Change, Diff, Line, Subject, Verdict};

/// A sentence names no more rows than this.
const MAX_NAMED: usize = 4;

impl Verdict {
    pub(super) fn word(self) -> &'static str {
        match self {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::Added => "added",
            Verdict::Removed => "removed",
            Verdict::CannotTell => "cannot tell",
            Verdict::Unchanged => "unchanged",
        }
    }
}

impl Change {
    /// It is empty for a time that was none before.
    pub(super) fn interval(self) -> String {
        let end = |fraction: f64| {
            if fraction < 10.0 { format!("{:+.0}%", fraction * 100.0) } else { signed(fraction) }
        };
        if self.high > 1e6 {
            String::new()
        } else {
            format!("{} to {}", end(self.low), end(self.high))
        }
    }
}

impl Line {
    /// For example `+12.0% (+9% to +15%)`.
    fn change_in_words(&self) -> String {
        let words = |change: Change| format!("{} ({})", signed(change.figure), change.interval());
        self.change.map(words).unwrap_or_default()
    }

    fn times_in_words(&self) -> String {
        let [before, now] = self.ns.map(fine_duration);
        format!("{before} to {now}")
    }

    /// For example `sweep +120 ms (+12.0%)`.
    fn move_in_words(&self) -> String {
        let how = match (self.verdict, self.change) {
            (Verdict::Removed, _) => "gone".to_owned(),
            (_, Some(change)) if self.ns[0] > 0.0 => signed(change.figure),
            _ => "new".to_owned(),
        };
        let sign = if self.moved_ns() < 0.0 { '-' } else { '+' };
        format!("{} {sign}{} ({how})", self.label, fine_duration(self.moved_ns().abs()))
    }
}

impl Diff {
    /// How the comparison stands, in a few words.
    #[must_use]
    pub fn progress(&self) -> String {
        let line = if self.is_disturbed() { &self.undisturbed } else { &self.wall };
        format!("{}, {}", line.times_in_words(), line.change_in_words())
    }

    /// The verdict on the whole run.
    pub(super) fn headline(&self) -> String {
        let word = self.wall.verdict.word();
        let cpu =
            self.sums.iter().find(|line| line.subject == Subject::Cpu && line.change.is_some());
        let mut text = format!(
            "{}{}{}: wall time {}, {}{}.",
            if self.name.is_empty() { String::new() } else { format!("{}: ", self.name) },
            word[..1].to_uppercase(),
            &word[1..],
            self.wall.times_in_words(),
            self.wall.change_in_words(),
            cpu.map(|cpu| format!("; CPU time {}", cpu.change_in_words())).unwrap_or_default(),
        );
        if self.is_disturbed() {
            text += &format!(
                " Other processes got in the way, so the verdict is on the time without that: {}, {}.",
                self.undisturbed.times_in_words(),
                self.undisturbed.change_in_words()
            );
        }
        match self.runs_needed() {
            Some(runs) => text + &format!(" About {runs} runs of each side would settle it."),
            None if self.wall.verdict == Verdict::CannotTell => {
                text + &format!(" It would take over {MOST_RUNS} runs of each side to settle it.")
            }
            None => text,
        }
    }

    /// Whether the reader would come to another verdict, or another figure, from the wall time as it is.
    fn is_disturbed(&self) -> bool {
        self.wall.change.zip(self.undisturbed.change).is_some_and(|(whole, judged)| {
            whole.verdict(self.threshold) != self.wall.verdict
                || (whole.figure - judged.figure).abs() > self.threshold / 2.0
        })
    }

    /// The `lines` that have changed, the largest change first.
    fn moves<'a>(&self, lines: impl Iterator<Item = &'a Line>) -> Option<String> {
        let has_moved = |line: &&Line| {
            line.verdict < Verdict::CannotTell && line.moved_ns().abs() >= self.least_ns()
        };
        let mut moved: Vec<_> = lines.filter(has_moved).collect();
        moved.sort_by(|a, b| b.moved_ns().abs().total_cmp(&a.moved_ns().abs()));
        let mut named: Vec<_> =
            moved.iter().take(MAX_NAMED).map(|line| line.move_in_words()).collect();
        named.extend(
            (moved.len() > MAX_NAMED).then(|| format!("and {} more", moved.len() - MAX_NAMED)),
        );
        Some(named.join(", ")).filter(|text| !text.is_empty())
    }

    /// The headline, what explains it, and what the reader has to know.
    pub(super) fn paragraphs(&self) -> Vec<String> {
        let cause =
            self.costly_part().filter(|_| self.wall.verdict != Verdict::Slower).map(|part| {
                format!(
                    "{} is slower, and no other part has made up for it. That is a regression.",
                    part.label
                )
            });
        let explanation = [
            self.moves(self.parts.iter()).map(|named| format!("By state: {named}.")),
            self.moves(self.account()).map(|named| format!("By kind of time: {named}.")),
            cause,
        ];
        let [before, now] = self.runs.map(|runs| counted(runs as u64, "run"));
        let basis = match self.runs {
            [1, 1] => None,
            _ if self.are_paired => {
                Some(format!("Times are means of {before} a side, which took turns."))
            }
            _ => Some(format!("Times are means of {before} before, and of {now} now.")),
        };
        let sentences = [Some(self.headline())].into_iter().chain(explanation).chain([basis]);
        sentences
            .flatten()
            .chain(self.remarks.iter().cloned())
            .chain(self.amounts.sentences())
            .collect()
    }
}

//! A rank's place in the hidden folder where its job meets.
//!
//! Ranks form groups of 64, those form groups of 64 in turn, and so on. Each group is a folder, and its *leader* is
//! the lowest rank that has come. So no rank reads more than 64 files on each level, and no rank needs any other.
//!
//! ```text
//! MEETING/0/5         what rank 5 had measured when it came to MPI_Finalize
//! MEETING/0/5.last    what it had at its exit
//! MEETING/1.last      the same for ranks 64 to 127, merged by their leader
//! ```

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use crate::storage::{self, Outlasts};

const GROUP: u32 = 64;
/// `MPI_Finalize` is nearly a barrier, so a rank that has not come this long after it will not come.
const GRACE: Duration = Duration::from_secs(1);

/// What ranks hand to their leaders.
pub(super) trait Share {
    fn encode(&self) -> Vec<u8>;

    /// Adds the share that is in `file`.
    fn absorb(&mut self, file: &Path, bytes: &[u8]);
}

/// How a rank has left the meeting.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Departure {
    /// Its share is that of all who have come.
    Leads,
    HandedOver,
    /// Its leader has gone on without it.
    TooLate,
}

#[derive(Clone)]
pub(super) struct Seat {
    pub(super) meeting: PathBuf,
    pub(super) rank: u32,
    pub(super) size: u32,
}

/// A member of a group.
struct Member {
    number: u32,
    has_left: bool,
}

/// Asks `is_done` ever less often, until it is true or `deadline` has passed.
pub(super) fn poll(deadline: Instant, mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() && Instant::now() < deadline {
        let pause =
            (began.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(250));
        std::thread::sleep(pause);
    }
}

/// Listing a folder makes NFS ask its server, while it may remember for a minute that one file is missing.
fn members(group: &Path) -> io::Result<Vec<Member>> {
    let mut found = [None; GROUP as usize];
    for entry in fs::read_dir(group)? {
        let name = entry?.file_name();
        let name = name.to_str().unwrap_or_default();
        if let Ok(number) = name.trim_end_matches(".last").parse::<u32>() {
            let (_, has_left) = found[(number % GROUP) as usize].get_or_insert((number, false));
            *has_left |= name.ends_with(".last");
        }
    }
    Ok(found.into_iter().flatten().map(|(number, has_left)| Member { number, has_left }).collect())
}

/// Gives `take` the latest files of `member`, or else those of the ranks below it.
fn visit(group: &Path, member: &Member, level: u32, take: &mut dyn FnMut(&Path)) {
    let path = group.join(member.number.to_string());
    match level.checked_sub(1) {
        _ if member.has_left => take(&path.with_extension("last")),
        None => take(&path),
        Some(below) => {
            members(&path).iter().flatten().for_each(|member| visit(&path, member, below, take))
        }
    }
}

/// Removes a folder so that others see either all of it or nothing.
fn clear(folder: &Path) {
    let aside = folder.with_extension("over");
    _ = fs::remove_dir_all(&aside);
    _ = fs::rename(folder, &aside).and_then(|()| fs::remove_dir_all(&aside));
}

impl Seat {
    fn levels(&self) -> u32 {
        1 + self.size.saturating_sub(1).max(1).ilog(GROUP)
    }

    fn number(&self, level: u32) -> u32 {
        self.rank / GROUP.pow(level)
    }

    fn group(&self, level: u32) -> PathBuf {
        let above = (level + 1..self.levels()).rev();
        above.fold(self.meeting.clone(), |path, level| path.join(self.number(level).to_string()))
    }

    fn entry(&self, level: u32) -> PathBuf {
        self.group(level).join(self.number(level).to_string())
    }

    /// The members of its group if all ranks come.
    fn expected(&self, level: u32) -> Range<u32> {
        let first = self.number(level) / GROUP * GROUP;
        first..(first + GROUP).min(self.size.div_ceil(GROUP.pow(level)))
    }

    /// The longest that [`Self::leave`] waits for others, if it waits `patience` on each level.
    pub(super) fn longest_wait(&self, patience: Duration) -> Duration {
        patience.saturating_add(GRACE).saturating_mul(self.levels())
    }

    /// Shows that the rank has come. `bytes` stand in for its share if it is late in leaving.
    fn take(&self, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(self.group(0))?;
        // A job of the same name may have been killed at its meeting.
        (0..self.levels())
            .for_each(|level| _ = fs::remove_file(self.entry(level).with_extension("last")));
        storage::replace(&self.entry(0), bytes, Outlasts::Process)
    }

    /// Takes the first of `seats` that can be written to.
    pub(super) fn take_first(seats: Vec<Self>, bytes: &[u8]) -> io::Result<Self> {
        let mut error = io::ErrorKind::NotFound.into();
        let taken =
            seats.into_iter().find(|seat| seat.take(bytes).map_err(|why| error = why).is_ok());
        taken.ok_or(error)
    }

    /// How many ranks have come.
    pub(super) fn count_all(&self) -> u32 {
        let mut count = 0;
        for member in members(&self.meeting).iter().flatten() {
            visit(&self.meeting, member, self.levels() - 1, &mut |_| count += 1);
        }
        count
    }

    /// Adds to `share` those of the ranks that this one leads, and hands it on if another leads this one.
    pub(super) fn leave(&self, share: &mut dyn Share, patience: Duration) -> io::Result<Departure> {
        match self.lead_or_hand_over(share, patience) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Departure::TooLate),
            departure => departure,
        }
    }

    fn lead_or_hand_over(
        &self,
        share: &mut dyn Share,
        patience: Duration,
    ) -> io::Result<Departure> {
        let began = Instant::now();
        for level in 0..self.levels() {
            let (group, own) = (self.group(level), self.number(level));
            let is_led =
                |members: &[Member]| members.first().is_some_and(|first| first.number < own);
            let until = |deadline, is_done: &dyn Fn(&[Member]) -> bool| {
                poll(deadline, || {
                    members(&group).map_or(true, |now| is_led(&now) || is_done(&now))
                });
            };
            until(Instant::now() + GRACE, &|members| members.len() == self.expected(level).len());
            // The leaders below may use up their own patience first.
            let deadline = began + patience.min(Duration::from_secs(u32::MAX.into())) * (level + 1);
            until(deadline, &|members| members.iter().all(|it| it.has_left || it.number == own));
            let members = members(&group)?;
            if is_led(&members) {
                let entry = self.entry(level);
                storage::replace(
                    &entry.with_extension("last"),
                    &share.encode(),
                    Outlasts::Process,
                )?;
                (level > 0).then(|| clear(&entry));
                return Ok(Departure::HandedOver);
            }
            let mut take = |file: &Path| share.absorb(file, &fs::read(file).unwrap_or_default());
            for member in members.iter().filter(|member| member.number != own) {
                visit(&group, member, level, &mut take);
            }
        }
        Ok(Departure::Leads)
    }

    /// Removes the meeting's folder.
    pub(super) fn end_meeting(&self) {
        clear(&self.meeting);
    }

    pub(super) fn wait_for_end(&self, patience: Duration) {
        let wait = self.longest_wait(patience).min(Duration::from_secs(u32::MAX.into()));
        poll(Instant::now() + wait, || fs::read_dir(&self.meeting).is_err());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Share for Vec<u32> {
        fn encode(&self) -> Vec<u8> {
            self.iter().flat_map(|rank| rank.to_le_bytes()).collect()
        }

        fn absorb(&mut self, _: &Path, bytes: &[u8]) {
            self.extend(bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())));
        }
    }

    const EARLY: u32 = 1 << 20;

    /// All of `present` come, and all but `late` leave, the highest first. Returns what their leader has.
    fn meet(size: u32, present: &[u32], late: &[u32]) -> Vec<u32> {
        let meeting =
            std::env::temp_dir().join(format!("timed-state-meeting-{}-{size}", std::process::id()));
        let seat = |rank| Seat { meeting: meeting.clone(), rank, size };
        present.iter().for_each(|&rank| seat(rank).take(&vec![EARLY + rank].encode()).unwrap());
        assert_eq!(seat(0).count_all() as usize, present.len());
        let mut share = Vec::new();
        for &rank in present.iter().rev().filter(|rank| !late.contains(rank)) {
            share = vec![rank];
            let expected =
                if rank == present[0] { Departure::Leads } else { Departure::HandedOver };
            assert_eq!(seat(rank).leave(&mut share, Duration::ZERO).unwrap(), expected, "{rank}");
        }
        seat(0).end_meeting();
        for &rank in late {
            assert_eq!(seat(rank).leave(&mut vec![], Duration::ZERO).unwrap(), Departure::TooLate);
        }
        assert!(!meeting.exists() && !meeting.with_extension("over").exists());
        share
    }

    #[test]
    fn each_rank_reaches_the_leader_once_and_in_order() {
        for size in [2, 64, 65, 200, 4097] {
            let all = Vec::from_iter(0..size);
            assert_eq!(meet(size, &all, &[]), all);
        }
    }

    #[test]
    fn the_lowest_rank_that_has_come_leads() {
        assert_eq!(meet(130, &[70, 128, 129], &[]), [70, 128, 129]);
    }

    #[test]
    fn a_late_rank_counts_with_what_it_had_when_it_came() {
        let late = [3, 64];
        let expected = (0..70).map(|rank| rank + if late.contains(&rank) { EARLY } else { 0 });
        assert_eq!(meet(70, &Vec::from_iter(0..70), &late), Vec::from_iter(expected));
    }
}

//! A profile that the reader accepts round-trips, merges, renders and compares.

#![no_main]

use timed_state_diff::{self as diff, Diff, DiffFormat, Run};
use timed_state_profile::file::{Reader, encode};
use timed_state_profile::{Profile, Summary};
use timed_state_report::{Format, render};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(profile) = Reader::default().read(&timed_state_fuzz::repaired(bytes)[..]) {
        check(&profile);
    }
});

fn check(profile: &Profile) {
    assert_eq!(&Reader::default().read(&encode(profile)[..]).unwrap(), profile);

    let one = Summary::of(profile);
    let mut neighbour = profile.clone();
    neighbour.process.rank ^= 1;
    neighbour.threads.truncate(1);
    let mut both = Summary::of(&neighbour);
    both.merge(&Summary::decode(&one.encode()).unwrap());

    for (summary, format) in [(&one, Format::Tree), (&both, Format::Flat), (&both, Format::Json)] {
        assert!(!render(summary, format).contains('\u{1b}'));
    }
    let diffs = Vec::from_iter(Diff::new(&[Run::of(profile)], &[Run::of(&neighbour)], None));
    for format in [DiffFormat::Text, DiffFormat::Markdown, DiffFormat::Json] {
        assert!(!diff::render(&diffs, &[], format).contains('\u{1b}'));
    }
}

//! The events that the reader accepts are in order of time, and round-trip.

#![no_main]

use timed_state_profile::trace::{Decoder, Events, Record, Section, TraceReader};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = timed_state_fuzz::repaired(bytes);
    let Ok(mut reader) = TraceReader::new(&file[..]) else { return };
    while let Ok(Some((at, section))) = reader.read() {
        assert!(Section::read(&mut &file[at as usize..]).is_ok_and(|again| again.is_some()));
        if let Section::Events(batch) = section {
            check(&decoded(batch.events));
        }
    }
});

fn decoded(mut decoder: Decoder) -> Vec<(u64, Record)> {
    std::iter::from_fn(|| decoder.read().ok()?).collect()
}

fn check(read: &[(u64, Record)]) {
    assert!(read.is_sorted_by_key(|&(ticks, _)| ticks));
    let mut events = Events::starting_at(read.first().map_or(0, |&(ticks, _)| ticks));
    read.iter().for_each(|&(ticks, record)| events.push(record, ticks));
    assert_eq!(decoded(events.encoded().decoder()), read);
}

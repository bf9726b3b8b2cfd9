//! Calls and arrows, gathered in the order that they happen and written in RLOG's: arrows by their
//! ends, and calls by row and then by depth. A section begins with its length, so nothing can be
//! written before all is known.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, Read, Write};

use super::spool::Spool;

pub(super) const HEADER: u32 = 0;
pub(super) const STATES: u32 = 1;
const ARROWS: u32 = 2;
const EVENTS: u32 = 3;

const EVENT_BYTES: u64 = 32;
const ARROW_BYTES: usize = 40;
/// What the buffers take together while arrows are merged.
const MERGE_BYTES: usize = 16 << 20;

pub(super) fn begin(out: &mut dyn Write, kind: u32, length: u64) -> io::Result<()> {
    numbers(out, [kind, length as u32])
}

pub(super) fn numbers<const N: usize>(out: &mut dyn Write, numbers: [u32; N]) -> io::Result<()> {
    out.write_all(numbers.map(u32::to_ne_bytes).as_flattened())
}

/// An event or an arrow: some integers, and then two times in seconds.
#[inline]
fn record<const N: usize>(numbers: &[u32], times_ns: [u64; 2]) -> [u8; N] {
    let mut record = [0; N];
    for (place, number) in record.chunks_exact_mut(4).zip(numbers) {
        place.copy_from_slice(&number.to_ne_bytes());
    }
    let times = times_ns.map(|time| (time as f64 / 1e9).to_ne_bytes());
    record[N - 16..].copy_from_slice(times.as_flattened());
    record
}

struct Depth {
    list: usize,
    calls: u32,
}

/// A thread, which RLOG takes for a rank.
struct Row {
    number: u32,
    /// When each open call began; `None` if it did not fit.
    open: Vec<Option<u64>>,
    depths: Vec<Depth>,
    /// Its section's length.
    bytes: u64,
    /// The list of arrows that end here, which are in order among themselves.
    arrows: usize,
}

/// What did not fit into its section.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Overflow {
    pub(super) count: u64,
    pub(super) from_ns: u64,
}

impl Overflow {
    fn add(&mut self, time_ns: u64) {
        self.from_ns = if self.count == 0 { time_ns } else { self.from_ns.min(time_ns) };
        self.count += 1;
    }
}

pub(super) struct Sections {
    spool: Spool,
    /// By track.
    rows: Vec<Row>,
    arrow_bytes: u64,
    /// The greatest length of a section.
    limit: u64,
    pub(super) lost_calls: Overflow,
    pub(super) lost_arrows: Overflow,
}

impl Sections {
    const EMPTY_ROW_BYTES: u64 = 8;

    pub(super) fn new(mut spool: Spool, row_numbers: &[u32], limit: u64) -> Self {
        let row = |&number| Row {
            number,
            open: Vec::new(),
            depths: Vec::new(),
            bytes: Self::EMPTY_ROW_BYTES,
            arrows: spool.add_list(),
        };
        let rows = row_numbers.iter().map(row).collect();
        let (lost_calls, lost_arrows) = Default::default();
        Self { spool, rows, arrow_bytes: 0, limit, lost_calls, lost_arrows }
    }

    /// Room is taken on entry, so that a full section still has the callers of all its calls.
    #[inline]
    pub(super) fn enter(&mut self, track: usize, time_ns: u64) {
        const COUNT_BYTES: u64 = 4;
        let row = &mut self.rows[track];
        if row.bytes + EVENT_BYTES + COUNT_BYTES > self.limit {
            self.lost_calls.add(time_ns);
            return row.open.push(None);
        }
        if row.depths.len() == row.open.len() {
            row.depths.push(Depth { list: self.spool.add_list(), calls: 0 });
            row.bytes += COUNT_BYTES;
        }
        row.bytes += EVENT_BYTES;
        row.open.push(Some(time_ns));
    }

    #[inline]
    pub(super) fn exit(&mut self, track: usize, state: u32, time_ns: u64) -> io::Result<()> {
        let row = &mut self.rows[track];
        let Some(began_ns) = row.open.pop().flatten() else { return Ok(()) };
        let depth = &mut row.depths[row.open.len()];
        depth.calls += 1;
        let numbers = [row.number, state, 0, row.open.len() as u32];
        let event: [u8; EVENT_BYTES as usize] = record(&numbers, [began_ns, time_ns]);
        self.spool.push(depth.list, &event)
    }

    /// Each pair is the sender's and then the receiver's.
    pub(super) fn arrow(
        &mut self,
        tracks: [usize; 2],
        times_ns: [u64; 2],
        tag: u32,
        length: u32,
    ) -> io::Result<()> {
        const FORWARD: u32 = 0;
        if self.arrow_bytes + ARROW_BYTES as u64 > self.limit {
            self.lost_arrows.add(times_ns[1]);
            return Ok(());
        }
        self.arrow_bytes += ARROW_BYTES as u64;
        let [sender, receiver] = tracks.map(|track| &self.rows[track]);
        let arrow: [u8; ARROW_BYTES] =
            record(&[sender.number, receiver.number, tag, length, FORWARD], times_ns);
        self.spool.push(receiver.arrows, &arrow)
    }

    pub(super) fn write_arrows(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.arrow_bytes == 0 {
            return Ok(());
        }
        begin(out, ARROWS, self.arrow_bytes)?;
        let capacity = (MERGE_BYTES / self.rows.len()).clamp(256, 1 << 16);
        let source = |row: &Row| {
            (BufReader::with_capacity(capacity, self.spool.read(row.arrows)), [0; ARROW_BYTES])
        };
        let mut sources: Vec<_> = self.rows.iter().map(source).collect();
        let mut heads = BinaryHeap::new();
        for (index, (list, arrow)) in sources.iter_mut().enumerate() {
            heads.extend(next_arrow(list, arrow)?.map(|end| Reverse((end, index))));
        }
        while let Some(Reverse((_, index))) = heads.pop() {
            let (list, arrow) = &mut sources[index];
            out.write_all(arrow)?;
            heads.extend(next_arrow(list, arrow)?.map(|end| Reverse((end, index))));
        }
        Ok(())
    }

    /// Readers expect a section for every number between the header's two, so gaps get empty ones.
    pub(super) fn write_rows(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        rows.sort_by_key(|row| row.number);
        let mut next = rows.first().map_or(0, |row| row.number);
        for row in rows {
            for absent in next..row.number {
                begin(out, EVENTS, Self::EMPTY_ROW_BYTES)?;
                numbers(out, [absent, 0])?;
            }
            next = row.number + 1;
            begin(out, EVENTS, row.bytes)?;
            numbers(out, [row.number, row.depths.len() as u32])?;
            for depth in &row.depths {
                numbers(out, [depth.calls])?;
            }
            for depth in &row.depths {
                io::copy(&mut BufReader::with_capacity(1 << 17, self.spool.read(depth.list)), out)?;
            }
        }
        Ok(())
    }
}

/// Reads an arrow if there is one, and returns the bits of its end, which sort as the times do.
fn next_arrow(
    list: &mut BufReader<impl Read>,
    arrow: &mut [u8; ARROW_BYTES],
) -> io::Result<Option<u64>> {
    if list.fill_buf()?.is_empty() {
        return Ok(None);
    }
    list.read_exact(arrow)?;
    Ok(arrow.last_chunk().copied().map(u64::from_ne_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sections(limit: u64) -> Sections {
        Sections::new(Spool::new(tempfile::tempfile().unwrap(), 64), &[0, 1], limit)
    }

    fn words(bytes: &[u8]) -> Vec<u32> {
        bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
    }

    #[test]
    fn a_full_row_keeps_its_first_calls_and_their_caller() {
        let mut sections = sections(130);
        sections.enter(0, 0);
        for call in 1..=5 {
            sections.enter(0, call * 10);
            sections.exit(0, 8, call * 10 + 5).unwrap();
        }
        sections.exit(0, 7, 100).unwrap();
        assert_eq!(sections.lost_calls, Overflow { count: 3, from_ns: 30 });

        let mut out = Vec::new();
        sections.write_rows(&mut out).unwrap();
        assert_eq!(words(&out[..32]), [EVENTS, 112, 0, 2, 1, 2, 0, 7]);
        assert_eq!(words(&out[8 + 112..]), [EVENTS, 8, 1, 0]);
    }

    #[test]
    fn arrows_are_sorted_by_their_ends_and_stop_at_the_limit() {
        let mut sections = sections(170);
        for (receiver, end) in [(1, 20), (1, 40), (0, 10), (0, 30), (0, 50)] {
            sections.arrow([1 - receiver, receiver], [0, end.into()], end, 1).unwrap();
        }
        assert_eq!(sections.lost_arrows, Overflow { count: 1, from_ns: 50 });

        let mut out = Vec::new();
        sections.write_arrows(&mut out).unwrap();
        assert_eq!(words(&out[..8]), [ARROWS, 160]);
        let tags: Vec<_> = out[8..].chunks(ARROW_BYTES).map(|arrow| words(arrow)[2]).collect();
        assert_eq!(tags, [10, 20, 30, 40]);
    }
}

//! One thread's events as bytes. Each begins with two bytes: the ticks since the event before, times
//! four, plus its kind. These have a fixed size because the hot path writes them.

use super::{Collective, CommId, Envelope, Mark, Operation, RequestId};
use crate::StateId;
use crate::file::ReadError;
use crate::file::wire::{Input, Wire, choice, record};

const EXIT: u16 = 0;
/// The state's id follows, in two bytes.
const ENTER: u16 = 1;
/// No event, but more time before the next: the ticks are in units of [`SHORT_GAP`]. If they are
/// zero, a number of those units follows.
const WAIT: u16 = 2;
/// A count of numbers follows, and then the numbers. The first says what they are, so that a reader can
/// skip the kinds and the fields that it does not know.
const OTHER: u16 = 3;

/// The kinds of mark are below this, which is the entry to a state whose id needs more than two bytes.
const LONG_ENTER: u64 = 8;

/// An event that follows the one before by fewer ticks than this needs no `WAIT`.
pub const SHORT_GAP: u64 = 1 << 14;

/// An event, without its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// A call began.
    Enter(StateId),
    /// The innermost call ended.
    Exit,
    /// A step of communication.
    Mark(Mark),
}

/// A state whose id fits in two bytes.
#[derive(Clone, Copy, Debug)]
pub struct ShortState(u32);

impl ShortState {
    /// The state with the id 0.
    pub const FIRST: Self = Self(ENTER as u32);

    /// `None` if the id is too large.
    #[must_use]
    pub fn of(state: StateId) -> Option<Self> {
        (state.0 <= u16::MAX.into()).then(|| Self((state.0 << 16) + u32::from(ENTER)))
    }

    /// An entry, `gap` ticks after the event before. The gap is below [`SHORT_GAP`].
    #[inline(always)]
    #[must_use]
    pub fn entry(self, gap: u64) -> [u8; 4] {
        (4 * gap as u32 + self.0).to_le_bytes()
    }
}

/// An exit, `gap` ticks after the event before. The gap is below [`SHORT_GAP`].
#[inline(always)]
#[must_use]
pub fn short_exit(gap: u64) -> [u8; 2] {
    (4 * gap as u16 + EXIT).to_le_bytes()
}

/// Events that are being written. A time before the latest is raised to it.
#[derive(Clone, Debug, Default)]
pub struct Events {
    pub(super) bytes: Vec<u8>,
    /// The time before the first of `bytes`.
    pub(super) base: u64,
    last: u64,
}

impl Events {
    /// No events yet, at the time `ticks`.
    #[must_use]
    pub fn starting_at(ticks: u64) -> Self {
        Self { bytes: Vec::new(), base: ticks, last: ticks }
    }

    /// Moves on to `ticks`, and returns the part of the gap that the event itself has to hold.
    fn advance(&mut self, ticks: u64) -> u64 {
        let gap = ticks.saturating_sub(self.last);
        self.last += gap;
        match gap / SHORT_GAP {
            0 => {}
            units @ ..SHORT_GAP => self.head(WAIT, units),
            units => {
                self.head(WAIT, 0);
                units.put(&mut self.bytes);
            }
        }
        gap % SHORT_GAP
    }

    fn head(&mut self, kind: u16, gap: u64) {
        self.bytes.extend((4 * gap as u16 + kind).to_le_bytes());
    }

    fn other(&mut self, numbers: &impl Wire, gap: u64) {
        self.head(OTHER, gap);
        let start = self.bytes.len();
        self.bytes.push(0);
        numbers.put(&mut self.bytes);
        self.bytes[start] =
            self.bytes[start + 1..].iter().filter(|&&byte| byte < 0x80).count() as u8;
    }

    /// Appends an entry.
    pub fn enter(&mut self, state: StateId, ticks: u64) {
        let gap = self.advance(ticks);
        match ShortState::of(state) {
            Some(short) => self.bytes.extend(short.entry(gap)),
            None => self.other(&(LONG_ENTER, state), gap),
        }
    }

    /// Appends an exit.
    pub fn exit(&mut self, ticks: u64) {
        let gap = self.advance(ticks);
        self.bytes.extend(short_exit(gap));
    }

    /// Appends a mark.
    pub fn mark(&mut self, mark: Mark, ticks: u64) {
        let gap = self.advance(ticks);
        self.other(&mark, gap);
    }

    /// Appends any event.
    pub fn push(&mut self, record: Record, ticks: u64) {
        match record {
            Record::Enter(state) => self.enter(state, ticks),
            Record::Exit => self.exit(ticks),
            Record::Mark(mark) => self.mark(mark, ticks),
        }
    }

    /// The events so far.
    #[must_use]
    pub fn encoded(&self) -> Encoded<'_> {
        Encoded { base: self.base, bytes: &self.bytes }
    }

    /// The time of the latest event.
    #[must_use]
    pub fn last(&self) -> u64 {
        self.last
    }

    /// Forgets the events so far, and goes on from the time `ticks`. The room for them stays.
    pub fn restart_at(&mut self, ticks: u64) {
        self.last = ticks;
        self.clear();
    }

    /// Makes room, so that appending that many bytes allocates nothing.
    pub fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    /// The number of bytes so far.
    #[inline]
    #[must_use]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Forgets the events so far, once they are written.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.base = self.last;
    }
}

/// Whole events, as a file holds them.
#[derive(Clone, Copy, Debug)]
pub struct Encoded<'a> {
    /// The tick from which the first counts.
    pub base: u64,
    /// The events.
    pub bytes: &'a [u8],
}

impl Encoded<'_> {
    /// A reader of a copy of them.
    #[must_use]
    pub fn decoder(self) -> Decoder {
        Decoder { bytes: self.bytes.to_vec(), at: 0, ticks: self.base }
    }
}

/// Events that are being read.
#[derive(Clone, Debug, Default)]
pub struct Decoder {
    pub(super) bytes: Vec<u8>,
    pub(super) at: usize,
    pub(super) ticks: u64,
}

impl Decoder {
    /// The next event and its time in ticks, or `None` at the end.
    #[inline]
    pub fn read(&mut self) -> Result<Option<(u64, Record)>, ReadError> {
        let mut input = Input(&self.bytes[self.at..]);
        while !input.0.is_empty() {
            let head = two_bytes(&mut input)?;
            let (mut gap, mut record) = (u64::from(head / 4), None);
            match head % 4 {
                EXIT => record = Some(Record::Exit),
                ENTER => record = Some(Record::Enter(StateId(two_bytes(&mut input)?.into()))),
                WAIT => gap = if gap == 0 { input.get()? } else { gap }.saturating_mul(SHORT_GAP),
                _ => record = other(&mut input)?,
            }
            self.at = self.bytes.len() - input.0.len();
            self.ticks = self.ticks.saturating_add(gap);
            if let Some(record) = record {
                return Ok(Some((self.ticks, record)));
            }
        }
        Ok(None)
    }
}

/// The first number of a [`Mark::Source`].
const SOURCE: u64 = 9;

const CUT: ReadError = ReadError::Invalid("a section ends inside an event");

#[inline]
fn two_bytes(input: &mut Input<'_>) -> Result<u16, ReadError> {
    let (bytes, rest) = input.0.split_first_chunk().ok_or(CUT)?;
    input.0 = rest;
    Ok(u16::from_le_bytes(*bytes))
}

/// `None` if the event is of a kind that a later release has added.
fn other(input: &mut Input<'_>) -> Result<Option<Record>, ReadError> {
    let last = input.get::<u32>()?.checked_sub(1).ok_or(CUT)?;
    let mut ends = (1..).zip(input.0).filter(|&(_, &byte)| byte < 0x80);
    let (numbers, rest) = input.0.split_at(ends.nth(last as usize).ok_or(CUT)?.0);
    input.0 = rest;
    Ok(match Input(numbers).get()? {
        ..LONG_ENTER | SOURCE => Some(Record::Mark(Input(numbers).get()?)),
        LONG_ENTER => Some(Record::Enter(Input(numbers).get::<(u64, _)>()?.1)),
        _ => None,
    })
}

choice!(Operation, Operation::ALL, "a collective is of an unknown kind");
record!(Envelope { peer, comm, tag });
record!(Collective { operation, comm, number, root, sent, received });

impl Wire for CommId {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        input.get().map(Self)
    }
}

/// Requests count from 1, so zero is none.
impl Wire for Option<RequestId> {
    fn put(&self, out: &mut Vec<u8>) {
        self.map_or(0, |request| request.0).put(out);
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        Ok(Some(RequestId(input.get()?)).filter(|request| request.0 != 0))
    }
}

impl Wire for Mark {
    fn put(&self, out: &mut Vec<u8>) {
        match *self {
            Mark::Send { envelope, bytes, request } => {
                ((0_u8, envelope), (bytes, request)).put(out)
            }
            Mark::Receive { envelope, bytes, request, order } => {
                (((1_u8, envelope), (bytes, request)), order).put(out)
            }
            Mark::Probe(envelope) => (2_u8, envelope).put(out),
            Mark::Posted(request) => (3_u8, request.0).put(out),
            Mark::Sent(request) => (4_u8, request.0).put(out),
            Mark::Cancelled(request) => (5_u8, request.0).put(out),
            Mark::Join(collective) => (6_u8, collective).put(out),
            Mark::Complete(collective) => (7_u8, collective).put(out),
            Mark::Source(rank) => (SOURCE, rank).put(out),
        }
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        Ok(match input.get::<u64>()? {
            0 => Mark::Send { envelope: input.get()?, bytes: input.get()?, request: input.get()? },
            1 => Mark::Receive {
                envelope: input.get()?,
                bytes: input.get()?,
                request: input.get()?,
                order: input.get()?,
            },
            2 => Mark::Probe(input.get()?),
            3 => Mark::Posted(RequestId(input.get()?)),
            4 => Mark::Sent(RequestId(input.get()?)),
            5 => Mark::Cancelled(RequestId(input.get()?)),
            6 => Mark::Join(input.get()?),
            7 => Mark::Complete(input.get()?),
            SOURCE => Mark::Source(input.get()?),
            _ => return Err(ReadError::Invalid("a mark is of an unknown kind")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_fields_of_a_later_release_are_skipped() {
        let mut events = Events::starting_at(100);
        events.last += 7;
        events.other(&((99_u64, 1_u64 << 40), 0_u64), 5);
        events.other(&((3_u64, 7_u64), 300_u64), 2);
        events.exit(108);
        let mut decoder = events.encoded().decoder();
        assert_eq!(
            std::iter::from_fn(|| decoder.read().unwrap()).collect::<Vec<_>>(),
            [(107, Record::Mark(Mark::Posted(RequestId(7)))), (108, Record::Exit)]
        );
    }

    #[test]
    fn events_round_trip_and_time_never_goes_back() {
        let envelope = Envelope { peer: 3, comm: CommId(u64::MAX), tag: 7 };
        let marks = [
            Mark::Send { envelope, bytes: 1 << 40, request: None },
            Mark::Receive { envelope, bytes: 0, request: Some(RequestId(9)), order: 2 },
            Mark::Cancelled(RequestId(1)),
            Mark::Source(70_000),
            Mark::Complete(Collective {
                operation: Operation::Exscan,
                root: Some(0),
                ..Collective::default()
            }),
        ];
        let (mut events, mut expected, mut now) = (Events::starting_at(100), Vec::new(), 100);
        let gaps = [
            0,
            31,
            SHORT_GAP - 1,
            SHORT_GAP,
            SHORT_GAP * SHORT_GAP - 1,
            SHORT_GAP * SHORT_GAP,
            1 << 50,
        ];
        for (state, gap) in
            [0, 128, 65_535, 65_536].into_iter().flat_map(|state| gaps.map(|gap| (state, gap)))
        {
            if let Some(short) = ShortState::of(StateId(state)).filter(|_| gap < SHORT_GAP) {
                events.bytes.extend(short.entry(gap).into_iter().chain(short_exit(gap)));
                events.last += 2 * gap;
            } else {
                events.enter(StateId(state), now + gap);
                events.exit(now + 2 * gap);
            }
            expected.extend([
                (now + gap, Record::Enter(StateId(state))),
                (now + 2 * gap, Record::Exit),
            ]);
            now += 2 * gap;
        }
        marks.iter().for_each(|&mark| events.mark(mark, 0));
        expected.extend(marks.map(|mark| (now, Record::Mark(mark))));
        let mut decoder = events.encoded().decoder();
        assert_eq!(std::iter::from_fn(|| decoder.read().unwrap()).collect::<Vec<_>>(), expected);
    }
}

//! One thread's events as bytes. Each begins with one number: the ticks since the event before,
//! times four, plus its kind. A short call then takes four or five bytes.

use super::{Collective, CommId, Envelope, Mark, Operation, RequestId};
use crate::StateId;
use crate::file::ReadError;
use crate::file::wire::{Input, Wire, choice, record};

const EXIT: u64 = 0;
const ENTER: u64 = 1;
const MARK: u64 = 2;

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

    #[inline(always)]
    fn head(&mut self, kind: u64, ticks: u64) -> u64 {
        let gap = ticks.saturating_sub(self.last).min(u64::MAX >> 2);
        self.last += gap;
        (gap << 2) | kind
    }

    /// Appends an entry.
    #[inline]
    pub fn enter(&mut self, state: StateId, ticks: u64) {
        self.head(ENTER, ticks).put(&mut self.bytes);
        state.put(&mut self.bytes);
    }

    /// Appends an exit.
    #[inline]
    pub fn exit(&mut self, ticks: u64) {
        self.head(EXIT, ticks).put(&mut self.bytes);
    }

    /// Appends a call that has nothing inside it.
    #[inline(always)]
    pub fn call(&mut self, state: StateId, start: u64, end: u64) {
        let (enter, state, exit) =
            (self.head(ENTER, start), u64::from(state.0), self.head(EXIT, end));
        if (enter | state | exit) < 1 << 14 {
            // Two bytes for each number, needed or not, leave no branch to mispredict.
            let two = |number: u64| (number & 0x7f) | 0x80 | ((number >> 7) << 8);
            self.bytes.extend_from_slice(
                &(two(enter) | (two(state) << 16) | (two(exit) << 32)).to_le_bytes()[..6],
            );
        } else {
            self.numbers([enter, state, exit]);
        }
    }

    #[inline(never)]
    fn numbers(&mut self, numbers: [u64; 3]) {
        numbers.iter().for_each(|number| number.put(&mut self.bytes));
    }

    /// Appends a mark.
    pub fn mark(&mut self, mark: Mark, ticks: u64) {
        self.head(MARK, ticks).put(&mut self.bytes);
        mark.put(&mut self.bytes);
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

    /// A reader of the events so far.
    #[must_use]
    pub fn decoder(&self) -> Decoder {
        Decoder { bytes: self.bytes.clone(), at: 0, ticks: self.base }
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
        if input.0.is_empty() {
            return Ok(None);
        }
        let head: u64 = input.get()?;
        let record = match head & 3 {
            EXIT => Record::Exit,
            ENTER => Record::Enter(input.get()?),
            MARK => Record::Mark(input.get()?),
            _ => return Err(ReadError::Invalid("an event is of an unknown kind")),
        };
        self.at = self.bytes.len() - input.0.len();
        self.ticks = self.ticks.saturating_add(head >> 2);
        Ok(Some((self.ticks, record)))
    }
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
        }
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        Ok(match input.get::<u8>()? {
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
            _ => return Err(ReadError::Invalid("a mark is of an unknown kind")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_round_trip_and_time_never_goes_back() {
        let envelope = Envelope { peer: 3, comm: CommId(u64::MAX), tag: 7 };
        let marks = [
            Mark::Send { envelope, bytes: 1 << 40, request: None },
            Mark::Receive { envelope, bytes: 0, request: Some(RequestId(9)), order: 2 },
            Mark::Cancelled(RequestId(1)),
            Mark::Complete(Collective {
                operation: Operation::Exscan,
                root: Some(0),
                ..Collective::default()
            }),
        ];
        let (mut events, mut expected, mut now) = (Events::starting_at(100), Vec::new(), 100);
        for (state, gap) in
            [(0, 0), (127, 31), (128, 4095), (16_383, 4096), (16_384, 1), (5, 1 << 50)]
        {
            events.call(StateId(state), now + gap, now + 2 * gap);
            expected.extend([
                (now + gap, Record::Enter(StateId(state))),
                (now + 2 * gap, Record::Exit),
            ]);
            now += 2 * gap;
        }
        marks.iter().for_each(|&mark| events.mark(mark, 0));
        expected.extend(marks.map(|mark| (now, Record::Mark(mark))));
        let mut decoder = events.decoder();
        assert_eq!(std::iter::from_fn(|| decoder.read().unwrap()).collect::<Vec<_>>(), expected);
    }
}

//! A reader of RLOG that shares nothing with the writer, and accounts for every byte.

use std::collections::BTreeMap;
use std::fmt::Write;

#[derive(Default)]
pub(crate) struct Rlog {
    pub(crate) ranks: [u32; 2],
    /// Id, colour and name.
    pub(crate) states: Vec<(u32, [u8; 3], String)>,
    pub(crate) arrows: Vec<Arrow>,
    /// By rank, then depth.
    pub(crate) events: BTreeMap<u32, Vec<Vec<Event>>>,
}

pub(crate) struct Arrow {
    pub(crate) sender: u32,
    pub(crate) receiver: u32,
    pub(crate) tag: u32,
    pub(crate) length: u32,
    pub(crate) backward: bool,
    pub(crate) times: [f64; 2],
}

pub(crate) struct Event {
    pub(crate) state: u32,
    pub(crate) times: [f64; 2],
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count).expect("more bytes")
    }

    fn numbers<const N: usize>(&mut self) -> [u32; N] {
        [(); N].map(|()| i32::from_ne_bytes(self.take(4).try_into().unwrap()).try_into().unwrap())
    }

    fn pad(&mut self) {
        self.take(4);
    }

    fn times(&mut self) -> [f64; 2] {
        let times = [(); 2].map(|()| f64::from_ne_bytes(self.take(8).try_into().unwrap()));
        assert!(times[0] <= times[1]);
        times
    }

    fn text(&mut self, room: usize) -> &'a str {
        std::ffi::CStr::from_bytes_until_nul(self.take(room)).unwrap().to_str().unwrap()
    }
}

impl Rlog {
    pub(crate) fn parse(bytes: &[u8]) -> Self {
        let (mut file, mut rlog, mut kinds) = (Input(bytes), Self::default(), Vec::new());
        while !file.0.is_empty() {
            let [kind, length] = file.numbers();
            let mut body = Input(file.take(length as usize));
            kinds.push(kind);
            match kind {
                0 => rlog.ranks = body.numbers(),
                1 => (0..length / 72).for_each(|_| rlog.read_state(&mut body)),
                2 => (0..length / 40).for_each(|_| rlog.read_arrow(&mut body)),
                3 => rlog.read_rank(&mut body),
                _ => panic!("a section of type {kind}"),
            }
            assert_eq!(body.0, [0_u8; 0]);
        }
        assert!(kinds.starts_with(&[0, 1]) && kinds.is_sorted());
        assert!(rlog.events.keys().copied().eq(rlog.ranks[0]..=rlog.ranks[1]));
        assert!(rlog.arrows.is_sorted_by_key(|arrow| arrow.times[1]));
        rlog
    }

    fn read_state(&mut self, body: &mut Input) {
        let [id] = body.numbers();
        body.pad();
        let color: Vec<u8> = body.text(24).split_whitespace().map(|n| n.parse().unwrap()).collect();
        assert!(self.states.iter().all(|state| state.0 != id));
        self.states.push((id, color.try_into().unwrap(), body.text(40).to_owned()));
    }

    fn read_arrow(&mut self, body: &mut Input) {
        let [sender, receiver, tag, length, direction] = body.numbers();
        body.pad();
        let (backward, times) = (direction == 1, body.times());
        self.arrows.push(Arrow { sender, receiver, tag, length, backward, times });
    }

    fn read_rank(&mut self, body: &mut Input) {
        let [rank, depths] = body.numbers();
        assert!(self.events.keys().all(|&earlier| earlier < rank));
        let counts: Vec<[u32; 1]> = (0..depths).map(|_| body.numbers()).collect();
        let levels = self.events.entry(rank).or_default();
        for (depth, [count]) in (0..).zip(counts) {
            let read = |_| {
                let [own_rank, state] = body.numbers();
                body.pad();
                assert_eq!((own_rank, body.numbers()), (rank, [depth]));
                Event { state, times: body.times() }
            };
            let events: Vec<_> = (0..count).map(read).collect();
            assert!(events.iter().flat_map(|event| event.times).is_sorted());
            levels.push(events);
        }
    }

    /// What MPICH's `printrlog FILE ALL` prints, but for spacing.
    pub(crate) fn print(&self) -> Result<String, std::fmt::Error> {
        let [lowest, highest] = self.ranks;
        let mut out = format!("min rank: {lowest}\nmax rank: {highest}\n");
        writeln!(out, "num states: {}", self.states.len())?;
        for (id, [red, green, blue], name) in &self.states {
            writeln!(out, "RLOG_STATE - id: {id}, {red} {green} {blue} : {name}")?;
        }
        writeln!(out, "num arrows: {}", self.arrows.len())?;
        for Arrow { sender, receiver, tag, length, backward, times: [start, end] } in &self.arrows {
            let way = if *backward { "LEFT" } else { "RIGHT" };
            write!(out, "RLOG_ARROW - {sender} -> {receiver}, {way} tag: {tag}, len: {length}, ")?;
            writeln!(out, "start: {start}, end: {end}")?;
        }
        for (rank, levels) in &self.events {
            writeln!(out, "rank {rank}\nnum event recursions: {}", levels.len())?;
            for (depth, events) in levels.iter().enumerate() {
                writeln!(out, "level {depth}, num events: {}", events.len())?;
                for Event { state, times: [start, end] } in events {
                    write!(out, "RLOG_EVENT - {rank}:{state:04}, ")?;
                    writeln!(out, "start: {start}, end: {end}, {depth}")?;
                }
            }
            writeln!(out, "num events total: {}", levels.iter().flatten().count())?;
        }
        Ok(out)
    }
}

//! Many growing lists in bounded memory and one scratch file.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

#[derive(Default)]
struct List {
    /// Where the file has its beginning.
    blocks: Vec<Range<u64>>,
    tail: Vec<u8>,
}

pub(super) struct Spool {
    file: File,
    file_bytes: u64,
    lists: Vec<List>,
    held: usize,
    budget: usize,
}

impl Spool {
    pub(super) fn new(file: File, budget: usize) -> Self {
        Self { file, file_bytes: 0, lists: Vec::new(), held: 0, budget }
    }

    pub(super) fn add_list(&mut self) -> usize {
        self.lists.push(List::default());
        self.lists.len() - 1
    }

    #[inline]
    pub(super) fn push(&mut self, list: usize, record: &[u8]) -> io::Result<()> {
        self.lists[list].tail.extend_from_slice(record);
        self.held += record.len();
        if self.held > self.budget { self.spill() } else { Ok(()) }
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, &self.file);
        for list in self.lists.iter_mut().filter(|list| !list.tail.is_empty()) {
            // Keeping the capacity would let lists that are busy in turn outgrow the budget.
            let tail = std::mem::take(&mut list.tail);
            out.write_all(&tail)?;
            list.blocks.push(self.file_bytes..self.file_bytes + tail.len() as u64);
            self.file_bytes += tail.len() as u64;
        }
        self.held = 0;
        out.flush()
    }

    pub(super) fn read(&self, list: usize) -> impl Read {
        let List { blocks, tail } = &self.lists[list];
        Blocks { file: &self.file, current: 0..0, rest: blocks.iter() }.chain(&tail[..])
    }
}

struct Blocks<'a> {
    file: &'a File,
    current: Range<u64>,
    rest: std::slice::Iter<'a, Range<u64>>,
}

impl Read for Blocks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.is_empty() {
            let Some(next) = self.rest.next() else { return Ok(0) };
            self.current = next.clone();
        }
        // Several lists are read by turns.
        self.file.seek(SeekFrom::Start(self.current.start))?;
        let count = self.file.take(self.current.end - self.current.start).read(buffer)?;
        self.current.start += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_come_back_whole_after_many_spills() {
        let mut spool = Spool::new(tempfile::tempfile().unwrap(), 100);
        let mut wanted: Vec<_> = (0..5).map(|_| (spool.add_list(), Vec::new())).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for number in 0..1000_u32 {
            let (list, bytes) = &mut wanted[random.usize(..4)];
            spool.push(*list, &number.to_le_bytes()).unwrap();
            bytes.extend(number.to_le_bytes());
        }
        assert!(spool.file_bytes >= 3900);
        for (list, bytes) in wanted {
            let mut found = Vec::new();
            spool.read(list).read_to_end(&mut found).unwrap();
            assert_eq!(found, bytes);
        }
    }
}

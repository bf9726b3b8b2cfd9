//! OTF2's numbers, records and chunks, as libotf2 3.0 writes them.

/// The least that readers accept. They hold a chunk of every location in memory.
pub(super) const MIN_CHUNK: usize = 256 << 10;
pub(super) const MAX_CHUNK: usize = 16 << 20;
pub(super) const CHUNK_HEADER: usize = 18;
/// Where a chunk's header has the number of its last event.
pub(super) const LAST_EVENT_AT: u64 = 10;
/// Begins a chunk or an anchor, and says that numbers are little-endian.
pub(super) const MAGIC: [u8; 2] = [0x03, 0x42];
pub(super) const END_OF_FILE: [u8; 2] = [0x02, 0x01];
pub(super) const UNDEFINED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Bytes(pub(super) Vec<u8>);

impl Bytes {
    #[inline]
    pub(super) fn byte(&mut self, value: u8) -> &mut Self {
        self.0.push(value);
        self
    }

    #[inline]
    pub(super) fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub(super) fn fixed64(&mut self, value: u64) -> &mut Self {
        self.raw(&value.to_le_bytes())
    }

    #[inline]
    pub(super) fn v32(&mut self, value: u32) -> &mut Self {
        self.v64(if value == UNDEFINED { u64::MAX } else { value.into() })
    }

    /// A count and then that many low bytes. All ones, which means undefined, is one byte.
    #[inline]
    pub(super) fn v64(&mut self, value: u64) -> &mut Self {
        if value == u64::MAX {
            return self.byte(0xff);
        }
        let unused = value.leading_zeros() as usize / 8;
        // Copying all eight and taking some back is quicker than a copy of varying length.
        self.byte(8 - unused as u8).fixed64(value);
        self.0.truncate(self.0.len() - unused);
        self
    }

    pub(super) fn text(&mut self, text: &str) -> &mut Self {
        self.raw(text.replace('\0', "\\0").as_bytes()).byte(0)
    }

    #[inline]
    pub(super) fn record(&mut self, kind: u8, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.raw(&[kind, 0xff]);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            length @ ..0xff => self.0[start - 1] = length as u8,
            length => _ = self.0.splice(start..start, (length as u64).to_le_bytes()),
        }
        self
    }

    /// Begins a chunk that has no events so far.
    pub(super) fn chunk_header(&mut self, events_before: u64) -> &mut Self {
        self.raw(&MAGIC).fixed64(events_before + 1).fixed64(events_before)
    }
}

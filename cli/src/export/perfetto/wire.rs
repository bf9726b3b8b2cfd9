//! As much of protobuf's encoding as a trace needs, written straight into one buffer so that an
//! event costs no allocation.

/// The fields of a message.
#[derive(Default)]
pub(super) struct Fields(pub(super) Vec<u8>);

impl Fields {
    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    #[inline]
    pub(super) fn number(&mut self, field: u64, value: impl Into<u64>) -> &mut Self {
        self.varint(field << 3);
        self.varint(value.into());
        self
    }

    pub(super) fn fixed64(&mut self, field: u64, value: u64) -> &mut Self {
        self.varint(field << 3 | 1);
        self.0.extend(value.to_le_bytes());
        self
    }

    pub(super) fn text(&mut self, field: u64, text: &str) -> &mut Self {
        self.message(field, |inner| inner.0.extend(text.as_bytes()))
    }

    #[inline]
    pub(super) fn message(&mut self, field: u64, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.varint(field << 3 | 2);
        // Nearly every length takes one byte, so the rest is moved only if it does not.
        let at = self.0.len();
        self.0.push(0);
        fill(self);
        match self.0.len() - at - 1 {
            length @ ..0x80 => self.0[at] = length as u8,
            length => self.widen(at, length),
        }
        self
    }

    #[cold]
    fn widen(&mut self, at: usize, length: usize) {
        let mut prefix = Self::default();
        prefix.varint(length as u64);
        self.0.splice(at..=at, prefix.0);
    }
}

/// Point-to-point messages from one rank to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Messages {
    /// How many.
    pub count: u64,
    /// Their summed size.
    pub bytes: u64,
}

impl Messages {
    /// Adds `other`.
    pub fn merge(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }

    pub(crate) fn subtract(&mut self, earlier: &Self) {
        self.count = self.count.saturating_sub(earlier.count);
        self.bytes = self.bytes.saturating_sub(earlier.bytes);
    }
}

/// MPI-IO on one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileIo {
    /// Calls on the file.
    pub calls: u64,
    /// Time in those calls.
    pub total_ns: u64,
    /// Bytes read.
    pub bytes_read: u64,
    /// Bytes written.
    pub bytes_written: u64,
}

impl FileIo {
    /// Adds `other`.
    pub fn merge(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    pub(crate) fn combine(&mut self, other: &Self, operation: fn(u64, u64) -> u64) {
        self.calls = operation(self.calls, other.calls);
        self.total_ns = operation(self.total_ns, other.total_ns);
        self.bytes_read = operation(self.bytes_read, other.bytes_read);
        self.bytes_written = operation(self.bytes_written, other.bytes_written);
    }
}

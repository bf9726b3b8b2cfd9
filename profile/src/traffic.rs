use crate::{Place, RankSpread};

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

/// The calls on one file.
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
    /// The calls that moved bytes.
    pub requests: u64,
    /// Those of them that moved less than [`Self::SMALL`].
    pub small_requests: u64,
}

impl FileIo {
    /// A request for fewer bytes than this, which is a page, costs far more than moving them does.
    pub const SMALL: u64 = 4096;
    /// Stands for the files that there was no room to list.
    pub const MORE_FILES: &str = "(more files)";

    /// One request for these bytes, without its call.
    #[must_use]
    pub fn moving(bytes_read: u64, bytes_written: u64) -> Self {
        let bytes = bytes_read.saturating_add(bytes_written);
        let (requests, small_requests) =
            ((bytes > 0).into(), (1..Self::SMALL).contains(&bytes).into());
        Self { bytes_read, bytes_written, requests, small_requests, ..Self::default() }
    }

    /// The bytes of the mean request, if there was any.
    #[must_use]
    pub fn mean_request(&self) -> Option<u64> {
        self.bytes_read.saturating_add(self.bytes_written).checked_div(self.requests)
    }

    /// Adds `other`.
    pub fn merge(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    pub(crate) fn combine(&mut self, other: &Self, operation: fn(u64, u64) -> u64) {
        self.calls = operation(self.calls, other.calls);
        self.total_ns = operation(self.total_ns, other.total_ns);
        self.bytes_read = operation(self.bytes_read, other.bytes_read);
        self.bytes_written = operation(self.bytes_written, other.bytes_written);
        self.requests = operation(self.requests, other.requests);
        self.small_requests = operation(self.small_requests, other.small_requests);
    }
}

/// The calls of all ranks on one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SharedFile {
    /// Their sums.
    pub io: FileIo,
    /// The time on each rank that used the file.
    pub ranks: RankSpread,
}

impl SharedFile {
    pub(crate) fn of(io: FileIo, place: &Place) -> Self {
        let mut ranks = RankSpread::default();
        ranks.add(io.total_ns, place);
        Self { io, ranks }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.io.merge(&other.io);
        self.ranks.merge(&other.ranks);
    }
}

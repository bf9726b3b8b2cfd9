//! Which descriptor is which file, and each file's sums. Nothing here allocates or waits, except [`sums`].

use std::ffi::c_int;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU64, AtomicUsize};

use timed_state_core::mix::hash;
use timed_state_profile::{Arrange, FileIo};

/// Files past this many are summed in one entry, and so are all but the second number of them in a profile.
const MAX_FILES: usize = 4096;
const MAX_LISTED: usize = 64;
/// A name that is longer keeps its end.
const NAME_BYTES: usize = 192;

/// The files of these folders are the kernel's.
const NO_FILES: [&[u8]; 3] = [b"/proc/", b"/sys/", b"/dev/"];

const UNKNOWN: u16 = 0;
const IGNORED: u16 = u16::MAX;

/// By descriptor: one of those two, or one more than the file's place.
static DESCRIPTORS: [AtomicU16; 1 << 16] = [const { AtomicU16::new(UNKNOWN) }; 1 << 16];
/// In the order in which they came. The last is for all that have found no room.
static FILES: [File; MAX_FILES + 1] = [const { File::new() }; MAX_FILES + 1];
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// The hashes of their names.
static KEYS: [AtomicU64; MAX_FILES] = [const { AtomicU64::new(0) }; MAX_FILES];

pub(super) struct File {
    /// The calls that moved less than [`FileIo::SMALL`], those that moved more, and the others.
    small: AtomicU64,
    large: AtomicU64,
    other: AtomicU64,
    total_ns: AtomicU64,
    read: AtomicU64,
    written: AtomicU64,
    /// It is set after the name.
    length: AtomicU8,
    name: [AtomicU8; NAME_BYTES],
}

pub(super) enum Descriptor {
    Unknown,
    Ignored,
    Of(&'static File),
}

impl Descriptor {
    #[inline(always)]
    pub(super) fn file(self) -> Option<&'static File> {
        if let Self::Of(file) = self { Some(file) } else { None }
    }
}

impl File {
    const fn new() -> Self {
        Self {
            small: AtomicU64::new(0),
            large: AtomicU64::new(0),
            other: AtomicU64::new(0),
            total_ns: AtomicU64::new(0),
            read: AtomicU64::new(0),
            written: AtomicU64::new(0),
            length: AtomicU8::new(0),
            name: [const { AtomicU8::new(0) }; NAME_BYTES],
        }
    }

    /// Counts a call.
    #[inline(always)]
    pub(super) fn count(&self, bytes: u64, is_read: bool) {
        let calls = match bytes {
            0 => &self.other,
            1..FileIo::SMALL => &self.small,
            FileIo::SMALL.. => &self.large,
        };
        calls.fetch_add(1, Relaxed);
        if is_read { &self.read } else { &self.written }.fetch_add(bytes, Relaxed);
    }

    pub(super) fn add_time(&self, ns: u64) {
        self.total_ns.fetch_add(ns, Relaxed);
    }

    #[inline(always)]
    pub(super) fn calls(&self) -> u64 {
        [&self.small, &self.large, &self.other]
            .iter()
            .fold(0, |sum, it| sum.wrapping_add(it.load(Relaxed)))
    }

    fn sums(&self) -> (String, FileIo) {
        let name = &self.name[..self.length.load(Acquire).into()];
        let name = Vec::from_iter(name.iter().map(|byte| byte.load(Relaxed)));
        let [small, large, other] =
            [&self.small, &self.large, &self.other].map(|it| it.load(Relaxed));
        let io = FileIo {
            calls: small + large + other,
            total_ns: self.total_ns.load(Relaxed),
            bytes_read: self.read.load(Relaxed),
            bytes_written: self.written.load(Relaxed),
            requests: small + large,
            small_requests: small,
        };
        (
            if name.is_empty() {
                FileIo::MORE_FILES.into()
            } else {
                String::from_utf8_lossy(&name).into()
            },
            io,
        )
    }
}

#[inline(always)]
pub(super) fn look_up(descriptor: c_int) -> Descriptor {
    match DESCRIPTORS.get(descriptor as usize).map_or(IGNORED, |entry| entry.load(Relaxed)) {
        UNKNOWN => Descriptor::Unknown,
        place => FILES.get(usize::from(place - 1)).map_or(Descriptor::Ignored, Descriptor::Of),
    }
}

/// For when the descriptor may come to be another file's.
pub(super) fn forget(descriptor: c_int) {
    DESCRIPTORS.get(descriptor as usize).inspect(|entry| entry.store(UNKNOWN, Relaxed));
}

/// For a file that is not the program's. That holds until it is closed.
pub(super) fn ignore(descriptor: c_int) {
    DESCRIPTORS.get(descriptor as usize).inspect(|entry| entry.store(IGNORED, Relaxed));
}

pub(super) fn may_be_file(path: &[u8]) -> bool {
    !NO_FILES.iter().any(|folder| path.starts_with(folder)) || path.starts_with(b"/dev/shm/")
}

/// The place of the file with this name. Two threads that add one name at once get two, which a profile sums.
fn place_of(name: &[u8]) -> usize {
    let (key, name) = (hash(name) | 1, &name[name.len().saturating_sub(NAME_BYTES)..]);
    let count = COUNT.load(Relaxed).min(MAX_FILES);
    KEYS[..count].iter().position(|known| known.load(Relaxed) == key).unwrap_or_else(|| {
        let place = COUNT.fetch_add(1, Relaxed).min(MAX_FILES);
        if let Some(entry) = KEYS.get(place) {
            FILES[place].name.iter().zip(name).for_each(|(own, &byte)| own.store(byte, Relaxed));
            FILES[place].length.store(name.len() as u8, Release);
            entry.store(key, Relaxed);
        }
        place
    })
}

/// Finds out what an open descriptor is. Without the `path` by which it was opened, the kernel is asked for one.
/// This changes `errno`.
pub(super) fn learn(descriptor: c_int, path: Option<&[u8]>) -> Option<&'static File> {
    let entry = DESCRIPTORS.get(descriptor as usize)?;
    let (mut link, mut found) = ([0_u8; 32], [0_u8; 256]);
    // SAFETY: `stat` is plain data, the link's name ends in a NUL, and each buffer is valid for the length given.
    let name = unsafe {
        let mut status = std::mem::zeroed::<libc::stat>();
        (libc::fstat(descriptor, &mut status) == 0).then_some(())?;
        let mut ask_kernel = || {
            std::io::Write::write_fmt(
                &mut &mut link[..],
                format_args!("/proc/self/fd/{descriptor}"),
            )
            .ok()?;
            let length =
                libc::readlink(link.as_ptr().cast(), found.as_mut_ptr().cast(), found.len());
            usize::try_from(length).ok()
        };
        match path {
            _ if status.st_mode & libc::S_IFMT != libc::S_IFREG => None,
            Some(path) => Some(path),
            None => ask_kernel().map(|length| &found[..length]),
        }
    };
    let place =
        name.filter(|name| may_be_file(name) && !name.starts_with(b"/memfd:")).map(place_of);
    entry.store(place.map_or(IGNORED, |place| place as u16 + 1), Relaxed);
    place.map(|place| &FILES[place])
}

/// The sums so far, by name. A name may come more than once.
pub fn sums() -> Vec<(String, FileIo)> {
    let used = &FILES[..COUNT.load(Relaxed).min(FILES.len())];
    let mut all: Vec<_> = used.iter().map(File::sums).filter(|(_, io)| io.calls > 0).collect();
    all.arrange_by_key(|(_, io)| std::cmp::Reverse(io.total_ns));
    all.iter_mut().skip(MAX_LISTED).for_each(|(name, _)| FileIo::MORE_FILES.clone_into(name));
    all
}

//! Which program or library lies at an address.
//!
//! This reads `/proc/thread-self/maps`, which unlike `/proc/self` outlasts the main thread. It does not ask the
//! loader, whose lock a forked child could inherit from our thread.
//!
//! Libraries come and go, and files are rebuilt while a job runs. So we check a binary's *head*:
//! its first bytes, which hold its build ID. The head in memory is compared with the file's when
//! the file is opened, and is checked again in each [`Lookup`].

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use framehop::{Module, Unwinder as _};

use super::image::Image;
use super::mapped;
use super::registers::Unwinder;

type Head = [u8; 1024];

/// An unknown return address has the mappings read again only if they are this old, because
/// unwinding can give wrong addresses all the time.
const LEAST_AGE: Duration = Duration::from_millis(250);

pub(super) struct Binary {
    /// The file's name, without its folder.
    pub(super) name: Arc<str>,
    pub(super) content: Content,
}

pub(super) enum Content {
    Read(Box<Image>),
    /// The file cannot be read, or is not the one that was loaded.
    Replaced,
    /// The code has no file, or there was no room for that.
    Nothing,
}

impl Binary {
    pub(super) fn image(&self) -> Option<&Image> {
        if let Content::Read(image) = &self.content { Some(image) } else { None }
    }
}

/// A binary, which is kept for the rest of the run. Two of these are equal if they are the same one.
#[derive(Clone, Copy)]
pub(super) struct BinaryRef(&'static Binary);

impl Deref for BinaryRef {
    type Target = Binary;

    fn deref(&self) -> &Binary {
        self.0
    }
}

impl PartialEq for BinaryRef {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for BinaryRef {}

impl Hash for BinaryRef {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self.0, hasher);
    }
}

/// An instruction, by the address that its binary's file gives it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub(super) binary: BinaryRef,
    pub(super) in_file: u64,
}

/// An executable line of `/proc/self/maps`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Mapping {
    range: Range<u64>,
    offset: u64,
    inode: u64,
    /// Where the file's first bytes are.
    head_at: u64,
    /// The kernel adds ` (deleted)` if the file has been removed or replaced.
    path: PathBuf,
}

/// The executable mappings in the text of `/proc/self/maps`, ascending.
fn parse(maps: &[u8]) -> Vec<Mapping> {
    let mut heads = HashMap::new();
    let mapping = |line| {
        let mut fields = <[u8]>::splitn(line, 6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let (range, rights, offset, _device, inode) = (text()?, text()?, text()?, text()?, text()?);
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let inode = inode.parse().ok()?;
        let (start, end) = range.split_once('-')?;
        let (range, offset) = (hex(start)?..hex(end)?, hex(offset)?);
        let path =
            Path::new(OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start()));
        if offset == 0 {
            heads.insert(path, range.start);
        }
        let head_at = heads.get(path).copied().unwrap_or(range.start);
        rights.contains('x').then(|| Mapping {
            range,
            offset,
            inode,
            head_at,
            path: path.to_owned(),
        })
    };
    maps.split(|&byte| byte == b'\n').filter_map(mapping).collect()
}

/// What is known of a mapping once an address has been found in it.
struct Opened {
    binary: BinaryRef,
    /// The file's own address for the mapping's first byte.
    first: u64,
    head: Box<Head>,
    /// The latest lookup that has compared the head, and whether the head was still there.
    checked_in: u64,
    is_there: bool,
    /// Whether the unwinder has its tables. `None` until they are needed.
    has_tables: Option<bool>,
}

#[derive(Default)]
pub(super) struct Binaries {
    mappings: Vec<(Mapping, Option<Opened>)>,
    /// When the mappings were read. `None` if they are known to be out of date.
    read_at: Option<Instant>,
    /// A library that is loaded again and again is opened once.
    known: HashMap<(PathBuf, Box<Head>), BinaryRef>,
    unwinder: Unwinder,
    lookups: u64,
}

impl Binaries {
    pub(super) fn note_unload(&mut self) {
        self.read_at = None;
    }

    fn read_mappings(&mut self) {
        let mut old: HashMap<_, _> =
            self.mappings.drain(..).map(|entry| (entry.0.range.start, entry)).collect();
        for mapping in parse(&std::fs::read("/proc/thread-self/maps").unwrap_or_default()) {
            // A path may change under a mapping, as it does in a rebuild. The head tells whether it is the same.
            let is_same = |old: &Mapping| old.range == mapping.range && old.inode == mapping.inode;
            let same = old.get_mut(&mapping.range.start).filter(|(old, _)| is_same(old));
            let opened = same.and_then(|(_, opened)| opened.take_if(|opened| opened.is_there));
            self.mappings.push((mapping, opened));
        }
        for (mapping, _) in old.values().filter(|(_, opened)| opened.is_some()) {
            self.unwinder.remove_module(mapping.range.start);
        }
        self.read_at = Some(Instant::now());
    }

    fn position(&self, address: u64) -> Option<usize> {
        let after = self.mappings.partition_point(|(mapping, _)| mapping.range.start <= address);
        after.checked_sub(1).filter(|&at| self.mappings[at].0.range.contains(&address))
    }
}

fn open(mapping: &Mapping, head: &Head, memory: Option<&File>) -> Binary {
    let path = mapping.path.as_path();
    let image = || {
        let folder = path.parent()?;
        if path == Path::new("[vdso]") {
            let mut bytes = vec![0; (mapping.range.end - mapping.range.start) as usize];
            memory?.read_exact_at(&mut bytes, mapping.range.start).ok()?;
            return Image::parse(bytes.leak(), None, folder);
        }
        // This link leads to the program even after its file has been replaced.
        let program = Path::new("/proc/thread-self/exe");
        let (bytes, origin) = match std::fs::read_link(program) {
            Ok(own) if own == path => mapped::map(program)?,
            _ => mapped::map(path).filter(|(bytes, _)| bytes.starts_with(head))?,
        };
        Image::parse(bytes, Some(origin), folder)
    };
    let name = path.file_name().unwrap_or("generated code".as_ref()).to_string_lossy();
    let content = match image() {
        Some(image) => Content::Read(Box::new(image)),
        None if timed_state_os::memory::has_been_short() => Content::Nothing,
        None if path.is_absolute() && head.starts_with(b"\x7fELF") => Content::Replaced,
        None => Content::Nothing,
    };
    Binary { name: name.trim_end_matches(" (deleted)").trim_matches(['[', ']']).into(), content }
}

/// How code is shown that has no name.
impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{}+{:#x}]", self.binary.name, self.in_file)
    }
}

/// A batch of address lookups. It reads the mappings at most once.
pub(super) struct Lookup<'a> {
    binaries: &'a mut Binaries,
    memory: Option<File>,
    has_read_mappings: bool,
}

/// How far an address can be trusted to lie in code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    /// A thread was there.
    Certain,
    /// It was found by unwinding.
    Likely,
}

impl<'a> Lookup<'a> {
    pub(super) fn begin(binaries: &'a mut Binaries) -> Self {
        binaries.lookups += 1;
        let has_read_mappings = binaries.read_at.is_none();
        if has_read_mappings {
            binaries.read_mappings();
        }
        Self { binaries, memory: File::open("/proc/thread-self/mem").ok(), has_read_mappings }
    }

    /// The unwinder, if it can have the tables for an `address` that has been found. Without them it would guess.
    pub(super) fn unwinder_for(&mut self, address: u64) -> Option<&Unwinder> {
        let binaries = &mut *self.binaries;
        let at = binaries.position(address)?;
        let (Mapping { range, .. }, Some(opened)) = &mut binaries.mappings[at] else { return None };
        let has_tables = *opened.has_tables.get_or_insert_with(|| {
            let tables = opened.binary.image().and_then(|image| image.unwinding(opened.first));
            let module =
                tables.map(|tables| Module::new(String::new(), range.clone(), range.start, tables));
            module.map(|module| binaries.unwinder.add_module(module)).is_some()
        });
        has_tables.then_some(&binaries.unwinder)
    }

    /// `None` if no code is there, or if it has been unloaded since the previous lookup.
    pub(super) fn find(&mut self, address: u64, trust: Trust) -> Option<Address> {
        let binaries = &mut *self.binaries;
        let is_in_doubt = match binaries.position(address) {
            // Nothing has checked that the library is still the one that was listed.
            Some(at) => binaries.mappings[at].1.is_none(),
            None => {
                trust == Trust::Certain
                    || binaries.read_at.is_none_or(|at| at.elapsed() > LEAST_AGE)
            }
        };
        if is_in_doubt && !std::mem::replace(&mut self.has_read_mappings, true) {
            binaries.read_mappings();
        }
        let at = binaries.position(address)?;
        let (mapping, opened) = &mut binaries.mappings[at];
        let head_in_memory = || {
            let mut head = Box::new([0; size_of::<Head>()]);
            self.memory.as_ref().inspect(|memory| _ = memory.read_at(&mut *head, mapping.head_at));
            head
        };
        let opened = opened.get_or_insert_with(|| {
            let head = head_in_memory();
            let key = (mapping.path.clone(), head.clone());
            let binary = *binaries.known.entry(key).or_insert_with(|| {
                BinaryRef(Box::leak(Box::new(open(mapping, &head, self.memory.as_ref()))))
            });
            let image = binary.image().filter(|image| image.is_intact());
            let first = image
                .and_then(|image| image.address_of_code(mapping.offset))
                .unwrap_or(mapping.offset);
            Opened {
                binary,
                first,
                head,
                checked_in: binaries.lookups,
                is_there: true,
                has_tables: None,
            }
        });
        if std::mem::replace(&mut opened.checked_in, binaries.lookups) != binaries.lookups {
            // Generated code has no head, and changes as it likes.
            opened.is_there = !mapping.path.is_absolute() || head_in_memory() == opened.head;
        }
        binaries.read_at.take_if(|_| !opened.is_there);
        let in_file = opened.first.wrapping_add(address - mapping.range.start);
        opened.is_there.then_some(Address { binary: opened.binary, in_file })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_listed_with_the_head_of_its_own_file() {
        let maps = b"1000-2000 r--s 00000000 fe:01 7     /a b/lib\xff.so (deleted)
3000-4000 r--p 00000000 fe:01 7     /a b/lib\xff.so (deleted)
4000-6000 r-xp 00001000 fe:01 7     /a b/lib\xff.so (deleted)
7000-8000 rwxp 00000000 00:00 0 
";
        let path = Path::new(OsStr::from_bytes(b"/a b/lib\xff.so (deleted)")).to_owned();
        let library =
            Mapping { range: 0x4000..0x6000, offset: 0x1000, inode: 7, head_at: 0x3000, path };
        let generated = Mapping {
            range: 0x7000..0x8000,
            offset: 0,
            inode: 0,
            head_at: 0x7000,
            path: "".into(),
        };
        assert_eq!(parse(maps), [library, generated]);
    }
}

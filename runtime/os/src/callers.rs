//! The names of the outermost functions on the calling thread's stack, which tell what kind of thread it is.
//!
//! Only the program's own symbol table is read, and only if `rustc` has built the program. That takes far less code
//! than a library for ELF files, which every measured program would have to compile.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// A thread's own code begins within this many frames, even in a debug build.
const OUTERMOST: usize = 24;
const SYMBOL_BYTES: usize = 24;

/// The return addresses of the outermost frames.
pub fn outermost() -> Vec<usize> {
    let mut found = Vec::new();
    crate::frames::find(&mut |frame| {
        found.push(frame.address);
        false
    });
    found.split_off(found.len().saturating_sub(OUTERMOST))
}

/// A number of the `length` bytes at `at`. Only files of this machine's byte order are ever loaded.
fn number(bytes: &[u8], at: usize, length: usize) -> Option<u64> {
    let field = bytes.get(at..at + length)?;
    let add = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
    Some(if cfg!(target_endian = "little") {
        field.iter().rev().fold(0, add)
    } else {
        field.iter().fold(0, add)
    })
}

/// Where a section lies in the file.
#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    size: u64,
}

/// The symbol table of the running program.
pub struct Symbols {
    table: Section,
    names: Section,
    /// What the loader has added to the addresses in the file.
    base: u64,
}

fn program() -> Option<File> {
    File::open("/proc/thread-self/exe").ok()
}

fn read(file: &File, Section { offset, size }: Section) -> Option<Vec<u8>> {
    let mut bytes = crate::memory::has_room(size as usize).then(|| vec![0; size as usize])?;
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

impl Symbols {
    /// `None` if the program is stripped, or has no code of Rust.
    pub fn of_rust_program() -> Option<Self> {
        const SYMBOL_TABLE: u64 = 2;
        let file = program()?;
        let header = read(&file, Section { offset: 0, size: 64 })
            .filter(|it| it.starts_with(b"\x7fELF\x02"))?;
        let list = read(
            &file,
            Section { offset: number(&header, 40, 8)?, size: 64 * number(&header, 60, 2)? },
        )?;
        let entry = |index: u64| list.chunks_exact(64).nth(index as usize);
        let section = |entry: &[u8]| {
            Some(Section { offset: number(entry, 24, 8)?, size: number(entry, 32, 8)? })
        };
        let titles = read(&file, section(entry(number(&header, 62, 2)?)?)?)?;
        let is_comment = |entry: &&[u8]| {
            let title = number(entry, 0, 4).and_then(|at| titles.get(at as usize..));
            title.is_some_and(|title| title.starts_with(b".comment\0"))
        };
        let compilers = read(&file, section(list.chunks_exact(64).find(is_comment)?)?)?;
        compilers.split(|&byte| byte == 0).find(|compiler| compiler.starts_with(b"rustc"))?;
        let table =
            list.chunks_exact(64).find(|entry| number(entry, 4, 4) == Some(SYMBOL_TABLE))?;
        // SAFETY: it has no preconditions.
        let start = unsafe { libc::getauxval(libc::AT_ENTRY) } as u64;
        Some(Self {
            table: section(table)?,
            names: section(entry(number(table, 40, 4)?)?)?,
            base: start.wrapping_sub(number(&header, 24, 8)?),
        })
    }

    /// Those of `addresses` that lie in a function whose mangled name `is_wanted`.
    pub fn select(&self, addresses: &[usize], is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
        let Some((table, file)) = program().and_then(|file| Some((read(&file, self.table)?, file)))
        else {
            return Vec::new();
        };
        let mut in_file: Vec<_> =
            addresses.iter().map(|&it| (it as u64).wrapping_sub(self.base)).collect();
        in_file.sort_unstable();
        let mut found = Vec::new();
        for symbol in table.chunks_exact(SYMBOL_BYTES) {
            let word =
                |at: usize| u64::from_ne_bytes(symbol[at..at + 8].try_into().unwrap_or_default());
            // A return address lies after its call, and so may be the function's end.
            let after = &in_file[in_file.partition_point(|&address| address <= word(8))..];
            let within = &after[..after.partition_point(|&address| address - word(8) <= word(16))];
            let mut name = [0; 160];
            if !within.is_empty()
                && file
                    .read_at(&mut name, self.names.offset + number(symbol, 0, 4).unwrap_or(0))
                    .is_ok()
                && name
                    .split(|&byte| byte == 0)
                    .next()
                    .is_some_and(|it| is_wanted(&String::from_utf8_lossy(it)))
            {
                found.extend(within.iter().map(|address| address.wrapping_add(self.base) as usize));
            }
        }
        found
    }
}

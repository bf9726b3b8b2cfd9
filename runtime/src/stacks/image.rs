//! The ELF file of a program or a library: its unwinding tables, its symbols and its line tables.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use addr2line::gimli;
use framehop::ExplicitModuleSectionInfo;
use object::read::elf::{ElfFile64, ElfSymbolTable64, ProgramHeader};
use object::{
    NativeEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, SymbolIndex, SymbolKind,
    elf,
};

type Elf = ElfFile64<'static, NativeEndian>;
pub(super) type LineTables = addr2line::Context<gimli::EndianSlice<'static, gimli::NativeEndian>>;

pub(super) struct Image {
    elf: Elf,
    folder: PathBuf,
    /// The file to which its debugging information has been moved.
    separate: OnceLock<Option<Elf>>,
    /// Ascending.
    functions: OnceLock<Vec<Function>>,
}

struct Function {
    code: Range<u64>,
    symbol: SymbolIndex,
}

/// A file's content for the rest of the run. A linker replaces a file and does not rewrite it, so this stays
/// what it was if the program is rebuilt meanwhile.
pub(super) fn map(file: &File) -> Option<&'static [u8]> {
    // SAFETY: the file is code that the process has mapped too, or belongs to such code. Whoever overwrites it in
    // place has already broken the program.
    Some(Box::leak(Box::new(unsafe { memmap2::Mmap::map(file) }.ok()?)))
}

fn open(path: &Path) -> Option<Elf> {
    Elf::parse(map(&File::open(path).ok()?)?).ok()
}

fn dwarf(elf: &Elf) -> Option<gimli::Dwarf<gimli::EndianSlice<'static, gimli::NativeEndian>>> {
    use gimli::SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    let section = |id: gimli::SectionId| {
        let is_needed =
            !matches!(id, DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes);
        let section = elf.section_by_name(id.name()).filter(|_| is_needed);
        let bytes: &[u8] = match section.map(|section| section.uncompressed_data()).transpose()? {
            Some(Cow::Borrowed(bytes)) => bytes,
            Some(Cow::Owned(bytes)) => bytes.leak(),
            None => &[],
        };
        Ok::<_, object::Error>(gimli::EndianSlice::new(bytes, gimli::NativeEndian::default()))
    };
    gimli::Dwarf::load(section).ok()
}

impl Image {
    /// `folder` is where the file lies.
    pub(super) fn parse(bytes: &'static [u8], folder: &Path) -> Option<Self> {
        let (elf, folder) = (Elf::parse(bytes).ok()?, folder.to_owned());
        Some(Self { elf, folder, separate: OnceLock::new(), functions: OnceLock::new() })
    }

    /// The address by which the file itself knows the code at `offset` in it.
    pub(super) fn address_of_code(&self, offset: u64) -> Option<u64> {
        let endian = NativeEndian::default();
        let mut segments = self.elf.elf_program_headers().iter();
        let segment = segments.find(|segment| {
            segment.p_type(endian) == elf::PT_LOAD
                && segment.p_flags(endian) & elf::PF_X != 0
                && offset < segment.p_offset(endian).saturating_add(segment.p_filesz(endian))
        })?;
        Some(segment.p_vaddr(endian).wrapping_sub(segment.p_offset(endian)).wrapping_add(offset))
    }

    fn section(&self, name: &str) -> Option<(Range<u64>, &'static [u8])> {
        let section = self.elf.section_by_name(name)?;
        Some((
            section.address()..section.address().saturating_add(section.size()),
            section.data().ok()?,
        ))
    }

    /// The unwinding tables, for a mapping that begins at the file's own address `first`.
    pub(super) fn unwinding(&self, first: u64) -> ExplicitModuleSectionInfo<&'static [u8]> {
        let (eh_frame_svma, eh_frame) = self.section(".eh_frame").unzip();
        let (eh_frame_hdr_svma, eh_frame_hdr) = self.section(".eh_frame_hdr").unzip();
        ExplicitModuleSectionInfo {
            base_svma: first,
            text_svma: self.section(".text").map(|(range, _)| range),
            got_svma: self.section(".got").map(|(range, _)| range),
            eh_frame_svma,
            eh_frame,
            eh_frame_hdr_svma,
            eh_frame_hdr,
            ..ExplicitModuleSectionInfo::default()
        }
    }

    pub(super) fn is_rust(&self) -> bool {
        let comment = self.section(".comment").map_or(&[][..], |(_, bytes)| bytes);
        comment.split(|&byte| byte == 0).any(|compiler| compiler.starts_with(b"rustc"))
    }

    /// Whether `address` is in one of the stubs through which other libraries are called.
    pub(super) fn is_stub(&self, address: u64) -> bool {
        let sections =
            [".plt", ".plt.sec", ".plt.got"].into_iter().filter_map(|name| self.section(name));
        sections.into_iter().any(|(range, _)| range.contains(&address))
    }

    /// A debug package's file, or the one that `objcopy --add-gnu-debuglink` names, if it is of this very build.
    fn separate(&self) -> Option<&Elf> {
        let find = || {
            let id = self.elf.build_id().ok()??;
            let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
            let (folder, file) = hex.split_at_checked(2)?;
            let installed =
                PathBuf::from(format!("/usr/lib/debug/.build-id/{folder}/{file}.debug"));
            let link = self.elf.gnu_debuglink().ok().flatten();
            let beside = link.map(|(name, _)| self.folder.join(OsStr::from_bytes(name)));
            let mut files = beside.into_iter().chain([installed]).filter_map(|path| open(&path));
            files.find(|file| file.build_id() == Ok(Some(id)))
        };
        self.separate.get_or_init(find).as_ref()
    }

    /// The table with all functions, which stripping removes.
    fn whole_symbol_table(&self) -> Option<ElfSymbolTable64<'static, '_, NativeEndian>> {
        self.elf.symbol_table().or_else(|| self.separate()?.symbol_table())
    }

    pub(super) fn is_stripped(&self) -> bool {
        self.whole_symbol_table().is_none()
    }

    /// The mangled name of the function that holds `address`. In a stripped file the nearest symbol before an
    /// address is often another function's, so the symbol's size must cover it.
    pub(super) fn symbol(&self, address: u64) -> Option<&'static str> {
        let table = self.whole_symbol_table().or_else(|| self.elf.dynamic_symbol_table())?;
        let functions = self.functions.get_or_init(|| {
            let symbols = table
                .symbols()
                .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
            let mut functions = Vec::from_iter(symbols.map(|symbol| Function {
                code: symbol.address()..symbol.address().saturating_add(symbol.size()),
                symbol: symbol.index(),
            }));
            functions.sort_unstable_by_key(|function| function.code.start);
            functions
        });
        let before =
            &functions[..functions.partition_point(|function| function.code.start <= address)];
        let aliases = before.iter().rev().take_while(|function| function.code.contains(&address));
        let names =
            aliases.filter_map(|function| table.symbol_by_index(function.symbol).ok()?.name().ok());
        // This prefers `malloc` to `__libc_malloc`.
        names.min_by_key(|name| (name.len(), *name))
    }

    pub(super) fn line_tables(&self) -> Option<LineTables> {
        let has_lines = |elf: &&Elf| elf.section_by_name(".debug_line").is_some();
        let elf =
            Some(&self.elf).filter(has_lines).or_else(|| self.separate().filter(has_lines))?;
        let mut tables = dwarf(elf)?;
        // Distributions move what a package's binaries have in common to a third file.
        if let Ok(Some((name, id))) = elf.gnu_debugaltlink()
            && let Some(common) = open(Path::new(OsStr::from_bytes(name)))
            && common.build_id() == Ok(Some(id))
        {
            tables.set_sup(dwarf(&common)?);
        }
        LineTables::from_dwarf(tables).ok()
    }
}

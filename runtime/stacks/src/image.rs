//! The ELF file of a program or a library: its unwinding tables, its symbols and its line tables.

use std::borrow::Cow;
use std::ffi::OsStr;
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
use timed_state_os::memory;

use super::mapped::{self, Origin};

type Elf = ElfFile64<'static, NativeEndian>;
pub(super) type Unwinding = ExplicitModuleSectionInfo<&'static [u8]>;
pub(super) type Section = gimli::EndianSlice<'static, gimli::NativeEndian>;
pub(super) type LineTables = addr2line::Context<Section>;

/// Its files can be overwritten, so ask [`Image::is_intact`] before looking up symbols or lines.
pub(super) struct Image {
    elf: Elf,
    folder: PathBuf,
    is_rust: bool,
    /// Its own file, and the two that may be opened for its debugging information.
    origin: Option<Origin>,
    separate_origin: OnceLock<Origin>,
    common_origin: OnceLock<Origin>,
    /// A copy, since these are read all the time.
    unwinding: OnceLock<Option<Unwinding>>,
    /// The file to which its debugging information has been moved.
    separate: OnceLock<Option<Elf>>,
    /// Ascending.
    functions: OnceLock<Vec<Function>>,
    /// Their names and first addresses, ascending.
    names: OnceLock<Vec<(&'static str, u64)>>,
}

/// A function in the symbol table.
pub(super) struct Symbol {
    /// It is mangled.
    pub(super) name: &'static str,
    pub(super) start: u64,
    index: SymbolIndex,
}

struct Function {
    code: Range<u64>,
    symbol: SymbolIndex,
}

fn dwarf(elf: &Elf) -> Option<gimli::Dwarf<Section>> {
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

/// The file at `path`, if it has this build ID. Its origin goes to `kept`.
fn open_companion(path: &Path, id: &[u8], kept: &OnceLock<Origin>) -> Option<Elf> {
    let (bytes, origin) = mapped::map(path)?;
    let elf = Elf::parse(bytes).ok().filter(|elf| elf.build_id() == Ok(Some(id)))?;
    kept.set(origin).ok().map(|()| elf)
}

impl Image {
    /// `folder` is where the file lies. Bytes without an `origin` are in memory.
    pub(super) fn parse(
        bytes: &'static [u8],
        origin: Option<Origin>,
        folder: &Path,
    ) -> Option<Self> {
        let elf = Elf::parse(bytes).ok()?;
        let comment = elf.section_by_name(".comment").and_then(|section| section.data().ok());
        let mut compilers = comment.unwrap_or_default().split(|&byte| byte == 0);
        Some(Self {
            is_rust: compilers.any(|compiler| compiler.starts_with(b"rustc")),
            elf,
            folder: folder.to_owned(),
            origin,
            separate_origin: OnceLock::new(),
            common_origin: OnceLock::new(),
            unwinding: OnceLock::new(),
            separate: OnceLock::new(),
            functions: OnceLock::new(),
            names: OnceLock::new(),
        })
    }

    pub(super) fn is_intact(&self) -> bool {
        let origins = [self.origin.as_ref(), self.separate_origin.get(), self.common_origin.get()];
        origins.into_iter().flatten().all(Origin::is_intact)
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

    /// Whether there is memory for some `times` the size of a section.
    fn has_room_for(&self, section: &str, times: usize) -> bool {
        memory::has_room(self.section(section).map_or(0, |(_, bytes)| times * bytes.len()))
    }

    /// The unwinding tables, for a mapping that begins at the file's own address `first`.
    pub(super) fn unwinding(&self, first: u64) -> Option<Unwinding> {
        let copy = |name| {
            self.section(name).map(|(range, bytes)| (range, &*bytes.to_vec().leak())).unzip()
        };
        let read = || {
            let ((eh_frame_svma, eh_frame), (eh_frame_hdr_svma, eh_frame_hdr)) =
                (copy(".eh_frame"), copy(".eh_frame_hdr"));
            Unwinding {
                text_svma: self.section(".text").map(|(range, _)| range),
                got_svma: self.section(".got").map(|(range, _)| range),
                eh_frame_svma,
                eh_frame,
                eh_frame_hdr_svma,
                eh_frame_hdr,
                ..Unwinding::default()
            }
        };
        let tables = self
            .unwinding
            .get_or_init(|| (self.is_intact() && self.has_room_for(".eh_frame", 2)).then(read));
        tables.clone().map(|tables| Unwinding { base_svma: first, ..tables })
    }

    pub(super) fn is_rust(&self) -> bool {
        self.is_rust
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
            beside
                .into_iter()
                .chain([installed])
                .find_map(|path| open_companion(&path, id, &self.separate_origin))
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

    fn symbol_table(&self) -> Option<ElfSymbolTable64<'static, '_, NativeEndian>> {
        self.whole_symbol_table().or_else(|| self.elf.dynamic_symbol_table())
    }

    /// The names of all functions with their first addresses, ascending.
    pub(super) fn names(&self) -> &[(&'static str, u64)] {
        self.names.get_or_init(|| {
            let table =
                self.symbol_table().filter(|it| memory::has_room(48 * it.symbols().count()));
            let symbols = table.iter().flat_map(|table| table.symbols());
            let symbols =
                symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
            let mut names: Vec<_> =
                symbols.filter_map(|it| Some((it.name().ok()?, it.address()))).collect();
            names.sort_unstable();
            names
        })
    }

    /// The source file of a static function. The table lists each file before its own symbols.
    pub(super) fn file_of(&self, symbol: &Symbol) -> Option<&'static str> {
        let table = self.symbol_table()?;
        table.symbol_by_index(symbol.index).ok().filter(|it| it.is_local())?;
        let mut before =
            (1..symbol.index.0).rev().filter_map(|at| table.symbol_by_index(SymbolIndex(at)).ok());
        before.find(|it| it.kind() == SymbolKind::File)?.name().ok().filter(|name| !name.is_empty())
    }

    /// The instructions of the main section of code, and the place of `address` among them.
    pub(super) fn code_around(&self, address: u64) -> Option<(&'static [u8], usize)> {
        let (range, bytes) = self.section(".text").filter(|(range, _)| range.contains(&address))?;
        Some((bytes, (address - range.start) as usize))
    }

    /// The function that holds `address`. In a stripped file the nearest symbol before an
    /// address is often another function's, so the symbol's size must cover it.
    pub(super) fn symbol(&self, address: u64) -> Option<Symbol> {
        let table = self.symbol_table()?;
        let functions = self.functions.get_or_init(|| {
            if !memory::has_room(2 * size_of::<Function>() * table.symbols().count()) {
                return Vec::new();
            }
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
        let symbols = aliases.filter_map(|&Function { ref code, symbol: index }| {
            Some(Symbol {
                name: table.symbol_by_index(index).ok()?.name().ok()?,
                start: code.start,
                index,
            })
        });
        // This prefers `malloc` to `__libc_malloc`.
        symbols.min_by_key(|symbol| (symbol.name.len(), symbol.name))
    }

    pub(super) fn line_tables(&self) -> Option<LineTables> {
        let has_lines = |elf: &&Elf| elf.section_by_name(".debug_line").is_some();
        let elf =
            Some(&self.elf).filter(has_lines).or_else(|| self.separate().filter(has_lines))?;
        // Sections that are packed grow about fourfold.
        let sections = elf
            .sections()
            .filter(|section| section.name().is_ok_and(|name| name.starts_with(".debug")));
        memory::has_room(4 * sections.map(|section| section.size() as usize).sum::<usize>())
            .then_some(())?;
        let mut tables = dwarf(elf)?;
        // Distributions move what a package's binaries have in common to a third file.
        if let Ok(Some((name, id))) = elf.gnu_debugaltlink()
            && let Some(common) =
                open_companion(Path::new(OsStr::from_bytes(name)), id, &self.common_origin)
        {
            tables.set_sup(dwarf(&common)?);
        }
        // Hundreds of units share their abbreviations, and parsing those for each would take most of the time.
        tables.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        LineTables::from_dwarf(tables).ok()
    }
}

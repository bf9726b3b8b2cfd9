//! The program and its libraries as the loader has mapped them, and changing where their calls of each other go.
//!
//! An object calls another's function through a slot in its own global offset table. Storing to that slot redirects
//! those calls alone. Unlike exporting a symbol of the same name, this works in any order of linking and loading, and
//! cannot clash with a static library.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::{io, ptr, slice};

use libc::{Elf64_Phdr, Elf64_Sym, PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD};

/// The tags of a dynamic section's entries, from the ELF standard.
mod tag {
    pub(super) const NEEDED: u64 = 1;
    pub(super) const PLTRELSZ: u64 = 2;
    pub(super) const HASH: u64 = 4;
    pub(super) const STRTAB: u64 = 5;
    pub(super) const SYMTAB: u64 = 6;
    pub(super) const RELA: u64 = 7;
    pub(super) const RELASZ: u64 = 8;
    pub(super) const SONAME: u64 = 14;
    pub(super) const JMPREL: u64 = 23;
    pub(super) const GNU_HASH: u64 = 0x6fff_fef5;
    pub(super) const RELACOUNT: u64 = 0x6fff_fff9;
}

/// The kinds of relocation that put a symbol's address in a word: `GLOB_DAT`, `JUMP_SLOT`, and a pointer in data.
const KINDS_OF_SLOT: &[u32] = if cfg!(target_arch = "x86_64") {
    &[6, 7, 1]
} else if cfg!(target_arch = "aarch64") {
    &[1025, 1026, 257]
} else {
    &[]
};

#[repr(C)]
struct Relocation {
    offset: u64,
    /// The symbol's index, above 32 bits for the kind.
    info: u64,
    addend: i64,
}

/// The program or a library. It cannot be unloaded while this exists.
pub struct Object<'a> {
    path: &'a CStr,
    /// What is added to the addresses in its file.
    base: usize,
    segments: &'a [Elf64_Phdr],
}

/// A slot through which an object reaches a symbol.
pub struct Import<'a> {
    /// The symbol's.
    pub name: &'a CStr,
    /// Whether the object can do without the symbol, and then finds 0 in the slot.
    pub is_weak: bool,
    slot: &'a AtomicUsize,
    object: &'a Object<'a>,
}

/// Remembers which objects it has seen.
pub struct Watch {
    /// The number of loads at its latest look, and at the latest that led to changes.
    looked: AtomicU64,
    changed: AtomicU64,
}

/// Gives `visit` each object and the number of loads so far, until it returns false. No object is added or
/// removed meanwhile, and no other thread is in here.
fn each_while(mut visit: impl FnMut(&Object<'_>, u64) -> bool) {
    type Visit<'a> = &'a mut dyn FnMut(&Object<'_>, u64) -> bool;
    unsafe extern "C" fn one(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader describes a mapped object, and `visit` is the pointer that is given below.
        unsafe {
            let info = &*info;
            let object = Object {
                path: if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) },
                base: info.dlpi_addr as usize,
                segments: slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            };
            let visit = &mut *visit.cast::<Visit<'_>>();
            // A panic must not unwind through the loader.
            let goes_on = std::panic::AssertUnwindSafe(|| visit(&object, info.dlpi_adds));
            c_int::from(!std::panic::catch_unwind(goes_on).unwrap_or(false))
        }
    }
    let mut visit: Visit<'_> = &mut visit;
    // SAFETY: `one` gets the kind of pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(one), (&raw mut visit).cast()) };
}

/// Gives `visit` each object, the program first. It must not call the loader.
pub fn each(mut visit: impl FnMut(&Object<'_>)) {
    each_while(|object, _| {
        visit(object);
        true
    });
}

/// What `ask` says of the program itself.
pub fn of_program<R: Default>(ask: impl Fn(&Object<'_>) -> R) -> R {
    let mut answer = R::default();
    each_while(|program, _| {
        answer = ask(program);
        false
    });
    answer
}

/// What the loader would give a new library for `name`, before it looked at that library's own dependencies.
pub fn global_symbol(name: &CStr) -> Option<usize> {
    // SAFETY: the name ends in a NUL, and opening the program itself runs no code.
    unsafe {
        let found = libc::dlsym(libc::dlopen(ptr::null(), libc::RTLD_LAZY), name.as_ptr());
        if found.is_null() {
            // Leave no error behind for the program's next `dlerror`.
            libc::dlerror();
        }
        Some(found.expose_provenance()).filter(|&address| address != 0)
    }
}

impl Watch {
    /// One that has yet to look.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self { looked: AtomicU64::new(0), changed: AtomicU64::new(0) }
    }

    /// If anything has been loaded since the last time, calls `prepare`. Unless that gives `None`, `change` then gets
    /// its result and each object that is new to it. Only `change` may redirect imports, and only `prepare` may call the loader.
    pub fn catch_up<T>(
        &self,
        mut prepare: impl FnMut() -> Option<T>,
        mut change: impl FnMut(&T, &Object<'_>),
    ) {
        loop {
            let mut loads = 0;
            each_while(|_, so_far| {
                loads = so_far;
                false
            });
            if self.looked.load(Ordering::Relaxed) == loads {
                return;
            }
            // The loader lists an object before it has filled in its slots. This waits for any that is at work.
            timed_state_os::hooks::object_at(0);
            if let Some(prepared) = prepare() {
                // New objects come last in the list. Any that have been unloaded meanwhile make it shorter.
                let (mut left, mut is_current) = (0_u64, true);
                each(|_| left += 1);
                let new = loads - self.changed.load(Ordering::Relaxed).min(loads);
                each_while(|object, so_far| {
                    is_current = so_far == loads;
                    if is_current && left <= new {
                        change(&prepared, object);
                    }
                    left = left.saturating_sub(1);
                    is_current
                });
                if is_current {
                    self.changed.store(loads, Ordering::Relaxed);
                }
            }
            self.looked.store(loads, Ordering::Relaxed);
        }
    }
}

impl<'a> Object<'a> {
    /// It is empty for the program.
    pub fn path(&self) -> &'a CStr {
        self.path
    }

    fn ranges(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            (start..start + segment.p_memsz as usize, segment.p_flags)
        })
    }

    /// Whether `address` is in its code or data.
    pub fn contains(&self, address: usize) -> bool {
        self.ranges(PT_LOAD).any(|(range, _)| range.contains(&address))
    }

    /// # Safety
    ///
    /// The object has `length` values of this type at `address`.
    unsafe fn slice<T>(&self, address: usize, length: usize) -> &'a [T] {
        // SAFETY: the caller has promised that, and the object stays mapped.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), length) }
    }

    /// The values that its dynamic section has for `tag`.
    fn values(&self, tag: u64) -> impl Iterator<Item = usize> {
        let entries = self.ranges(PT_DYNAMIC).flat_map(|(range, _)| {
            // SAFETY: a dynamic section is a list of pairs of words.
            unsafe { self.slice::<[u64; 2]>(range.start, range.len() / 16) }
        });
        let entries = entries.take_while(|[tag, _]| *tag != 0);
        entries.filter(move |[own, _]| *own == tag).map(|[_, value]| *value as usize)
    }

    /// Where the table of this tag is. glibc has added the base already, and other loaders have not.
    fn table(&self, tag: u64) -> Option<usize> {
        let value = self.values(tag).next()?;
        [value, self.base.wrapping_add(value)].into_iter().find(|&address| self.contains(address))
    }

    /// What gives the text at an offset in its table of strings.
    fn texts(&self) -> impl Fn(usize) -> &'a CStr + use<'a> {
        let table = self.table(tag::STRTAB);
        move |offset| {
            let start = table.map(|table| ptr::with_exposed_provenance(table + offset));
            // SAFETY: the object's own tables give the offset, and each of its strings ends in a NUL.
            start.map_or(c"", |start| unsafe { CStr::from_ptr(start) })
        }
    }

    /// The name by which other objects ask for it.
    pub fn soname(&self) -> Option<&'a CStr> {
        self.values(tag::SONAME).next().map(self.texts())
    }

    /// The names of the libraries that it asks for.
    pub fn needs(&self) -> impl Iterator<Item = &'a CStr> {
        self.values(tag::NEEDED).map(self.texts())
    }

    /// Its slots for symbols, including those that it defines itself.
    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        let relocations = |table, size| {
            let length = self.values(size).next().unwrap_or(0) / size_of::<Relocation>();
            // SAFETY: the dynamic section gives the table's place and size. 64-bit systems have only this kind.
            self.table(table).map_or(&[][..], |at| unsafe { self.slice::<Relocation>(at, length) })
        };
        // The first ones, often nearly all, name no symbol.
        let unnamed = self.values(tag::RELACOUNT).next().unwrap_or(0);
        let of_data = relocations(tag::RELA, tag::RELASZ).iter().skip(unnamed);
        let (symbols, text) = (self.table(tag::SYMTAB), self.texts());
        of_data.chain(relocations(tag::JMPREL, tag::PLTRELSZ)).filter_map(move |relocation| {
            let slot = self.base.wrapping_add(relocation.offset as usize);
            let is_slot = KINDS_OF_SLOT.contains(&(relocation.info as u32))
                && relocation.addend == 0
                && slot.is_multiple_of(size_of::<usize>());
            let symbol = symbols.filter(|_| is_slot)?
                + (relocation.info >> 32) as usize * size_of::<Elf64_Sym>();
            // SAFETY: the relocation names an entry of the symbol table, and an aligned word of the object.
            let (symbol, slot) =
                unsafe { (&self.slice::<Elf64_Sym>(symbol, 1)[0], &self.slice(slot, 1)[0]) };
            let (name, is_weak) = (text(symbol.st_name as usize), symbol.st_info / 16 == 2);
            Some(Import { name, is_weak, slot, object: self })
        })
    }

    /// The indices of the symbols that may have this name.
    fn candidates(&self, name: &CStr) -> Option<Range<usize>> {
        // SAFETY: each index below lies within the hash table, by that table's own figures.
        let word =
            |table, index: usize| unsafe { self.slice::<u32>(table + 4 * index, 1) }[0] as usize;
        let Some(table) = self.table(tag::GNU_HASH) else {
            return self.table(tag::HASH).map(|table| 0..word(table, 1));
        };
        // Four words, a filter, the first symbol of each bucket, and a word for each symbol that is odd at a bucket's end.
        let [buckets, first, filter] = [0, 1, 2].map(|index| word(table, index));
        let add = |hash: u32, &byte| hash.wrapping_mul(33).wrapping_add(u32::from(byte));
        let (hash, starts) = (name.to_bytes().iter().fold(5381, add) as usize, 4 + 2 * filter);
        let start = Some(word(table, starts + hash.checked_rem(buckets)?));
        let start = start.filter(|&start| start >= first.max(1))?;
        let ends = |symbol: &usize| word(table, starts + buckets + symbol - first) % 2 == 1;
        Some(start..(start..).find(ends)? + 1)
    }

    /// The address of a plain function or variable that it defines for others.
    pub fn export(&self, name: &CStr) -> Option<usize> {
        let (candidates, text) = (self.candidates(name)?, self.texts());
        // SAFETY: the table has at least that many entries.
        let symbols = unsafe { self.slice::<Elf64_Sym>(self.table(tag::SYMTAB)?, candidates.end) };
        let is_it = |symbol: &&Elf64_Sym| {
            symbol.st_shndx != 0
                && symbol.st_info % 16 <= 2
                && text(symbol.st_name as usize) == name
        };
        symbols[candidates]
            .iter()
            .find(is_it)
            .map(|it| self.base.wrapping_add(it.st_value as usize))
    }

    /// Whether a copy of the runtime is linked into it.
    pub fn has_runtime(&self) -> bool {
        const NAME: &[u8] = b"timed-state\0";
        self.ranges(libc::PT_NOTE).any(|(range, _)| {
            // SAFETY: notes lie in a segment that is loaded.
            let notes = self
                .contains(range.start)
                .then(|| unsafe { self.slice::<u8>(range.start, range.len()) });
            notes.is_some_and(|notes| notes.windows(NAME.len()).any(|bytes| bytes == NAME))
        })
    }
}

impl Import<'_> {
    /// Where it leads, if that is another object. Before a function's first call, it may not be known yet.
    pub fn target(&self) -> Option<usize> {
        Some(self.slot.load(Ordering::Relaxed)).filter(|&to| to != 0 && !self.object.contains(to))
    }

    /// Makes it lead to `target`.
    ///
    /// # Safety
    ///
    /// `target` can stand in for the symbol for the rest of the run. The caller is the `change` of a [`Watch`].
    pub unsafe fn redirect(&self, target: usize) -> io::Result<()> {
        if self.slot.load(Ordering::Relaxed) == target {
            return Ok(());
        }
        let address = ptr::from_ref(self.slot).addr();
        let is_data = |(range, flags): (Range<usize>, u32)| {
            range.contains(&address) && flags & libc::PF_W != 0
        };
        if !self.object.ranges(PT_LOAD).any(is_data) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        // SAFETY: it has no preconditions.
        let size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page = |address: usize| address - address % size;
        // The loader has made the whole pages of this range read-only.
        let is_protected = (self.object.ranges(PT_GNU_RELRO))
            .any(|(range, _)| (page(range.start)..page(range.end)).contains(&address));
        let protect = |flags| {
            let start = ptr::with_exposed_provenance_mut(page(address));
            // SAFETY: the page holds only data, and stays readable.
            match !is_protected || unsafe { libc::mprotect(start, size, flags) } == 0 {
                true => Ok(()),
                false => Err(io::Error::last_os_error()),
            }
        };
        protect(libc::PROT_READ | libc::PROT_WRITE)?;
        self.slot.store(target, Ordering::Release);
        protect(libc::PROT_READ)
    }
}

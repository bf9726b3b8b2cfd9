//! From an address to its frames: the function that holds it, and those that were inlined there.

use std::collections::HashMap;
use std::sync::Arc;

use addr2line::gimli;
use timed_state_profile::{Gap, Location};

use super::binaries::{Address, Binary, BinaryRef, Content};
use super::demangling::{demangle, without_type_arguments};
use super::folding::{Frame, Kind};
use super::image::{Image, LineTables, Symbol};
use super::lambdas::Lambdas;
use super::{namesakes, spinning};

/// The addresses whose frames are remembered.
const MAX_KNOWN: usize = 16_384;

#[derive(Default)]
pub(super) struct Symbols {
    tables: HashMap<BinaryRef, Option<LineTables>>,
    lambdas: HashMap<BinaryRef, Lambdas>,
    known: HashMap<Address, Arc<[Frame]>>,
    /// Whether each binary's files were intact when they were first needed since `begin`.
    intact: HashMap<BinaryRef, bool>,
}

/// A function and a line, as a line table has them.
struct Listed {
    function: Option<String>,
    file: Arc<str>,
    line: u32,
}

/// The line tables of such a binary, where they are installed, take long to unpack, and help nobody.
fn is_of_system(binary: &Binary) -> bool {
    Location::is_system_library(&binary.name)
}

impl Symbols {
    /// For before a batch of look-ups. Files may have changed since the last.
    pub(super) fn begin(&mut self) {
        self.intact.clear();
    }

    /// The frames at `address`, outermost first. There is at least one.
    pub(super) fn frames(&mut self, address: Address) -> Arc<[Frame]> {
        if let Some(frames) = self.known.get(&address) {
            return Arc::clone(frames);
        }
        if self.known.len() >= MAX_KNOWN {
            self.known.clear();
        }
        let frames: Arc<[Frame]> = match &address.binary.content {
            Content::Read(image)
                if *self.intact.entry(address.binary).or_insert_with(|| image.is_intact()) =>
            {
                self.look_up(address, image).into()
            }
            Content::Read(_) | Content::Replaced => {
                [Frame::new(unnamed(&address.binary, Gap::Replaced), false)].into()
            }
            Content::Nothing => [Frame::new(unnamed(&address.binary, Gap::None), false)].into(),
        };
        self.known.insert(address, Arc::clone(&frames));
        frames
    }

    /// Whether a thread at `address` waits for another without giving up its core.
    pub(super) fn spins_at(&mut self, address: Address) -> bool {
        let is_known_to = spinning::is_known_to_spin(&self.frames(address)[0].location.function);
        let image = address
            .binary
            .image()
            .filter(|it| *self.intact.entry(address.binary).or_insert_with(|| it.is_intact()));
        let code = image.and_then(|image| image.code_around(address.in_file));
        is_known_to || code.is_some_and(|(code, at)| spinning::spins(code, at))
    }

    fn look_up(&mut self, Address { binary, in_file }: Address, image: &Image) -> Vec<Frame> {
        let tables = self
            .tables
            .entry(binary)
            .or_insert_with(|| if is_of_system(&binary) { None } else { image.line_tables() });
        // A look-up may parse a whole unit of the tables.
        let tables = tables.as_ref().filter(|_| timed_state_os::memory::has_room(0));
        let lambdas = self.lambdas.entry(binary).or_default();
        let mut listed =
            tables.map(|tables| list(image, tables, lambdas, in_file)).unwrap_or_default();
        let gap = match listed.is_empty() && !is_of_system(&binary) {
            true if image.is_rust() => Gap::NoRustLines,
            true => Gap::NoLines,
            false => Gap::None,
        };
        if listed.is_empty() {
            listed.push(Listed { function: None, file: "".into(), line: 0 });
        }
        let name = |symbol: Symbol| match is_of_system(&binary) {
            true => demangle(symbol.name),
            false => namesakes::name(image, &symbol),
        };
        // Rust's line tables lack the module's path, which the symbol has.
        listed[0].function = image.symbol(in_file).map(name).or(listed[0].function.take());
        let frame = |(at, Listed { function, file, line }): (usize, Listed)| {
            let binary_name = Arc::clone(&binary.name);
            let Some(function) = function else {
                let gap = if image.is_stripped() { Gap::Stripped } else { Gap::None };
                let frame = Frame::new(unnamed(&binary, gap), false);
                let is_plumbing = at > 0 || image.is_stub(in_file);
                return if is_plumbing { Frame { kind: Kind::Plumbing, ..frame } } else { frame };
            };
            Frame::new(
                Location { function: function.into(), file, line, binary: binary_name, gap },
                at > 0,
            )
        };
        listed.into_iter().enumerate().map(frame).collect()
    }
}

fn unnamed(binary: &Binary, gap: Gap) -> Location {
    Location {
        binary: Arc::clone(&binary.name),
        gap,
        ..Location::named(&format!("[{}]", binary.name))
    }
}

/// What the line tables have for `address`, outermost first.
fn list(image: &Image, tables: &LineTables, lambdas: &mut Lambdas, address: u64) -> Vec<Listed> {
    let Ok(mut frames) = tables.find_frames(address).skip_all_loads() else { return Vec::new() };
    let mut listed = Vec::new();
    while let Ok(Some(addr2line::Frame { function, location, dw_die_offset })) = frames.next() {
        let function = function.and_then(|function| {
            let name = function.raw_name().ok()?;
            let is_plain_rust = function.language == Some(gimli::DW_LANG_Rust)
                && rustc_demangle::try_demangle(&name).is_err();
            Some(if is_plain_rust {
                without_type_arguments(&name)
            } else {
                namesakes::of_symbol(image, &name)
            })
        });
        let of_lambda =
            dw_die_offset.filter(|_| function.as_deref() == Some("operator()")).and_then(|code| {
                lambdas.name(tables.find_dwarf_and_unit(address).skip_all_loads()?, code)
            });
        let function = of_lambda.or(function);
        let (file, line) = location.map_or((None, None), |location| (location.file, location.line));
        listed.push(Listed {
            function,
            file: file.unwrap_or_default().into(),
            line: line.unwrap_or(0),
        });
    }
    listed.reverse();
    listed
}

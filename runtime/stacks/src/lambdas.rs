//! Names for the lambdas of C++. Where one is inlined, the line tables call it only `operator()`, so all the kernels
//! of a program that uses Kokkos or RAJA would be one function. Its declaration says whose it is:
//!
//! ```text
//! function `solve` > block > class without a name, at line 12 > `operator()`      solve::(lambda at line 12)
//! ```

use std::collections::HashMap;

use addr2line::gimli::{self, AttributeValue, UnitOffset};

use super::demangling::demangle;
use super::image::Section;

type Unit<'a> = gimli::UnitRef<'a, Section>;
type Entry = gimli::DebuggingInformationEntry<Section>;

/// A damaged file could have entries that refer to each other in a circle.
const MAX_LINKS: usize = 8;

/// The names in one binary, by the positions of their unit and their declaration. Finding one reads much of a unit.
#[derive(Default)]
pub(super) struct Lambdas(HashMap<(gimli::UnitSectionOffset, UnitOffset), Option<String>>);

impl Lambdas {
    /// The name of the call operator whose code has the entry at `code`, if it is a lambda's.
    pub(super) fn name(&mut self, unit: Unit<'_>, code: UnitOffset) -> Option<String> {
        let declared = versions(unit, code).last()?.offset();
        let known = self.0.entry((unit.header.offset(), declared));
        known.or_insert_with(|| name(unit, declared)).clone()
    }
}

/// The entry of a function's code, then that of its definition, and then that of its declaration.
fn versions(unit: Unit<'_>, first: UnitOffset) -> impl Iterator<Item = Entry> {
    let next = move |entry: &Entry| {
        let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
        match links.into_iter().find_map(|link| entry.attr_value(link))? {
            AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
            _ => None,
        }
    };
    std::iter::successors(unit.entry(first).ok(), next).take(MAX_LINKS)
}

/// The entries that contain the one at `inner`, outermost first.
fn scopes(unit: Unit<'_>, inner: UnitOffset) -> Option<Vec<Entry>> {
    let (mut scopes, mut at) = (Vec::new(), unit.entries().next_dfs().ok()??.offset());
    while at != inner {
        let mut cursor = unit.entries_at_offset(at).ok()?;
        scopes.push(cursor.next_dfs().ok()??.clone());
        // An entry's children follow it, so `inner` is in the last child that does not begin after it.
        let first = cursor.next_dfs().ok()?.map(Entry::offset);
        let children =
            std::iter::successors(first, |_| Some(cursor.next_sibling().ok()??.offset()));
        at = children.take_while(|&child| child <= inner).last()?;
    }
    Some(scopes)
}

fn text(unit: Unit<'_>, entry: &Entry, key: gimli::DwAt) -> Option<String> {
    Some(unit.attr_string(entry.attr_value(key)?).ok()?.to_string_lossy().into_owned())
}

fn name(unit: Unit<'_>, declared: UnitOffset) -> Option<String> {
    let scopes = scopes(unit, declared)?;
    let is_of_lambda = |class: &&Entry| {
        text(unit, class, gimli::DW_AT_name).is_none_or(|name| name.starts_with("<lambda"))
    };
    let class = scopes.last().filter(is_of_lambda)?;
    let line = class.attr_value(gimli::DW_AT_decl_line)?.udata_value()?;
    let holder = scopes.iter().find(|scope| scope.tag() == gimli::DW_TAG_subprogram);
    let holder = holder.and_then(|holder| {
        let first = |key| versions(unit, holder.offset()).find_map(|it| text(unit, &it, key));
        let symbol = first(gimli::DW_AT_linkage_name).map(|symbol| demangle(&symbol));
        symbol.or_else(|| first(gimli::DW_AT_name))
    });
    Some(format!("{}(lambda at line {line})", holder.map(|name| name + "::").unwrap_or_default()))
}

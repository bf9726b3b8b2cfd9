//! Values that say what shape they have, so that a reader can skip those that it does not know.
//!
//! ```text
//! record   (4 * tag + shape, value)*, 0        a field that has its default value is left out
//! list     4 * length + shape, value*
//! text     length, UTF-8
//! number   LEB128
//! ```
//!
//! To add a field, give it the record's next tag. A tag is never used again for something else.
//!
//! Every measured program links this code for some fifty types. So a value is read in place, which needs no code to
//! move or drop half of one, and what types have in common is in functions that are neither generic nor inlined.

use std::ops::Range;

use super::ReadError;
use super::wire::{self, Input, Wire};
use crate::SortedMap;

/// How a value is laid out, which is all that is needed to skip it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the module's comment draws them")]
pub enum Shape {
    Number,
    Text,
    Record,
    List,
}

impl Shape {
    #[inline(never)]
    pub(crate) fn put_with(self, number: u64, out: &mut Vec<u8>) {
        (4 * number + self as u64).put(out);
    }

    /// Reads what `put_with` wrote.
    fn get_with(input: &mut Input<'_>) -> Result<(Self, u64), ReadError> {
        let head: u64 = input.get()?;
        Ok(([Self::Number, Self::Text, Self::Record, Self::List][head as usize % 4], head / 4))
    }

    fn skip(self, input: &mut Input<'_>, depth: u32) -> Result<(), ReadError> {
        const MAX_DEPTH: u32 = 32;
        match self {
            _ if depth > MAX_DEPTH => Err(ReadError::Invalid("its records nest too deeply")),
            Self::Number => input.get::<u128>().map(drop),
            Self::Text => input.get::<String>().map(drop),
            Self::Record => {
                read_fields(input, &mut |field| field.shape.skip(field.input, depth + 1))
            }
            Self::List => {
                let (shape, length) = Self::get_with(input)?;
                (0..length).try_for_each(|_| shape.skip(input, depth + 1))
            }
        }
    }
}

const WRONG_SHAPE: ReadError = ReadError::Invalid("a value has the wrong shape");

/// A value that can be stored in a field.
pub trait Tagged: Default {
    /// How it is laid out.
    const SHAPE: Shape;
    /// What a list of these is called, and the longest that one can be.
    const LIST: (&'static str, usize) = ("items in a list", 1 << 20);

    /// Appends the value.
    fn write(&self, out: &mut Vec<u8>);

    /// Reads the value into `self`, which is the default one.
    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError>;

    /// Reads the value.
    fn read(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let mut value = Self::default();
        value.fill(input).map(|()| value)
    }
}

/// Appends a field, unless a reader would get the same value without it.
pub(crate) fn write_field<T: Tagged>(tag: u64, value: &T, out: &mut Vec<u8>) {
    let start = out.len();
    T::SHAPE.put_with(tag, out);
    let content = out.len();
    value.write(out);
    take_back_default(T::SHAPE, start..content, out);
}

/// Zero, no text, no fields and no items are the defaults of all stored types.
#[inline(never)]
fn take_back_default(shape: Shape, head: Range<usize>, out: &mut Vec<u8>) {
    let is_default = match out[head.end..] {
        [head] if shape == Shape::List => head < 4,
        [first] => first == 0,
        _ => false,
    };
    if is_default {
        out.truncate(head.start);
    }
}

#[inline(never)]
pub(crate) fn end_record(out: &mut Vec<u8>) {
    out.push(0);
}

/// A field whose value is next in the input, and must be either read or skipped.
pub(crate) struct Field<'a, 'b> {
    pub(crate) tag: u64,
    shape: Shape,
    input: &'a mut Input<'b>,
}

impl Field<'_, '_> {
    pub(crate) fn read_into<T: Tagged>(self, place: &mut T) -> Result<(), ReadError> {
        if self.shape == T::SHAPE { place.fill(self.input) } else { Err(WRONG_SHAPE) }
    }

    pub(crate) fn skip(self) -> Result<(), ReadError> {
        self.shape.skip(self.input, 0)
    }
}

/// Gives `take` each field of a record.
#[inline(never)]
pub(crate) fn read_fields(
    input: &mut Input<'_>,
    take: &mut dyn FnMut(Field<'_, '_>) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    let mut seen = 0_u64;
    loop {
        let (shape, tag) = Shape::get_with(input)?;
        // A later release's tags may be larger, and are skipped.
        let bit = if tag < 64 { 1 << tag } else { 0 };
        match tag {
            0 => return Ok(()),
            _ if seen & bit != 0 => return Err(ReadError::Invalid("a record has a field twice")),
            _ => take(Field { tag, shape, input })?,
        }
        seen |= bit;
    }
}

pub(crate) fn write_list<T: Tagged>(items: &[T], out: &mut Vec<u8>) {
    T::SHAPE.put_with(items.len() as u64, out);
    for item in items {
        item.write(out);
    }
}

/// Reads the head of a list whose items have `shape`, and returns its length.
pub(crate) fn read_length(
    input: &mut Input<'_>,
    shape: Shape,
    limit: (&'static str, usize),
) -> Result<usize, ReadError> {
    let (found, length) = Shape::get_with(input)?;
    if found == shape { input.checked_length(length, limit) } else { Err(WRONG_SHAPE) }
}

/// The one value that `bytes` hold.
pub(crate) fn read_whole<T: Tagged>(bytes: &[u8]) -> Result<T, ReadError> {
    Input::exactly(bytes, T::read)
}

/// Stores types as [`Wire`] does.
macro_rules! plain {
    ($shape:ident: $($type:ty),*) => {$(
        impl Tagged for $type {
            const SHAPE: $crate::file::Shape = $crate::file::Shape::$shape;
            const LIST: (&'static str, usize) = <$type as Wire>::LIST;

            #[inline(never)]
            fn write(&self, out: &mut Vec<u8>) {
                self.put(out);
            }

            #[inline(never)]
            fn fill(&mut self, input: &mut $crate::file::wire::Input<'_>) -> Result<(), $crate::file::ReadError> {
                input.get().map(|value| *self = value)
            }
        }
    )*};
}
pub(crate) use plain;

plain!(Number: bool, u32, u64, u128, Option<u32>);
plain!(Text: String);

impl Tagged for std::sync::Arc<str> {
    const SHAPE: Shape = Shape::Text;

    fn write(&self, out: &mut Vec<u8>) {
        wire::put_text(self, out);
    }

    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
        input.get::<String>().map(|text| *self = text.into())
    }
}

impl<T: Tagged> Tagged for Vec<T> {
    const SHAPE: Shape = Shape::List;

    fn write(&self, out: &mut Vec<u8>) {
        write_list(self, out);
    }

    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
        fill_list(self, input, T::LIST)
    }
}

fn fill_list<T: Tagged>(
    items: &mut Vec<T>,
    input: &mut Input<'_>,
    limit: (&'static str, usize),
) -> Result<(), ReadError> {
    read_items(input, T::SHAPE, limit, &mut |input, left| {
        if items.capacity() == 0 {
            items.reserve_exact(left.min(1024));
        }
        let at = items.len();
        items.push(T::default());
        items[at].fill(input)
    })
}

/// Calls `take` for each item of a list, with the number that have yet to be read.
#[inline(never)]
fn read_items(
    input: &mut Input<'_>,
    shape: Shape,
    limit: (&'static str, usize),
    take: &mut dyn FnMut(&mut Input<'_>, usize) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    (1..=read_length(input, shape, limit)?).rev().try_for_each(|left| take(input, left))
}

fn write_pair(first: &impl Tagged, second: &impl Tagged, out: &mut Vec<u8>) {
    write_field(1, first, out);
    write_field(2, second, out);
    end_record(out);
}

/// A record with the tags 1 and 2.
impl<A: Tagged, B: Tagged> Tagged for (A, B) {
    const SHAPE: Shape = Shape::Record;

    fn write(&self, out: &mut Vec<u8>) {
        write_pair(&self.0, &self.1, out);
    }

    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
        read_fields(input, &mut |field| match field.tag {
            1 => field.read_into(&mut self.0),
            2 => field.read_into(&mut self.1),
            _ => field.skip(),
        })
    }
}

/// A list of pairs.
impl<K: Tagged + Ord, V: Tagged> Tagged for SortedMap<K, V> {
    const SHAPE: Shape = Shape::List;

    fn write(&self, out: &mut Vec<u8>) {
        Shape::Record.put_with(self.len() as u64, out);
        for (key, value) in self {
            write_pair(key, value, out);
        }
    }

    fn fill(&mut self, input: &mut Input<'_>) -> Result<(), ReadError> {
        self.change_entries(|entries| fill_list(entries, input, V::LIST))
    }
}

/// Stores a struct as the listed fields, each with its tag. Other fields take their defaults.
/// A field after `;` is only read here, and the caller writes it before the others.
macro_rules! fields {
    ($type:ty { $($tag:literal $field:ident),* $(,)? $(; $own_tag:ident $own:ident)? } $(, $list:expr)?) => {
        impl $crate::file::tagged::Tagged for $type {
            const SHAPE: $crate::file::tagged::Shape = $crate::file::tagged::Shape::Record;
            $(const LIST: (&'static str, usize) = $list;)?

            fn write(&self, out: &mut Vec<u8>) {
                $($crate::file::tagged::write_field($tag, &self.$field, out);)*
                $crate::file::tagged::end_record(out);
            }

            fn fill(
                &mut self,
                input: &mut $crate::file::wire::Input<'_>,
            ) -> Result<(), $crate::file::ReadError> {
                $crate::file::tagged::read_fields(input, &mut |field| match field.tag {
                    $($tag => field.read_into(&mut self.$field),)*
                    $($own_tag => field.read_into(&mut self.$own),)?
                    _ => field.skip(),
                })
            }
        }
    };
}
pub(crate) use fields;

/// Stores a type as another.
macro_rules! via {
    ($type:ty as $stored:ty, $into:expr, $from:expr) => {
        impl $crate::file::tagged::Tagged for $type {
            const SHAPE: $crate::file::tagged::Shape = <$stored>::SHAPE;

            fn write(&self, out: &mut Vec<u8>) {
                let into: fn(&Self) -> $stored = $into;
                into(self).write(out);
            }

            fn fill(
                &mut self,
                input: &mut $crate::file::wire::Input<'_>,
            ) -> Result<(), $crate::file::ReadError> {
                let from: fn($stored) -> Self = $from;
                <$stored>::read(input).map(|stored| *self = from(stored))
            }
        }
    };
}
pub(crate) use via;

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq)]
    struct Earlier {
        first: u64,
        last: String,
    }
    fields!(Earlier { 1 first, 6 last });

    #[derive(Debug, Default, PartialEq)]
    struct Later {
        first: u64,
        number: u128,
        text: String,
        record: Earlier,
        lists: Vec<Vec<(u32, String)>>,
        last: String,
    }
    fields!(Later { 1 first, 2 number, 3 text, 4 record, 5 lists, 6 last });

    fn bytes(value: &impl Tagged) -> Vec<u8> {
        let mut out = Vec::new();
        value.write(&mut out);
        out
    }

    #[test]
    fn a_reader_skips_new_fields_of_every_shape_and_fills_in_missing_ones() {
        let earlier = || Earlier { first: 7, last: "end".into() };
        let later = Later {
            first: 7,
            number: u128::MAX,
            text: "é".into(),
            record: earlier(),
            lists: vec![Vec::new(), vec![(0, String::new()), (1, "one".into())]],
            last: "end".into(),
        };
        assert_eq!(read_whole::<Later>(&bytes(&later)).unwrap(), later);
        assert_eq!(read_whole::<Earlier>(&bytes(&later)).unwrap(), earlier());
        assert_eq!(
            read_whole::<Later>(&bytes(&earlier())).unwrap(),
            Later { first: 7, last: "end".into(), ..Later::default() }
        );
        assert_eq!(bytes(&Later::default()), [0]);
    }

    #[test]
    fn unknown_records_that_nest_without_end_are_refused() {
        let nested = [4 * 9 + Shape::Record as u8; 10_000];
        assert!(
            read_whole::<Earlier>(&nested).unwrap_err().to_string().contains("nest too deeply")
        );
    }
}

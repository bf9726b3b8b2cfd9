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

use std::collections::BTreeMap;

use super::ReadError;
use super::wire::{self, Input, Wire};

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
    #[inline]
    pub(crate) fn put_with(self, number: u64, out: &mut Vec<u8>) {
        (4 * number + self as u64).put(out);
    }

    /// Reads what `put_with` wrote.
    #[inline]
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
            Self::Record => read_fields(input, |field| field.shape.skip(field.input, depth + 1)),
            Self::List => {
                let (shape, length) = Self::get_with(input)?;
                (0..length).try_for_each(|_| shape.skip(input, depth + 1))
            }
        }
    }

    fn expect(self, wanted: Self) -> Result<(), ReadError> {
        if self == wanted { Ok(()) } else { Err(ReadError::Invalid("a value has the wrong shape")) }
    }
}

/// A value that can be stored in a field.
pub trait Tagged: Sized {
    /// How it is laid out.
    const SHAPE: Shape;
    /// What a list of these is called, and the longest that one can be.
    const LIST: (&'static str, usize) = ("items in a list", 1 << 20);

    /// Appends the value.
    fn write(&self, out: &mut Vec<u8>);

    /// Reads the value.
    fn read(input: &mut Input<'_>) -> Result<Self, ReadError>;
}

/// Appends a field, unless a reader would get the same value without it.
#[inline]
pub(crate) fn write_field<T: Tagged>(tag: u64, value: &T, out: &mut Vec<u8>) {
    let start = out.len();
    T::SHAPE.put_with(tag, out);
    let content = out.len();
    value.write(out);
    // Zero, no text, no fields and no items are the defaults of all stored types.
    let is_empty = match out[content..] {
        [head] if T::SHAPE == Shape::List => head < 4,
        [first] => first == 0,
        _ => false,
    };
    if is_empty {
        out.truncate(start);
    }
}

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
    #[inline]
    pub(crate) fn read_into<T: Tagged>(self, place: &mut T) -> Result<(), ReadError> {
        self.shape.expect(T::SHAPE)?;
        T::read(self.input).map(|value| *place = value)
    }

    pub(crate) fn skip(self) -> Result<(), ReadError> {
        self.shape.skip(self.input, 0)
    }
}

/// Gives `take` each field of a record.
#[inline]
pub(crate) fn read_fields(
    input: &mut Input<'_>,
    mut take: impl FnMut(Field<'_, '_>) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    loop {
        match Shape::get_with(input)? {
            (_, 0) => return Ok(()),
            (shape, tag) => take(Field { tag, shape, input })?,
        }
    }
}

pub(crate) fn write_list<T: Tagged>(items: &[T], out: &mut Vec<u8>) {
    T::SHAPE.put_with(items.len() as u64, out);
    items.iter().for_each(|item| item.write(out));
}

/// Reads the head of a list whose items have `shape`, and returns its length.
pub(crate) fn read_length(
    input: &mut Input<'_>,
    shape: Shape,
    limit: (&'static str, usize),
) -> Result<usize, ReadError> {
    let (found, length) = Shape::get_with(input)?;
    found.expect(shape)?;
    input.checked_length(length, limit)
}

/// The one value that `bytes` hold.
pub(crate) fn read_whole<T: Tagged>(bytes: &[u8]) -> Result<T, ReadError> {
    Input::exactly(bytes, T::read)
}

/// Stores types as [`Wire`] does.
macro_rules! plain {
    ($shape:ident: $($type:ty),*) => {$(
        impl Tagged for $type {
            const SHAPE: Shape = Shape::$shape;
            const LIST: (&'static str, usize) = <$type as Wire>::LIST;

            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                self.put(out);
            }

            #[inline]
            fn read(input: &mut Input<'_>) -> Result<Self, ReadError> {
                input.get()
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

    fn read(input: &mut Input<'_>) -> Result<Self, ReadError> {
        input.get::<String>().map(Self::from)
    }
}

impl<T: Tagged> Tagged for Vec<T> {
    const SHAPE: Shape = Shape::List;

    fn write(&self, out: &mut Vec<u8>) {
        write_list(self, out);
    }

    fn read(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let length = read_length(input, T::SHAPE, T::LIST)?;
        let mut items = Vec::with_capacity(length.min(1024));
        for _ in 0..length {
            items.push(T::read(input)?);
        }
        Ok(items)
    }
}

fn write_pair(first: &impl Tagged, second: &impl Tagged, out: &mut Vec<u8>) {
    write_field(1, first, out);
    write_field(2, second, out);
    end_record(out);
}

/// A record with the tags 1 and 2.
impl<A: Tagged + Default, B: Tagged + Default> Tagged for (A, B) {
    const SHAPE: Shape = Shape::Record;

    fn write(&self, out: &mut Vec<u8>) {
        write_pair(&self.0, &self.1, out);
    }

    fn read(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let mut pair = Self::default();
        read_fields(input, |field| match field.tag {
            1 => field.read_into(&mut pair.0),
            2 => field.read_into(&mut pair.1),
            _ => field.skip(),
        })?;
        Ok(pair)
    }
}

/// A list of pairs.
impl<K: Tagged + Default + Ord, V: Tagged + Default> Tagged for BTreeMap<K, V> {
    const SHAPE: Shape = Shape::List;

    fn write(&self, out: &mut Vec<u8>) {
        Shape::Record.put_with(self.len() as u64, out);
        self.iter().for_each(|(key, value)| write_pair(key, value, out));
    }

    fn read(input: &mut Input<'_>) -> Result<Self, ReadError> {
        (0..read_length(input, Shape::Record, V::LIST)?).map(|_| <(K, V)>::read(input)).collect()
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

            fn read(
                input: &mut $crate::file::wire::Input<'_>,
            ) -> Result<Self, $crate::file::ReadError> {
                let mut record = Self::default();
                $crate::file::tagged::read_fields(input, |field| match field.tag {
                    $($tag => field.read_into(&mut record.$field),)*
                    $($own_tag => field.read_into(&mut record.$own),)?
                    _ => field.skip(),
                })?;
                Ok(record)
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

            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                let into: fn(&Self) -> $stored = $into;
                into(self).write(out);
            }

            #[inline]
            fn read(
                input: &mut $crate::file::wire::Input<'_>,
            ) -> Result<Self, $crate::file::ReadError> {
                <$stored>::read(input).map($from)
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

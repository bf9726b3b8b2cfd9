//! Values without tags: LEB128 integers, text, and lists that begin with their length. Released
//! files hold these, so their encoding never changes.

use super::ReadError;
use crate::{SortedMap, StateId};

/// A value that can be stored.
pub trait Wire: Sized {
    /// What a list of these is called, and the longest that one can be.
    const LIST: (&'static str, usize) = ("items in a list", 1 << 20);

    /// Appends the value.
    fn put(&self, out: &mut Vec<u8>);

    /// Reads the value.
    fn get(input: &mut Input<'_>) -> Result<Self, ReadError>;
}

/// Bytes that have yet to be read.
pub struct Input<'a>(pub &'a [u8]);

impl Input<'_> {
    /// The one value that `bytes` hold.
    pub fn whole<T: Wire>(bytes: &[u8]) -> Result<T, ReadError> {
        Input::exactly(bytes, T::get)
    }

    /// What `read` makes of `bytes`, all of which it must take.
    pub(crate) fn exactly<T>(
        bytes: &[u8],
        read: impl FnOnce(&mut Input<'_>) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        let mut input = Input(bytes);
        let value = read(&mut input)?;
        if input.0.is_empty() {
            Ok(value)
        } else {
            Err(ReadError::Invalid("a section is longer than its content"))
        }
    }

    /// The next value.
    #[inline]
    pub fn get<T: Wire>(&mut self) -> Result<T, ReadError> {
        T::get(self)
    }

    /// The length of a list, checked against its limit and against the bytes that are left.
    pub fn length(&mut self, limit: (&'static str, usize)) -> Result<usize, ReadError> {
        let claimed = self.get()?;
        self.checked_length(claimed, limit)
    }

    pub(crate) fn checked_length(
        &self,
        claimed: u64,
        (what, limit): (&'static str, usize),
    ) -> Result<usize, ReadError> {
        match claimed {
            claimed if claimed > limit as u64 => Err(ReadError::TooMany { what, claimed, limit }),
            claimed if claimed > self.0.len() as u64 => {
                Err(ReadError::Invalid("a list is longer than its section"))
            }
            length => Ok(length as usize),
        }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            const LIST: (&'static str, usize) = ("numbers in a list", 1 << 24);

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                let mut rest = *self;
                while rest >= 0x80 {
                    out.push(rest as u8 | 0x80);
                    rest >>= 7;
                }
                out.push(rest as u8);
            }

            #[inline]
            fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
                let (mut value, mut shift): (Self, u32) = (0, 0);
                while let [byte, rest @ ..] = input.0 {
                    input.0 = rest;
                    let bits = Self::from(byte & 0x7f);
                    if shift >= Self::BITS || (bits << shift) >> shift != bits {
                        return Err(ReadError::Invalid("a number is too large for its field"));
                    }
                    value |= bits << shift;
                    if *byte < 0x80 {
                        return Ok(value);
                    }
                    shift += 7;
                }
                Err(ReadError::Invalid("a section ends inside a value"))
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128);

const TEXT: (&str, usize) = ("bytes of text", 1 << 20);

/// Text past the limit is cut, so that every file that is written can be read.
pub(super) fn put_text(text: &str, out: &mut Vec<u8>) {
    let length =
        (0..=text.len().min(TEXT.1)).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0);
    (length as u64).put(out);
    out.extend_from_slice(&text.as_bytes()[..length]);
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_text(self, out);
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let length = input.length(TEXT)?;
        let (text, rest) = input.0.split_at(length);
        input.0 = rest;
        std::str::from_utf8(text)
            .map(str::to_owned)
            .map_err(|_| ReadError::Invalid("some text is not UTF-8"))
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let length = input.length(T::LIST)?;
        let mut items = Vec::with_capacity(length.min(1024));
        for _ in 0..length {
            items.push(input.get()?);
        }
        Ok(items)
    }
}

impl<K: Wire + Ord, V: Wire> Wire for SortedMap<K, V> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        (0..input.length(V::LIST)?).map(|_| input.get()).collect()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        Ok((input.get()?, input.get()?))
    }
}

impl Wire for StateId {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        input.get().map(Self)
    }
}

/// Zero for none, else the number plus one.
impl Wire for Option<u32> {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.map_or(0, |number| u64::from(number) + 1).put(out);
    }

    #[inline]
    fn get(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let number = input.get::<u64>()?.checked_sub(1).map(u32::try_from);
        number.transpose().map_err(|_| ReadError::Invalid("a number is too large for its field"))
    }
}

/// Stores a struct as the listed fields, in order. After `..`, other fields take their defaults.
macro_rules! record {
    ($type:ty { $($field:ident),* $(; ..$rest:expr)? } $(, $list:expr)?) => {
        impl $crate::file::wire::Wire for $type {
            $(const LIST: (&'static str, usize) = $list;)?

            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn get(input: &mut $crate::file::wire::Input<'_>) -> Result<Self, $crate::file::ReadError> {
                Ok(Self { $($field: input.get()?,)* $(..$rest)? })
            }
        }
    };
}
pub(crate) use record;

/// Stores an enum as its place in a list of all its values.
macro_rules! choice {
    ($type:ty, $all:expr, $unknown:literal) => {
        impl $crate::file::wire::Wire for $type {
            fn put(&self, out: &mut Vec<u8>) {
                ($all.iter().position(|value| value == self).unwrap_or(0) as u32).put(out);
            }

            fn get(
                input: &mut $crate::file::wire::Input<'_>,
            ) -> Result<Self, $crate::file::ReadError> {
                $all.get(input.get::<u32>()? as usize)
                    .copied()
                    .ok_or($crate::file::ReadError::Invalid($unknown))
            }
        }
    };
}
pub(crate) use choice;

choice!(bool, [false, true], "a flag is neither 0 nor 1");

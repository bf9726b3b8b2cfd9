//! A JSON writer. The measured program links it, so it has no dependencies.

use std::fmt::Write;

use timed_state_profile::{RankSet, StateInfo};

use crate::text::is_control;

/// Something that can be written as JSON.
pub trait Value {
    /// Appends it.
    fn write(&self, out: &mut String);
}

/// An object that is being written.
pub struct Object<'a> {
    out: &'a mut String,
    empty: bool,
}

/// Appends the object that `fill` describes.
pub fn object(out: &mut String, fill: impl FnOnce(&mut Object<'_>)) {
    put(out, '{');
    fill(&mut Object { out, empty: true });
    put(out, '}');
}

/// The generic functions have dozens of instances, and an inlined `push` would be most of each.
#[inline(never)]
fn put(out: &mut String, mark: char) {
    out.push(mark);
}

/// Appends an array with one element, written by `each`, for each item.
pub fn array<T>(
    out: &mut String,
    items: impl IntoIterator<Item = T>,
    mut each: impl FnMut(&mut String, T),
) {
    put(out, '[');
    for (at, item) in items.into_iter().enumerate() {
        if at > 0 {
            put(out, ',');
        }
        each(out, item);
    }
    put(out, ']');
}

impl Object<'_> {
    /// Writes a key, and returns the text to which its value must be appended.
    #[inline(never)]
    pub fn key(&mut self, key: &str) -> &mut String {
        if !std::mem::take(&mut self.empty) {
            self.out.push(',');
        }
        key.write(self.out);
        self.out.push(':');
        self.out
    }

    /// Writes a field.
    pub fn field(&mut self, key: &str, value: impl Value) -> &mut Self {
        value.write(self.key(key));
        self
    }

    /// Writes a field that holds an object.
    pub fn object(&mut self, key: &str, fill: impl FnOnce(&mut Object<'_>)) -> &mut Self {
        object(self.key(key), fill);
        self
    }

    /// As [`Self::objects`] for a tree, given depth first with each item's depth. Every object gets
    /// the field `children`. It does not recurse: the thread that exits may have a small stack.
    pub fn tree<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = (T, usize)>,
        mut fill: impl FnMut(&mut Object<'_>, T),
    ) {
        let (out, mut open) = (self.key(key), 0);
        out.push('[');
        for (item, depth) in items {
            out.push_str(&"]}".repeat(open - depth));
            out.push_str(if open > depth { ",\n{" } else { "\n{" });
            let mut object = Object { out, empty: true };
            fill(&mut object, item);
            object.key("children").push('[');
            open = depth + 1;
        }
        out.push_str(&"]}".repeat(open));
        out.push(']');
    }

    /// Writes a field that holds an object for each item, each on a line of its own.
    pub fn objects<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(&mut Object<'_>, T),
    ) -> &mut Self {
        array(self.key(key), items, |out, item| {
            put(out, '\n');
            object(out, |object| fill(object, item));
        });
        self
    }

    /// Writes the fields that describe a state.
    pub fn state(&mut self, state: &StateInfo) -> &mut Self {
        self.field("id", state.id).field("name", &state.name).field("group", &state.group);
        self.field("role", state.role.name()).field("color", state.color.to_string());
        self.field("description", &state.description).field("file", &state.file);
        self.field("line", state.line).field("end_line", state.end_line)
    }
}

impl Value for str {
    fn write(&self, out: &mut String) {
        out.push('"');
        for c in self.chars() {
            match c {
                '"' => out.push_str("\\\""),
                '\\' => out.push_str("\\\\"),
                '\n' => out.push_str("\\n"),
                c if is_control(c) => _ = write!(out, "\\u{:04x}", c as u32),
                c => out.push(c),
            }
        }
        out.push('"');
    }
}

impl Value for String {
    fn write(&self, out: &mut String) {
        self.as_str().write(out);
    }
}

impl Value for f64 {
    fn write(&self, out: &mut String) {
        if self.is_finite() {
            _ = write!(out, "{self}");
        } else {
            out.push_str("null");
        }
    }
}

macro_rules! displayed {
    ($($type:ty),*) => {$(
        impl Value for $type {
            fn write(&self, out: &mut String) {
                _ = write!(out, "{self}");
            }
        }
    )*};
}

displayed!(bool, u32, u64, u128, usize);

/// A damaged size could claim billions of missing ranks, so the list has an end.
impl Value for RankSet {
    fn write(&self, out: &mut String) {
        array(out, self.ranges().iter().cloned().flatten().take(1 << 20), |out, rank| {
            rank.write(out)
        });
    }
}

impl<T: Value + ?Sized> Value for &T {
    fn write(&self, out: &mut String) {
        (**self).write(out);
    }
}

impl<T: Value> Value for Option<T> {
    fn write(&self, out: &mut String) {
        match self {
            Some(value) => value.write(out),
            None => out.push_str("null"),
        }
    }
}

impl<T: Value> Value for [T] {
    fn write(&self, out: &mut String) {
        array(out, self, |out, item| item.write(out));
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn write(&self, out: &mut String) {
        self.as_slice().write(out);
    }
}

impl<T: Value> Value for Vec<T> {
    fn write(&self, out: &mut String) {
        self.as_slice().write(out);
    }
}

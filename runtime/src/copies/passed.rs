//! The encoding of what passes between copies in requests. It is that of files wherever those have one.

#![allow(unsafe_code)]

use std::ffi::OsString;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use timed_state_core::clock::Reading;
use timed_state_core::recorder::notes::Receipt;
use timed_state_core::registry::Description;
use timed_state_core::tally::TallyRef;
use timed_state_profile::file::wire::{Input, Wire};
use timed_state_profile::file::{self, ReadError, Tagged};
use timed_state_profile::trace::{Anchor, CommId, Communicator, Mark};
use timed_state_profile::{Ending, FileIo, Filter, Metric, MetricId, StateId, StateInfo, Summary};
use timed_state_report::Format;

use super::backends::GuestBackend;
use super::interface::Runtime;
use super::mirror::Mirror;
use crate::config::paths::Pattern;
use crate::config::{Budget, Checkpoints, Choices, Destination, Report, Settings};
use crate::heap::Peak;
use crate::subscriber::{Event, EventKind};
use crate::tick_profile::TickProfile;

/// A value that can be an argument or a result of a request.
pub(crate) trait Passed: Sized {
    fn put(&self, out: &mut Vec<u8>);

    fn take(input: &mut Input<'_>) -> Result<Self, ReadError>;
}

const UNKNOWN: ReadError = ReadError::Invalid("a value is not known here");

/// A `&'static T` in some copy.
#[repr(transparent)]
pub(crate) struct Address<T>(usize, PhantomData<fn() -> T>);

impl<T> Address<T> {
    pub(crate) fn of(value: &'static T) -> Self {
        Self(std::ptr::from_ref(value).expose_provenance(), PhantomData)
    }

    /// # Safety
    ///
    /// This copy has made it, or `T` is part of the interface.
    pub(super) unsafe fn get(self) -> &'static T {
        // SAFETY: `of` made it from such a reference, and no copy is unloaded.
        unsafe { &*std::ptr::with_exposed_provenance(self.0) }
    }
}

impl Address<Runtime> {
    pub(crate) fn runtime(self) -> &'static Runtime {
        // SAFETY: copies that exchange addresses have one version of the interface.
        unsafe { self.get() }
    }
}

impl<T> Clone for Address<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Address<T> {}

impl<T> PartialEq for Address<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// Passes types by the two methods of another trait.
macro_rules! as_in_files {
    ($trait:ident::{$put:ident, $take:ident}: $($type:ty),*) => {$(
        impl Passed for $type {
            fn put(&self, out: &mut Vec<u8>) {
                $trait::$put(self, out);
            }

            fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
                $trait::$take(input)
            }
        }
    )*};
}

as_in_files!(Wire::{put, get}: bool, u32, u64, String, StateId, CommId, Mark);
as_in_files!(Tagged::{write, read}: Anchor, Communicator, Ending, FileIo, Metric);

/// Passes a type as another.
macro_rules! via {
    ($type:ty $([$generic:ident])? as $passed:ty, $into:expr, $from:expr) => {
        impl $(<$generic>)? Passed for $type {
            fn put(&self, out: &mut Vec<u8>) {
                let into: fn(&Self) -> $passed = $into;
                Passed::put(&into(self), out);
            }

            fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
                let from: fn($passed) -> Result<Self, ReadError> = $from;
                Passed::take(input).and_then(from)
            }
        }
    };
}

/// Passes a struct as the listed fields. After `..`, the others take their defaults.
macro_rules! fields {
    ($type:ty { $($field:ident),* $(; ..$rest:expr)? }) => {
        impl Passed for $type {
            fn put(&self, out: &mut Vec<u8>) {
                $(Passed::put(&self.$field, out);)*
            }

            fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
                Ok(Self { $($field: Passed::take(input)?,)* $(..$rest)? })
            }
        }
    };
}

/// Passes an enum as the number of its variant, and then that one's fields.
macro_rules! variants {
    ($type:ty { $($number:literal $variant:ident { $($field:tt: $name:ident),* }),* $(,)? }) => {
        impl Passed for $type {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant { $($field: $name),* } => {
                        <u32 as Passed>::put(&$number, out);
                        $(Passed::put($name, out);)*
                    })*
                }
            }

            fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
                match u32::take(input)? {
                    $($number => Ok(Self::$variant { $($field: Passed::take(input)?),* }),)*
                    _ => Err(UNKNOWN),
                }
            }
        }
    };
}

impl Passed for () {
    fn put(&self, _: &mut Vec<u8>) {}

    fn take(_: &mut Input<'_>) -> Result<Self, ReadError> {
        Ok(())
    }
}

impl<A: Passed, B: Passed> Passed for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
        Ok((A::take(input)?, B::take(input)?))
    }
}

impl<T: Passed> Passed for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        Passed::put(&self.is_some(), out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

impl<T: Passed> Passed for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        Passed::put(&self.len(), out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
        (0..usize::take(input)?).map(|_| T::take(input)).collect()
    }
}

/// Any number of any bytes.
struct Blob(Vec<u8>);

impl Passed for Blob {
    fn put(&self, out: &mut Vec<u8>) {
        Passed::put(&self.0.len(), out);
        out.extend(&self.0);
    }

    fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let length = usize::take(input)?;
        Ok(Self(input.0.split_off(..length).ok_or(ReadError::Cut)?.to_vec()))
    }
}

/// A file gives a state's id by its place in the list.
impl Passed for StateInfo {
    fn put(&self, out: &mut Vec<u8>) {
        self.write(out);
        Passed::put(&self.id, out);
    }

    fn take(input: &mut Input<'_>) -> Result<Self, ReadError> {
        let mut state = Self::read(input)?;
        state.id = u32::take(input)?;
        Ok(state)
    }
}

const FORMATS: [Format; 4] = [Format::Tree, Format::Flat, Format::Json, Format::Full];

via!(usize as u64, |&number| number as u64, |number| Ok(number as usize));
via!(i64 as u64, |&number| number as u64, |number| Ok(number as i64));
via!(f64 as u64, |number| number.to_bits(), |bits| Ok(f64::from_bits(bits)));
via!(Address<T>[T] as usize, |address| address.0, |address| Ok(Address(address, PhantomData)));
via!(Reading as u64, |reading| reading.0, |ticks| Ok(Reading(ticks)));
via!(
    Receipt as (u64, (u64, u64)),
    |receipt| {
        let [first, second, third] = receipt.to_words();
        (first, (second, third))
    },
    |(first, (second, third))| {
        // SAFETY: a receipt passes only from a guest back to the host, which made it.
        Ok(unsafe { Receipt::from_words([first, second, third]) })
    }
);
via!(TallyRef as usize, |tally| tally.to_address(), |address| {
    // SAFETY: a guest passes only tallies of the thread that makes the request.
    unsafe { TallyRef::from_address(address) }.ok_or(UNKNOWN)
});
via!(MetricId as u32, |id| id.0, |id| Ok(MetricId(id)));
via!(Filter as String, ToString::to_string, |text| text.parse().map_err(|_| UNKNOWN));
via!(Summary as Blob, |summary| Blob(summary.encode()), |Blob(bytes)| Summary::decode(&bytes));
via!(PathBuf as OsString, |path| path.into(), |text| Ok(text.into()));
via!(OsString as Blob, |text| Blob(text.as_encoded_bytes().to_vec()), |Blob(bytes)| {
    // SAFETY: copies meet only on Linux, where any bytes are a valid `OsString`.
    Ok(unsafe { OsString::from_encoded_bytes_unchecked(bytes) })
});
via!(Duration as (u64, u32), |time| (time.as_secs(), time.subsec_nanos()), |(seconds, ns)| {
    Ok(Duration::new(seconds, ns))
});
via!(
    Format as usize,
    |format| FORMATS.iter().position(|known| known == format).unwrap_or(0),
    |at| FORMATS.get(at).copied().ok_or(UNKNOWN)
);
via!(
    TickProfile as (Blob, f64),
    |profile| profile.with_parts(|ticks, ns_per_tick| (Blob(file::encode(ticks)), ns_per_tick)),
    |(Blob(bytes), ns_per_tick)| { Ok(TickProfile::new(file::decode(&bytes)?, ns_per_tick)) }
);

fields!(Budget { share, is_strict });
fields!(Choices { settings, complaints, rank, job });
fields!(Description { info, sample, enabled });
fields!(Event { time, kind });
fields!(GuestBackend { guest, kept, wants_events });
fields!(Mirror { guest, gate, on, link, site });
fields!(Pattern { base, text });
fields!(Peak { bytes, owners });
// These are the settings that a builder has.
fields!(Settings {
    wants_report, report, report_file, describe, filter, dir, checkpoints, trace, trace_limit, budget;
    ..Settings::default()
});

variants!(Checkpoints { 0 Off {}, 1 Automatic {}, 2 Between { shortest: least, longest: most } });
variants!(Destination { 0 Nowhere {}, 1 Stderr {}, 2 File { 0: path } });
variants!(Report { 0 Off {}, 1 As { 0: format } });
variants!(EventKind {
    0 Enter { state: id },
    1 Exit { state: id },
    2 Send { peer: rank, tag: label, bytes: size },
    3 Receive { peer: rank, tag: label, bytes: size },
    4 Collective { sent: given, received: got },
});

//! The functions that are timed.

use std::ffi::CStr;

use self::Direction::{In, Out};
use self::Effect::*;
use self::Target::{Descriptor, Path, Stream};

/// The names of their states. A state stands for all variants of a function, such as `pwrite64` and `writev`.
pub const STATES: [&str; 15] = [
    "fprintf",
    "fscanf",
    "open",
    "close",
    "read",
    "write",
    "fsync",
    "fdatasync",
    "fopen",
    "fclose",
    "fread",
    "fwrite",
    "fgets",
    "fputs",
    "fflush",
];

/// Which argument says what file a call is on.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Descriptor(usize),
    Stream(usize),
    Path(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    In,
    Out,
}

/// What a call does.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// It returns a descriptor.
    Open,
    OpenStream,
    Close,
    /// It gives the descriptor to another file, and is not timed.
    Replace,
    /// It returns how many bytes it has moved. This argument says how many it is asked for, if one does.
    Bytes(Direction, Option<usize>),
    /// It returns how many items it has moved. This argument is their size, and the next their number.
    Items(Direction, usize),
    /// It returns the line that it has read.
    Line,
    /// It writes its first argument.
    Text,
    /// It returns how many bytes it has written, as an `int`.
    Print,
    /// It does not say how much it has read.
    Scan,
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub(super) name: &'static CStr,
    /// Its place in [`STATES`].
    pub(super) state: usize,
    pub(super) target: Target,
    pub(super) effect: Effect,
}

const fn are_equal(first: &[u8], second: &[u8]) -> bool {
    match (first, second) {
        ([a, first @ ..], [b, second @ ..]) => *a == *b && are_equal(first, second),
        _ => first.is_empty() && second.is_empty(),
    }
}

const fn function(name: &'static CStr, state: &str, target: Target, effect: Effect) -> Function {
    let mut at = 0;
    while !are_equal(STATES[at].as_bytes(), state.as_bytes()) {
        at += 1;
    }
    Function { name, state: at, target, effect }
}

/// How many functions at the end of [`ALL`] are variadic. As many at its start take their arguments as a list.
pub(super) const VARIADIC: usize = 5;

pub(super) const ALL: [Function; 54] = [
    function(c"vfprintf", "fprintf", Stream(0), Print),
    function(c"__vfprintf_chk", "fprintf", Stream(0), Print),
    function(c"vfscanf", "fscanf", Stream(0), Scan),
    function(c"__isoc99_vfscanf", "fscanf", Stream(0), Scan),
    function(c"__isoc23_vfscanf", "fscanf", Stream(0), Scan),
    function(c"open", "open", Path(0), Open),
    function(c"open64", "open", Path(0), Open),
    function(c"__open_2", "open", Path(0), Open),
    function(c"__open64_2", "open", Path(0), Open),
    function(c"creat", "open", Path(0), Open),
    function(c"creat64", "open", Path(0), Open),
    function(c"openat", "open", Path(1), Open),
    function(c"openat64", "open", Path(1), Open),
    function(c"close", "close", Descriptor(0), Close),
    function(c"read", "read", Descriptor(0), Bytes(In, Some(2))),
    function(c"__read_chk", "read", Descriptor(0), Bytes(In, Some(2))),
    function(c"pread", "read", Descriptor(0), Bytes(In, Some(2))),
    function(c"pread64", "read", Descriptor(0), Bytes(In, Some(2))),
    function(c"__pread_chk", "read", Descriptor(0), Bytes(In, Some(2))),
    function(c"__pread64_chk", "read", Descriptor(0), Bytes(In, Some(2))),
    function(c"readv", "read", Descriptor(0), Bytes(In, None)),
    function(c"preadv", "read", Descriptor(0), Bytes(In, None)),
    function(c"preadv64", "read", Descriptor(0), Bytes(In, None)),
    function(c"write", "write", Descriptor(0), Bytes(Out, Some(2))),
    function(c"pwrite", "write", Descriptor(0), Bytes(Out, Some(2))),
    function(c"pwrite64", "write", Descriptor(0), Bytes(Out, Some(2))),
    function(c"writev", "write", Descriptor(0), Bytes(Out, None)),
    function(c"pwritev", "write", Descriptor(0), Bytes(Out, None)),
    function(c"pwritev64", "write", Descriptor(0), Bytes(Out, None)),
    function(c"fsync", "fsync", Descriptor(0), Other),
    function(c"fdatasync", "fdatasync", Descriptor(0), Other),
    function(c"fopen", "fopen", Path(0), OpenStream),
    function(c"fopen64", "fopen", Path(0), OpenStream),
    function(c"fclose", "fclose", Stream(0), Close),
    function(c"fread", "fread", Stream(3), Items(In, 1)),
    function(c"fread_unlocked", "fread", Stream(3), Items(In, 1)),
    function(c"__fread_chk", "fread", Stream(4), Items(In, 2)),
    function(c"fwrite", "fwrite", Stream(3), Items(Out, 1)),
    function(c"fwrite_unlocked", "fwrite", Stream(3), Items(Out, 1)),
    function(c"fgets", "fgets", Stream(2), Line),
    function(c"fgets_unlocked", "fgets", Stream(2), Line),
    function(c"__fgets_chk", "fgets", Stream(3), Line),
    function(c"fputs", "fputs", Stream(1), Text),
    function(c"fputs_unlocked", "fputs", Stream(1), Text),
    function(c"fflush", "fflush", Stream(0), Other),
    function(c"dup2", "close", Descriptor(1), Replace),
    function(c"dup3", "close", Descriptor(1), Replace),
    function(c"freopen", "close", Stream(2), Replace),
    function(c"freopen64", "close", Stream(2), Replace),
    function(c"fprintf", "fprintf", Stream(0), Print),
    function(c"__fprintf_chk", "fprintf", Stream(0), Print),
    function(c"fscanf", "fscanf", Stream(0), Scan),
    function(c"__isoc99_fscanf", "fscanf", Stream(0), Scan),
    function(c"__isoc23_fscanf", "fscanf", Stream(0), Scan),
];

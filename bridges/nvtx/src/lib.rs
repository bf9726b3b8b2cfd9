//! NVTX's binary interface, and passing states on to a tool through it. It is no stable interface.
//!
//! NVTX has no library. Each binary that uses it has tables of function pointers. At its first call it loads the
//! library that [`VARIABLE`] names, and that *tool* writes its own functions into the tables.

#[cfg(unix)]
pub mod sending;

use std::ffi::{c_int, c_uint, c_void};

/// The variable that names the tool.
pub const VARIABLE: &str = "NVTX_INJECTION64_PATH";

/// What a tool's `InitializeInjectionNvtx2` gets. For [`CALLBACKS`], it gives a [`Callbacks`].
pub type GetExportTable = unsafe extern "C" fn(u32) -> *const c_void;
#[allow(missing_docs)]
pub const CALLBACKS: u32 = 1;

/// A module's table is a list of pointers to the places that hold its functions.
pub type ModuleTable = *const *mut *const c_void;

/// How a tool reaches the tables.
#[repr(C)]
pub struct Callbacks {
    /// That of this struct.
    pub size: usize,
    /// Gives a module's table and its last index, and returns 0 for a module that it lacks.
    pub get_table: Option<unsafe extern "C" fn(Module, *mut ModuleTable, *mut c_uint) -> c_int>,
}

/// The number of a module.
pub type Module = c_int;
/// The functions without a domain.
pub const CORE: Module = 1;
/// The functions with one.
pub const DOMAINS: Module = 5;

/// The places of the functions in the table of [`DOMAINS`].
#[allow(missing_docs)]
pub mod in_domain {
    pub const START: usize = 2;
    pub const END: usize = 3;
    pub const PUSH: usize = 4;
    pub const POP: usize = 5;
    pub const REGISTER: usize = 10;
    pub const REGISTER_WIDE: usize = 11;
    pub const CREATE: usize = 12;
    pub const CREATE_WIDE: usize = 13;
}

/// `nvtxEventAttributes_t`, which describes a range.
#[repr(C)]
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct Attributes {
    pub version: u16,
    pub size: u16,
    pub category: u32,
    pub color_type: i32,
    pub color: u32,
    pub payload: [u64; 2],
    pub message_type: i32,
    /// An address or a handle, by `message_type`.
    pub message: usize,
}

#[allow(missing_docs)]
impl Attributes {
    /// The newest that is known.
    pub const VERSION: u16 = 3;
    pub const ARGB: i32 = 1;
    pub const TEXT: i32 = 1;
    pub const WIDE_TEXT: i32 = 2;
    pub const REGISTERED: i32 = 3;
}

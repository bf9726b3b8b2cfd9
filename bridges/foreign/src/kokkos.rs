//! The kernels, regions, copies and fences of Kokkos, which calls these functions in the library that a variable names.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_void};

use timed_state_interpose::objects;

use crate::mistake::Mistake;
use crate::names::{Names, Tool, bytes};
use crate::ranges::{self, Kind, Mark};

static NAMES: Names = Names::new();
static KOKKOS: Tool = Tool { group: "Kokkos", readable, names: &NAMES };

const REGION: Mark = Mark::new(Kind::Region, 0);
const KERNEL: Mark = Mark::new(Kind::Kernel, 0);
/// A version is a date, and later ones only add functions. This is the first.
const FIRST_VERSION: u64 = 20_150_628;

/// A kernel without a label has the mangled name of its functor's type, and then perhaps `/` and that of its tag.
fn readable(label: &str) -> Cow<'_, str> {
    let of_type = |mangled: &str| {
        // GCC marks a type that is local to its file with a star. A label such as `i` is no type.
        let mangled = mangled.trim_start_matches('*');
        mangled
            .starts_with(|first: char| first.is_ascii_digit() || "NZ".contains(first))
            .then_some(())?;
        let name = cpp_demangle::Symbol::new(format!("_ZTS{mangled}")).ok()?.demangle().ok()?;
        Some(without_arguments(name.strip_prefix("typeinfo name for ")?))
    };
    let types: Option<Vec<_>> = label.split('/').map(of_type).collect();
    types.map_or(label.into(), |types| types.join("/").into())
}

/// `solve(int)::{lambda(int)#2}` becomes `solve::{lambda#2}`, and `Sum<double>` becomes `Sum`.
fn without_arguments(name: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |&letter: &char| {
        depth += usize::from("<(".contains(letter));
        let is_outside = depth == 0;
        depth = depth.saturating_sub(">)".contains(letter).into());
        is_outside
    };
    name.replace("(anonymous namespace)::", "").chars().filter(is_outside).collect()
}

/// Kokkos names its own kernels after the views that they fill, as in `Kokkos::View::initialization [x]`.
#[inline(always)]
fn without_view(label: &[u8]) -> &[u8] {
    match label.starts_with(b"Kokkos::View::") {
        true => label.split(|&byte| byte == b' ').next().unwrap_or(label),
        false => label,
    }
}

/// For when the process starts, and so has one thread. Before version 3.7, Kokkos reads another variable, for which
/// later versions print a warning. It also fails if that differs from an argument.
pub fn name_library_to_old_versions() {
    let [new, old] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];
    let Some(library) = std::env::var_os(new).filter(|_| std::env::var_os(old).is_none()) else {
        return;
    };
    let own = timed_state_os::hooks::library_at(readable as *const c_void).unwrap_or_default();
    let mut is_old = false;
    objects::each(|object| {
        is_old |= object.export(c"_ZN6Kokkos10initializeENS_13InitArgumentsE").is_some()
    });
    let has_argument = || {
        std::env::args_os().any(|word| word.as_encoded_bytes().starts_with(b"--kokkos-tools-lib"))
    };
    if is_old && library == *own && !has_argument() {
        // SAFETY: no other thread reads the environment.
        unsafe { std::env::set_var(old, library) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_init_library(_: c_int, version: u64, _: u32, _: *const c_void) {
    if version < FIRST_VERSION {
        Mistake::UnknownVersion(version).tell(KOKKOS.group);
    }
}

/// Kokkos would otherwise wait for the device after each kernel.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_request_tool_settings(_: u32, needs_fences: Option<&mut bool>) {
    needs_fences.into_iter().for_each(|needs| *needs = false);
}

macro_rules! kernels {
    ($($begin:ident $end:ident,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $begin(label: *const c_char, _device: u32, _id: *mut u64) {
            // SAFETY: Kokkos passes a text.
            begin_kernel(unsafe { bytes(label) });
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(_id: u64) {
            end_kernel();
        }
    )*};
}

kernels! {
    kokkosp_begin_parallel_for kokkosp_end_parallel_for,
    kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce,
    kokkosp_begin_parallel_scan kokkosp_end_parallel_scan,
}

#[inline(never)]
fn begin_kernel(label: &[u8]) {
    ranges::begin(&KOKKOS, KERNEL, KOKKOS.state(without_view(label)));
}

#[inline(never)]
fn end_kernel() {
    ranges::end(&KOKKOS, KERNEL);
}

/// Fences have long labels that say why Kokkos made them. The state around one says more.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_fence(_: *const c_char, _device: u32, _id: *mut u64) {
    begin_kernel(b"Kokkos::fence");
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_fence(_id: u64) {
    end_kernel();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_push_profile_region(label: *const c_char) {
    // SAFETY: Kokkos passes a text.
    ranges::begin(&KOKKOS, REGION, KOKKOS.state(unsafe { bytes(label) }));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    ranges::end(&KOKKOS, REGION);
}

/// The name of a memory space, such as `Host`.
#[repr(C)]
struct Space([u8; 64]);

#[unsafe(no_mangle)]
extern "C" fn kokkosp_begin_deep_copy(
    to: Space,
    _: *const c_char,
    _: *const c_void,
    from: Space,
    _: *const c_char,
    _: *const c_void,
    size: u64,
) {
    let [from, to] = [&from, &to]
        .map(|space| CStr::from_bytes_until_nul(&space.0).unwrap_or_default().to_bytes());
    let (mut name, mut length) = ([0; 160], 0);
    for part in [b"deep_copy ", from, b" to ", to] {
        name[length..][..part.len()].copy_from_slice(part);
        length += part.len();
    }
    begin_kernel(&name[..length]);
    timed_state::count!("copied", unit = "B", size);
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_deep_copy() {
    end_kernel();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_become_readable_and_labels_stay() {
        for (label, name) in [
            ("Z4mainEUliE0_", "main::{lambda#2}"),
            ("*ZN12_GLOBAL__N_15solveEiEUliE_", "solve::{lambda#1}"),
            ("N2md4PairIdEE/N2md7ComputeE", "md::Pair/md::Compute"),
            ("i", "i"),
            ("Normalise", "Normalise"),
            ("3D sweep", "3D sweep"),
            ("in/out", "in/out"),
        ] {
            assert_eq!(readable(label), name);
        }
    }
}

//! Stand-ins for `fprintf` and `fscanf`, which call those of `vfprintf` and `vfscanf`.
//!
//! Stable Rust cannot define a variadic function, so this builds the `va_list` as the System V ABI for x86-64 lays it out.

use std::arch::naked_asm;

use super::calls::{LIST, stand_in};
use super::functions::{ALL, VARIADIC};
use crate::objects;

/// A function with `$named` arguments before its variable ones, which passes the list of those in `$register`.
macro_rules! with_list {
    ($index:literal, $named:literal, $register:literal) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn with_list() {
            naked_asm!(
                ".cfi_startproc",
                "sub rsp, 216",
                ".cfi_def_cfa_offset 224",
                // The registers that can hold arguments.
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                "movups [rsp + 48], xmm0",
                "movups [rsp + 64], xmm1",
                "movups [rsp + 80], xmm2",
                "movups [rsp + 96], xmm3",
                "movups [rsp + 112], xmm4",
                "movups [rsp + 128], xmm5",
                "movups [rsp + 144], xmm6",
                "movups [rsp + 160], xmm7",
                // The list: the offsets of the next integer and the next float, the caller's stack, and those registers.
                "mov dword ptr [rsp + 176], {next}",
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rsp + 224]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                concat!("lea ", $register, ", [rsp + 176]"),
                "call {stand_in}",
                "add rsp, 216",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                next = const 8 * $named,
                stand_in = sym stand_in::<$index>,
            )
        }
        with_list as *const ()
    }};
}

/// A function gets one only if the same library has its twin. Another tool may stand in front of just one of the two.
pub(super) fn add_stand_ins(all: &mut [*const (); ALL.len()]) {
    let own: [_; VARIADIC] = [
        with_list!(0, 2, "rdx"),
        with_list!(1, 3, "rcx"),
        with_list!(2, 2, "rdx"),
        with_list!(3, 2, "rdx"),
        with_list!(4, 2, "rdx"),
    ];
    objects::each(|object| {
        for (twin, index) in (ALL.len() - VARIADIC..ALL.len()).enumerate() {
            if [twin, index].iter().all(|&it| object.contains(LIST.next(it).addr())) {
                all[index] = own[twin];
            }
        }
    });
}

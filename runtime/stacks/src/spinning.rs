//! Telling a thread that spins from one that works, by the instructions that it runs.
//!
//! A loop waits if it has the processor's hint for that, or if it stores nothing and no round uses a result of the
//! round before. Only another thread, or the clock, can then end it:
//!
//! ```text
//! again:  mov eax, [flag]
//!         cmp eax, edi
//!         jne again
//! ```

use timed_state_profile::Location;

/// Where rayon's workers look for jobs. The jobs themselves are never inlined there.
const SEARCHING: [&str; 5] = [
    "rayon_core::sleep::",
    "::wait_until_cold",
    "::find_work",
    "crossbeam_deque::",
    "crossbeam_epoch::",
];

/// Whether all time in the function with this symbol is waiting.
pub(super) fn is_known_to_spin(function: &str) -> bool {
    function == Location::YIELDING || SEARCHING.iter().any(|part| function.contains(part))
}

/// Whether the instruction at `at` in `code` is part of a loop that waits. A sample often lies just after a slow hint.
#[cfg(target_arch = "aarch64")]
pub(super) fn spins(code: &[u8], at: usize) -> bool {
    /// `yield`, `wfe` and `isb`.
    const HINTS: [u32; 3] = [0xd503_203f, 0xd503_205f, 0xd503_3fdf];
    let has = |at: usize| {
        HINTS.iter().any(|hint| code.get(at..at.wrapping_add(4)) == Some(&hint.to_le_bytes()))
    };
    has(at) || has(at.wrapping_sub(4))
}

#[cfg(target_arch = "x86_64")]
pub(super) use self::x86::spins;

#[cfg(target_arch = "x86_64")]
mod x86 {
    const PAUSE: [u8; 2] = [0xf3, 0x90];
    /// No longer loop is looked at.
    const MAX_BYTES: usize = 48;

    /// An instruction that a waiting loop may have. Registers are given as a bit for each.
    #[derive(Default)]
    struct Instruction {
        length: usize,
        /// The registers that make up its address, if it reads memory.
        address: Option<u16>,
        /// The other registers that its result depends on.
        read: u16,
        written: u16,
        /// The distance from its end, if it jumps.
        jump: Option<isize>,
    }

    /// The operand that the ModRM byte at the start of `bytes` describes: its length, and its address if it has one.
    fn operand(bytes: &[u8], rex: u8) -> Option<(usize, Option<u16>)> {
        let (mode, base) = (bytes.first()? >> 6, bytes[0] & 7);
        let register = |low: u8, bit: u8| 1_u16 << (low | (rex >> bit & 1) << 3);
        let (scaled, base, index) = match base {
            _ if mode == 3 => return Some((1, None)),
            4 => (1, bytes.get(1)? & 7, register(bytes[1] >> 3 & 7, 1)),
            _ => (0, base, 0),
        };
        let (displacement, base) = match (mode, base) {
            (0, 5) => (4, 0),
            _ => ([0, 1, 4][usize::from(mode)], register(base, 0)),
        };
        Some((1 + scaled + displacement, Some(base | index)))
    }

    /// `None` for any other instruction.
    fn decode(all: &[u8]) -> Option<Instruction> {
        let is_short = all.first() == Some(&0x66);
        let bytes = &all[usize::from(is_short)..];
        let rex = bytes.first().copied().filter(|byte| byte & 0xf0 == 0x40);
        let bytes = &bytes[usize::from(rex.is_some())..];
        let (prefixes, rex, wide) =
            (all.len() - bytes.len(), rex.unwrap_or(0), if is_short { 2 } else { 4 });
        let plain =
            |length| Some(Instruction { length: prefixes + length, ..Instruction::default() });
        let compare = |opcode: usize, immediate: usize| {
            let (length, address) = operand(&bytes[opcode..], rex)?;
            Some(Instruction { address, ..plain(opcode + length + immediate)? })
        };
        let load = |opcode: usize| {
            let loaded = compare(opcode, 0).filter(|it| it.address.is_some())?;
            Some(Instruction {
                written: 1 << (bytes[opcode] >> 3 & 7 | (rex >> 2 & 1) << 3),
                ..loaded
            })
        };
        let register = |low: u8, bit: u8| 1_u16 << (low & 7 | (rex >> bit & 1) << 3);
        let of_registers =
            |written: u16, read: u16, length| Some(Instruction { written, read, ..plain(length)? });
        match *bytes {
            [0x90, ..] => plain(1),
            // `rdtsc`, and between registers `mov`, `add`, `sub`, `and` and the shifts.
            [0x0f, 0x31, ..] => of_registers(0b101, 0, 2),
            [0x89, both @ 0xc0..=0xff, ..] => {
                of_registers(register(both, 0), register(both >> 3, 2), 2)
            }
            [0x01 | 0x29 | 0x21, both @ 0xc0..=0xff, ..] => {
                of_registers(register(both, 0), register(both, 0) | register(both >> 3, 2), 2)
            }
            [0xc1, one @ 0xc0..=0xff, ..] => of_registers(register(one, 0), register(one, 0), 3),
            [0x3c | 0xa8, ..] => plain(2),
            [0x3d | 0xa9, ..] => plain(1 + wide),
            [0x0f, 0x1f, ..] => Some(Instruction { address: None, ..compare(2, 0)? }),
            [0x38..=0x3b | 0x84 | 0x85, ..] => compare(1, 0),
            [0x80 | 0x83, second, ..] if second >> 3 & 7 == 7 => compare(1, 1),
            [0x81, second, ..] if second >> 3 & 7 == 7 => compare(1, wide),
            [0xf6, second, ..] if second >> 3 & 7 == 0 => compare(1, 1),
            [0x8a | 0x8b | 0x63, ..] => load(1),
            [0x0f, 0xb6 | 0xb7 | 0xbe | 0xbf, ..] => load(2),
            [0x70..=0x7f | 0xeb, distance, ..] => {
                Some(Instruction { jump: Some(distance.cast_signed().into()), ..plain(2)? })
            }
            _ => None,
        }
    }

    /// Such instructions from `from` on, each with its place.
    fn run_from(code: &[u8], from: usize) -> impl Iterator<Item = (usize, Instruction)> {
        let at =
            move |at: usize| Some((at, decode(code.get(at..).filter(|_| at < from + MAX_BYTES)?)?));
        std::iter::successors(at(from), move |(place, before)| at(place + before.length))
    }

    /// Whether the instruction at `at` in `code` is part of a loop that waits. A sample often lies just after a slow hint.
    pub(in super::super) fn spins(code: &[u8], at: usize) -> bool {
        let has_pause = |at: usize| code.get(at..).is_some_and(|rest| rest.starts_with(&PAUSE));
        let back = run_from(code, at).find_map(|(place, it)| {
            Some((place, (place + it.length).checked_add_signed(it.jump?).filter(|&to| to <= at)?))
        });
        let only_waits = |(last, first): (usize, usize)| {
            let body: Vec<_> =
                run_from(code, first).take_while(|&(place, _)| place <= last).collect();
            // What the round before has written may be a sum, or the next link of a list.
            let mut stale = body.iter().fold(0, |all, (_, it)| all | it.written);
            let is_fixed = |(_, it): &(usize, Instruction)| {
                let is_fixed = (it.address.unwrap_or(0) | it.read) & stale == 0;
                stale &= !it.written;
                is_fixed
            };
            body.last().is_some_and(|&(place, _)| place == last)
                && body.iter().any(|(_, it)| it.address.is_some())
                && body.iter().all(is_fixed)
        };
        has_pause(at) || has_pause(at.wrapping_sub(2)) || back.is_some_and(only_waits)
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn a_loop_waits_if_only_another_thread_can_end_it() {
            for (code, at, waits) in [
                // mov eax, [rip + 1]; cmp eax, edi; jne
                (&[0x8b, 0x05, 1, 0, 0, 0, 0x39, 0xf8, 0x75, 0xf6][..], 6, true),
                // mov rax, [rbp - 8]; mov eax, [rax]; test eax, eax; je
                (&[0x48, 0x8b, 0x45, 0xf8, 0x8b, 0x00, 0x85, 0xc0, 0x74, 0xf6], 0, true),
                // nop; rdtsc; sub eax, ecx; cmp [rip + 1], eax; jae
                (&[0x90, 0x0f, 0x31, 0x29, 0xc8, 0x39, 0x05, 1, 0, 0, 0, 0x73, 0xf3], 3, true),
                // mov rax, [rsi]; shl rax, 7; mov eax, [rax]; test eax, eax; jne
                (
                    &[0x48, 0x8b, 0x06, 0x48, 0xc1, 0xe0, 7, 0x8b, 0, 0x85, 0xc0, 0x75, 0xf3],
                    7,
                    true,
                ),
                // add rdi, rsi; cmp byte [rdi], 0; jne
                (&[0x48, 0x01, 0xf7, 0x80, 0x3f, 0x00, 0x75, 0xf8], 3, false),
                // pause; dec eax; jne
                (&[0xf3, 0x90, 0xff, 0xc8, 0x75, 0xfa], 2, true),
                // mov rax, [rax + 8]; test rax, rax; jne
                (&[0x48, 0x8b, 0x40, 0x08, 0x48, 0x85, 0xc0, 0x75, 0xf7], 4, false),
                // add rdi, 1; cmp byte [rdi], 0; jne
                (&[0x48, 0x83, 0xc7, 0x01, 0x80, 0x3f, 0x00, 0x75, 0xf7], 4, false),
            ] {
                assert_eq!(spins(code, at), waits, "{code:x?}");
            }
        }

        #[test]
        fn no_bytes_make_it_panic() {
            let mut rng = fastrand::Rng::with_seed(1);
            let likely = [0x66, 0x48, 0x0f, 0x8b, 0x39, 0x83, 0x75, 0xb6, 0x04, 0xf8, 0x1f];
            let random = |rng: &mut fastrand::Rng| {
                if rng.bool() { rng.u8(..) } else { likely[rng.usize(..likely.len())] }
            };
            let spins = (0..20_000).filter(|_| {
                let code: Vec<u8> = (0..rng.usize(..10)).map(|_| random(&mut rng)).collect();
                spins(&code, rng.usize(..10))
            });
            assert!(spins.count() < 100);
        }
    }
}

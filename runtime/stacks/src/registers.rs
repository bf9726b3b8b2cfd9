//! What differs between processors: the registers that unwinding starts from.

pub(super) use self::native::*;

pub(super) type Unwinder =
    framehop::UnwinderNative<&'static [u8], framehop::MayAllocateDuringUnwind>;
pub(super) type RuleCache = framehop::CacheNative<framehop::MayAllocateDuringUnwind>;

#[cfg(target_arch = "x86_64")]
mod native {
    use framehop::UnwindRegsNative;

    use timed_state_core::caller::Caller;

    /// The kernel's numbers for `rbp`, `rsp` and `rip`, as a set.
    pub(crate) const PERF_MASK: u64 = 0b111 << 6;

    /// In the order in which the kernel writes them.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Registers(pub(crate) [u64; 3]);

    impl Registers {
        pub(crate) fn of(context: &libc::mcontext_t) -> Self {
            let numbers = [libc::REG_RBP, libc::REG_RSP, libc::REG_RIP];
            Self(numbers.map(|number| context.gregs[number as usize] as u64))
        }

        /// As they will be once the call has returned, and so has popped its return address.
        pub(crate) fn after(call: Caller) -> Self {
            Self([call.frame_pointer, call.stack_pointer + 8, call.return_address])
        }

        pub(crate) fn stack_pointer(self) -> u64 {
            self.0[1]
        }

        pub(crate) fn instruction(self) -> u64 {
            self.0[2]
        }

        pub(crate) fn for_unwinding(self) -> UnwindRegsNative {
            UnwindRegsNative::new(self.instruction(), self.stack_pointer(), self.0[0])
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod native {
    use framehop::UnwindRegsNative;
    use framehop::aarch64::PtrAuthMask;

    use timed_state_core::caller::Caller;

    /// The kernel's numbers for `x29`, `lr`, `sp` and `pc`, as a set.
    pub(crate) const PERF_MASK: u64 = 0b1111 << 29;

    /// In the order in which the kernel writes them.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Registers(pub(crate) [u64; 4]);

    impl Registers {
        pub(crate) fn of(context: &libc::mcontext_t) -> Self {
            Self([context.regs[29], context.regs[30], context.sp, context.pc])
        }

        /// As they will be once the call has returned.
        pub(crate) fn after(call: Caller) -> Self {
            Self([call.frame_pointer, call.return_address, call.stack_pointer, call.return_address])
        }

        pub(crate) fn stack_pointer(self) -> u64 {
            self.0[2]
        }

        pub(crate) fn instruction(self) -> u64 {
            self.0[3]
        }

        pub(crate) fn for_unwinding(self) -> UnwindRegsNative {
            // Pointer authentication puts a signature above the 48 bits of a return address.
            let ([frame, link, stack, _], mask) = (self.0, PtrAuthMask(u64::MAX >> 16));
            UnwindRegsNative::new_with_ptr_auth_mask(mask, link, stack, frame)
        }
    }
}

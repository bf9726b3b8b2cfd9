/// The registers at the first instruction of a wrapper. They lead to the place from which it was called.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    /// Where the wrapper returns to.
    pub return_address: u64,
    /// The stack pointer.
    pub stack_pointer: u64,
    /// The register that may hold the caller's frame pointer.
    pub frame_pointer: u64,
}

/// The function that holds an instruction.
pub enum FunctionAt {
    Named {
        /// As the compiler has written it.
        symbol: String,
        /// As a report shows it.
        name: String,
        /// The instruction's distance from the function's first.
        offset: u64,
    },
    /// The instruction's place in its binary, where that has no symbol for it.
    Unnamed(String),
}

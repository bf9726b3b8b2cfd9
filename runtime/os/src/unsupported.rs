//! Stands in for all other modules where the system is no Unix. Only the feature `off` builds there, so nothing is
//! measured, and none of this is called.

pub fn host_name() -> String {
    String::new()
}

pub use host_name as thread_name;

pub fn parent_id() -> u32 {
    0
}

pub fn set_errno(_: i32) {}

pub fn monotonic_ns() -> u64 {
    0
}

pub mod thread {
    pub struct Thread;

    impl Thread {
        pub fn spawn(_: &str, _: Box<dyn FnOnce() + Send>) -> std::io::Result<Self> {
            Err(std::io::ErrorKind::Unsupported.into())
        }

        pub fn join(self) {}
    }

    pub fn leave_stacks_ready(_: usize) {}
}

pub mod memory {
    pub fn keep_reserve() {}

    pub fn release_reserve() {}

    pub fn has_been_short() -> bool {
        false
    }

    pub fn has_room(_: usize) -> bool {
        true
    }
}

pub mod sanitizers {
    pub use super::floats::without_traps as hidden;

    pub fn find() {}
}

pub mod signals {
    pub struct Deferral;

    impl Deferral {
        pub fn begin() -> Self {
            Self
        }

        pub fn began_in_handler(&self) -> bool {
            false
        }
    }

    pub fn look_again() {}

    pub fn is_in_handler() -> bool {
        false
    }
}

pub mod descriptors {
    use std::fs::{File, Metadata};
    use std::io::{self, Write};

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Identity;

    impl Identity {
        pub fn of(_: &Metadata) -> Self {
            Self
        }
    }

    pub enum Stream {
        Error,
    }

    impl Stream {
        pub fn that_is(_: Identity) -> Option<Self> {
            None
        }
    }

    impl Write for Stream {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            io::stderr().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    pub fn write_quietly(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
        file.write(bytes)
    }

    pub fn stderr_is_file() -> bool {
        false
    }

    pub fn stop_sharing() {}

    pub fn memory_file(_: &str) -> Option<(File, std::path::PathBuf)> {
        None
    }

    pub fn forget_start(_: &File, _: u64) {}

    pub fn out_of_the_way(file: File) -> File {
        file
    }

    pub fn file_size_limit() -> u64 {
        u64::MAX
    }
}

pub mod floats {
    pub fn without_traps(work: &mut dyn FnMut()) {
        work();
    }
}

pub mod rendezvous {
    pub fn meet(own: usize) -> usize {
        own
    }
}

pub mod hooks {
    pub fn stay_loaded() {}

    pub fn is_in_library() -> bool {
        false
    }

    pub fn library_at(_: *const std::ffi::c_void) -> Option<String> {
        None
    }

    #[derive(Clone, Copy)]
    pub struct ThreadExit;

    impl ThreadExit {
        pub fn new(_: extern "C" fn(*mut std::ffi::c_void)) -> Option<Self> {
            None
        }

        pub fn arm(self) {}
    }
}

pub mod task {
    pub fn process_cpu_ns() -> Option<u64> {
        None
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Task;

    impl Task {
        pub fn current() -> Self {
            Self
        }

        pub fn exists(self) -> bool {
            false
        }

        pub fn cpu_ns(self) -> Option<u64> {
            None
        }

        pub fn cores(self) -> Vec<u32> {
            Vec::new()
        }
    }
}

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

pub fn spawn_quiet(
    _: &str,
    _: Box<dyn FnOnce() + Send>,
) -> std::io::Result<std::thread::JoinHandle<()>> {
    Err(std::io::ErrorKind::Unsupported.into())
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
    #[derive(Clone, Copy)]
    pub struct Task;

    impl Task {
        pub fn current() -> Self {
            Self
        }

        pub fn cores(self) -> Vec<u32> {
            Vec::new()
        }
    }
}

//! Stands in for `sys` where the system is no Unix. Only the feature `off` builds there, so nothing is
//! measured, and none of this is called.

pub(crate) fn host_name() -> String {
    String::new()
}

pub(crate) use host_name as thread_name;

pub(crate) fn parent_id() -> u32 {
    0
}

pub(crate) fn monotonic_ns() -> u64 {
    0
}

pub(crate) fn spawn_quiet(
    _: &str,
    _: impl FnOnce(),
) -> std::io::Result<std::thread::JoinHandle<()>> {
    Err(std::io::ErrorKind::Unsupported.into())
}

pub(crate) mod descriptors {
    use std::fs::{File, Metadata};
    use std::io::{self, Write};

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Identity;

    impl Identity {
        pub(crate) fn of(_: &Metadata) -> Self {
            Self
        }
    }

    pub(crate) enum Stream {
        Error,
    }

    impl Stream {
        pub(crate) fn that_is(_: Identity) -> Option<Self> {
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

    pub(crate) fn write_quietly(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
        file.write(bytes)
    }

    pub(crate) fn stderr_is_file() -> bool {
        false
    }

    pub(crate) fn stop_sharing() {}

    pub(crate) fn out_of_the_way(file: File) -> File {
        file
    }

    pub(crate) fn file_size_limit() -> u64 {
        u64::MAX
    }
}

pub(crate) mod rendezvous {
    pub(crate) fn meet(own: usize) -> usize {
        own
    }
}

pub(crate) mod hooks {
    pub(crate) fn stay_loaded() {}

    pub(crate) fn is_in_library() -> bool {
        false
    }

    pub(crate) fn library_at(_: *const std::ffi::c_void) -> Option<String> {
        None
    }

    #[derive(Clone, Copy)]
    pub(crate) struct ThreadExit;

    impl ThreadExit {
        pub(crate) fn new(_: extern "C" fn(*mut std::ffi::c_void)) -> Option<Self> {
            None
        }

        pub(crate) fn arm(self) {}
    }
}

pub(crate) mod task {
    #[derive(Clone, Copy)]
    pub(crate) struct Task;

    impl Task {
        pub(crate) fn current() -> Self {
            Self
        }

        pub(crate) fn cores(self) -> timed_state_profile::CoreSet {
            Default::default()
        }
    }
}

/// The real crate would bring a browser's bindings into a build for wasm.
pub(crate) mod quanta {
    pub(crate) struct Clock;

    impl Clock {
        pub(crate) fn new() -> Self {
            Self
        }

        pub(crate) fn raw(&self) -> u64 {
            0
        }

        pub(crate) fn delta_as_nanos(&self, _: u64, _: u64) -> u64 {
            0
        }
    }
}

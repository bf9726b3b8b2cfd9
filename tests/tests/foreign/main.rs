//! Programs in C, C++ and Fortran: the C library, OpenMP, and processes with several copies of the runtime.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod bridges;
mod charging;
mod copies;
mod endings;
mod files;
mod harm;
mod interface;
mod openmp;
mod unmodified;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use timed_state_tests::installed::Prefix;
use timed_state_tests::{Ran, built_library, command};

const MS: u64 = 1_000_000;

/// A folder in which a test builds and runs its programs.
struct Project(TempDir);

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

impl Project {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Builds a file of the folder `c`. Among the `flags`, `SHARED` and `STATIC` stand for the C library,
    /// and a first `CLANG` chooses that compiler.
    #[track_caller]
    fn build(&self, output: &str, source: &str, flags: &str) -> &Self {
        let mut compile = command(match source.rsplit('.').next() {
            _ if flags.starts_with("CLANG") => "clang",
            Some("cpp") => "g++",
            Some("f90") => "gfortran",
            _ => "gcc",
        });
        compile.current_dir(self.0.path()).args(["-Wall", "-Wextra", "-Werror", "-o", output]);
        compile.arg("-I").arg(in_checkout("capi/include"));
        compile.args(source.ends_with(".f90").then(|| in_checkout("capi/fortran/timed_state.f90")));
        compile.arg(in_checkout("tests/tests/foreign/c").join(source));
        for flag in flags.split_whitespace() {
            match flag {
                "SHARED" => compile.arg(built_library("libtimed_state_capi.so")),
                "STATIC" => compile.arg(built_library("libtimed_state_capi.a")).arg("-Wl,-S"),
                "CLANG" => &mut compile,
                flag => compile.arg(flag),
            };
        }
        Ran::of(compile.args(["-lpthread", "-ldl", "-lm"])).ok();
        self
    }

    /// The program and its arguments, as one line. It reports in JSON, and a deadline turns a hang into a failure.
    fn command(&self, line: &str) -> Command {
        let mut program = command("timeout");
        program.arg("60").args(format!("./{line}").split(' ')).current_dir(self.0.path());
        program.env("TIMED_STATE_REPORT", "json");
        program
    }

    #[track_caller]
    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line)).ok()
    }

    /// A line of bash, as [`Prefix::shell`] runs it.
    fn shell(&self, line: &str) -> Ran {
        Prefix::new(env!("CARGO_BIN_EXE_command")).shell(self.0.path(), line)
    }

    /// A line of bash, which must do the same with and without `timed-state run`.
    #[track_caller]
    fn compare(&self, line: &str) -> Ran {
        Prefix::new(env!("CARGO_BIN_EXE_command")).compare(self.0.path(), line)
    }

    /// As [`Self::run`], for a program that must get no warning.
    #[track_caller]
    fn run_cleanly(&self, line: &str) -> Ran {
        let ran = self.run(line);
        assert_eq!(ran.warnings(), [""; 0]);
        ran
    }
}

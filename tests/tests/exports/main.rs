//! Exports of runs in which every time is known, read back by each format's readers.

mod analysis;
mod command;
mod mutated;
mod otf2;
mod perfetto;
mod rlog;
mod rlog_reader;
mod runs;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use timed_state_tests::Ran;

/// Rank, thread, depth, state, start, end, and whether it was cut short.
type Call = (u32, String, u32, String, u64, u64, bool);
/// Sender, receiver, tag, bytes, and when it was sent and received.
type Message = (u32, u32, u32, u64, u64, u64);

/// What a timeline shows.
#[derive(Clone, Debug, Default, PartialEq)]
struct Picture {
    calls: Vec<Call>,
    messages: Vec<Message>,
}

impl Picture {
    /// From what a script in `readers` printed.
    fn of(read: &Value) -> Self {
        let calls = serde_json::from_value(read["calls"].clone()).unwrap();
        Self { calls, messages: serde_json::from_value(read["messages"].clone()).unwrap() }.sorted()
    }

    fn sorted(mut self) -> Self {
        self.calls.sort();
        self.messages.sort();
        self
    }

    fn of_ranks(mut self, ranks: &[u32]) -> Self {
        self.calls.retain(|call| ranks.contains(&call.0));
        self.messages.retain(|message| ranks.contains(&message.0) && ranks.contains(&message.1));
        self
    }

    fn between(mut self, from: u64, to: u64) -> Self {
        self.calls.retain(|call| call.5 > from && call.4 < to);
        for call in &mut self.calls {
            (call.4, call.5, call.6) = (call.4.max(from), call.5.min(to), call.5 > to);
        }
        self.messages.retain(|message| message.4 > from && message.5 < to);
        self.sorted()
    }

    /// Names the first difference, where `assert_eq!` would print megabytes.
    #[track_caller]
    fn assert_is(&self, wanted: &Self) {
        assert!(!wanted.calls.is_empty());
        self.calls.iter().zip(&wanted.calls).for_each(|(a, b)| assert_eq!(a, b));
        self.messages.iter().zip(&wanted.messages).for_each(|(a, b)| assert_eq!(a, b));
        assert_eq!(self.calls.len(), wanted.calls.len());
        assert_eq!(self.messages.len(), wanted.messages.len());
    }
}

/// A saved run, and a place for its export.
struct Run(tempfile::TempDir);

impl Run {
    fn new() -> Self {
        let run = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(run.folder()).unwrap();
        run
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("run")
    }

    fn output(&self) -> PathBuf {
        self.0.path().join("out")
    }

    fn command(&self, format: &str) -> Command {
        let mut command = timed_state_tests::command(env!("CARGO_BIN_EXE_command"));
        command.arg("export").arg(self.folder()).args(["--format", format]);
        command
    }

    fn export(&self, format: &str, options: &str) -> Ran {
        Ran::of(self.command(format).arg("-o").arg(self.output()).args(options.split_whitespace()))
    }

    /// Exports from a shell that has first run `limits`.
    fn export_within(&self, limits: &str, format: &str) -> Ran {
        let export = self.command(format);
        let mut shell = timed_state_tests::command("sh");
        shell.args(["-c", &format!("{limits}; exec \"$@\""), "sh"]).arg(export.get_program());
        Ran::of(shell.args(export.get_args()).arg("-o").arg(self.output()))
    }
}

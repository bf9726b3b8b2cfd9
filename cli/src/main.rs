//! The `timed-state` command.

fn main() -> std::process::ExitCode {
    timed_state_cli::main()
}

//! The `timed-state` command, built where these tests can find it.

fn main() -> std::process::ExitCode {
    timed_state_cli::main()
}

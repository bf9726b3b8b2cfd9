use timed_state::timed_state;

#[timed_state(role = "barrier")]
fn sweep() {}

fn main() {
    sweep();
}

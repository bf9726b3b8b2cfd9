use timed_state::timed_state;

#[timed_state(group = "a", group = "b")]
fn sweep() {}

fn main() {
    sweep();
}

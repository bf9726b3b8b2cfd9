use timed_state::timed_state;

#[timed_state(name = "a" group = "b")]
fn sweep() {}

fn main() {
    sweep();
}

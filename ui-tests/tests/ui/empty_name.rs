use timed_state::timed_state;

#[timed_state(name = "")]
fn sweep() {}

fn main() {
    sweep();
}

use timed_state::timed_state;

#[timed_state(skip = true)]
fn sweep() {}

fn main() {
    sweep();
}

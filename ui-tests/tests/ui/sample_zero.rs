use timed_state::timed_state;

#[timed_state(sample = 0)]
fn sweep() {}

fn main() {
    sweep();
}

use timed_state::timed_state;

#[timed_state(state = "halo")]
fn sweep() {}

fn main() {
    sweep();
}

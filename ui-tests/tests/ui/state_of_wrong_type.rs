use timed_state::timed_state;

#[timed_state(state = Some(1))]
fn sweep() {}

fn main() {
    sweep();
}

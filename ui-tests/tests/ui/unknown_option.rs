use timed_state::timed_state;

#[timed_state(speed = 3)]
fn sweep() {}

fn main() {
    sweep();
}

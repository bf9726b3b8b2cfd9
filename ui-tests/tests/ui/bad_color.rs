use timed_state::timed_state;

#[timed_state(color = "blue")]
fn sweep() {}

fn main() {
    sweep();
}

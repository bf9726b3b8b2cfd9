use timed_state::timed_state;

#[timed_state(colour = "#1f77b4")]
fn sweep() {}

fn main() {
    sweep();
}

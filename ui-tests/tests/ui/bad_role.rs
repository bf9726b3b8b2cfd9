use timed_state::timed_state;

#[timed_state(role = barier)]
fn sweep() {}

fn main() {
    sweep();
}

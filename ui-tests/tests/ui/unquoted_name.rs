use timed_state::timed_state;

#[timed_state(name = sweep)]
fn sweep() {}

fn main() {
    sweep();
}

use timed_state::timed_state;

#[timed_state(calls_only, sample = 64)]
fn dot() {}

fn main() {
    dot();
}

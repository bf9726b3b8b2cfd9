use timed_state::timed_state;

#[timed_state("sweep")]
fn sweep() {}

fn main() {
    sweep();
}

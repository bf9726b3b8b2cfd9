use timed_state::timed_state;

#[timed_state(state = Comm::Halo, name = "halo")]
fn sweep() {}

fn main() {
    sweep();
}

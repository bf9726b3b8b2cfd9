use timed_state::timed_state;

#[timed_state]
fn cells() -> usize {
    "four"
}

fn main() {
    cells();
}

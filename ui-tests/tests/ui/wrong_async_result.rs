use timed_state::timed_state;

#[timed_state]
async fn cells() -> usize {
    "four"
}

fn main() {
    drop(cells());
}

use timed_state::timed_state;

#[timed_state]
const fn cells() -> usize {
    4
}

fn main() {
    let _grid = [0; cells()];
}

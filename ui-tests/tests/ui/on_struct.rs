use timed_state::timed_state;

#[timed_state]
struct Grid;

fn main() {
    let _grid = Grid;
}

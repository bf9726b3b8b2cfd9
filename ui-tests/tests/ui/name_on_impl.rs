use timed_state::timed_state;

struct Grid;

#[timed_state(name = "grid")]
impl Grid {
    fn save(&self) {}
}

fn main() {
    Grid.save();
}

use timed_state::timed_state;

struct Grid;

#[timed_state]
impl Grid {
    #[timed_state(role = disk)]
    fn save(&self) {}
}

fn main() {
    Grid.save();
}

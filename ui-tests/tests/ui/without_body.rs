use timed_state::timed_state;

trait Shape {
    #[timed_state]
    fn sides(&self) -> u32;
}

fn main() {}

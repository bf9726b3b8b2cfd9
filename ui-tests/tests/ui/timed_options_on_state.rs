fn main() {
    let _sum: u8 = timed_state::timed!(timed_state::State::new("a", "b"), role = code, 1 + 1);
}

fn main() {
    timed_state::count!("flops");
}

fn main() {
    let _sum: u8 = timed_state::timed!("sum", grop = "a", 1 + 1);
}

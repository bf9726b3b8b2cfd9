fn main() {
    let _sum: u8 = timed_state::timed!("sum", role = sum, 1 + 1);
}

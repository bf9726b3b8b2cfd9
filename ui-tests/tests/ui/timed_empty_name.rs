fn main() {
    let _sum: u8 = timed_state::timed!("", 1 + 1);
}

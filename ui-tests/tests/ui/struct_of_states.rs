timed_state::declare_states! {
    struct Comm;
}

fn main() {
    let _comm = Comm;
}

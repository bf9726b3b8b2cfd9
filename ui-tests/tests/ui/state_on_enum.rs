timed_state::declare_states! {
    #[state(group = "comm")]
    enum Comm {
        Halo,
    }
}

fn main() {
    let _halo = Comm::Halo.enter();
}

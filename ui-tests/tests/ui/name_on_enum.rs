timed_state::declare_states! {
    #[states(name = "comm")]
    enum Comm {
        Halo,
    }
}

fn main() {
    let _halo = Comm::Halo.enter();
}

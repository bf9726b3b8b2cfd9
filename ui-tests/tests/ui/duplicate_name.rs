timed_state::declare_states! {
    enum Comm {
        Halo,
        #[state(name = "Halo")]
        Ghost,
    }
}

fn main() {
    let _halo = Comm::Halo.enter();
}

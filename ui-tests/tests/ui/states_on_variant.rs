timed_state::declare_states! {
    enum Comm {
        #[states(role = barrier)]
        Halo,
    }
}

fn main() {
    let _halo = Comm::Halo.enter();
}

timed_state::declare_states! {
    enum Comm {
        #[state(color = "#12345")]
        Halo,
    }
}

fn main() {
    let _halo = Comm::Halo.enter();
}

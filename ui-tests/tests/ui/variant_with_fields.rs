timed_state::declare_states! {
    enum Comm {
        Halo,
        Level(u8),
    }
}

fn main() {
    let _halo = Comm::Halo.enter();
}

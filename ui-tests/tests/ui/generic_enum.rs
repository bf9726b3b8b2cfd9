timed_state::declare_states! {
    enum Comm<T> {
        Halo,
    }
}

fn main() {
    let _halo = Comm::Halo.enter();
}

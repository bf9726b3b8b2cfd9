use timed_state::timed_state;

#[timed_state]
enum Comm {
    Halo,
}

fn main() {
    let _halo = Comm::Halo;
}

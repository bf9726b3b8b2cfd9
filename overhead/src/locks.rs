//! What timing adds to a lock that is free, and what handing work to another thread costs.

use std::hint::black_box;
use std::sync::LazyLock;

use timed_state::{CallPath, sync, timed};

use crate::rounds::{Scale, bare, best_of, floor, round, work};

pub fn run() {
    static PLAIN: std::sync::Mutex<u64> = std::sync::Mutex::new(0);
    static TIMED: sync::Mutex<u64> = sync::Mutex::named("timed", 0);
    static UNHELD: sync::Mutex<u64> = sync::Mutex::named("unheld", 0);
    static ELSEWHERE: LazyLock<CallPath> =
        LazyLock::new(|| timed!("a", timed!("b", timed!("c", CallPath::current()))));
    drop(UNHELD.lock());
    timed_state::set_filter("-unheld (hold)").expect("a valid filter");
    LazyLock::force(&ELSEWHERE);
    let [bare_ns, floor_ns, plain, timed, unheld, current, adopt] = timed!(
        "rounds",
        best_of([
            &mut || round(&[bare]),
            &mut || round(&[floor]),
            &mut || round(&[|x| work(x) + *PLAIN.lock().unwrap()]),
            &mut || round(&[|x| work(x) + *TIMED.lock().unwrap()]),
            &mut || round(&[|x| work(x) + *UNHELD.lock().unwrap()]),
            &mut || round(&[|x| (black_box(CallPath::current()), work(x)).1]),
            &mut || round(&[|x| ELSEWHERE.run(|| work(x))]),
        ])
    );
    let scale = Scale { bare: bare_ns, floor: floor_ns };
    scale.show("a free mutex, over std's", timed - plain, None);
    scale.show("the same with its hold state off", unheld - plain, None);
    scale.show("taking a call path", current - bare_ns, None);
    scale.show("adopting one of three states", adopt - bare_ns, None);
}

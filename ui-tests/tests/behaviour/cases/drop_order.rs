//! An `async fn` drops what it holds in the same order as its unannotated twin, however it ends.

use std::rc::Rc;

use super::support::{Noisy, events_of, note, pause};

macro_rules! twins {
    ($($items:tt)*) => {
        mod plain { use super::*; $($items)* }
        #[timed_state::timed_state]
        mod timed { use super::*; $($items)* }
    };
}

/// Compares the twins when cancelled before the first poll, cancelled after it, and completed.
macro_rules! assert_same {
    ($($call:tt)*) => {
        for polls in 0..3 {
            let expected = events_of(plain::$($call)*, polls);
            assert!(expected.len() > 1);
            assert_eq!(events_of(timed::$($call)*, polls), expected, "after {polls} polls");
        }
    };
}

struct Pair {
    left: Noisy,
    right: Noisy,
}

twins! {
    pub async fn used(a: Noisy, b: Noisy, c: Noisy) -> usize {
        let _local = Noisy("local");
        pause().await;
        b.len() + c.len() + a.len()
    }

    pub async fn mixed(a: Noisy, _: Noisy, c: Noisy, _d: Noisy) -> usize {
        pause().await;
        c.len() + a.len()
    }

    pub async fn reassigned(mut a: Noisy, _b: Noisy, mut c: Noisy) {
        note(a.0);
        a = Noisy("new a");
        pause().await;
        std::mem::swap(&mut a, &mut c);
    }

    #[allow(clippy::toplevel_ref_arg)]
    pub async fn patterns((a, _): (Noisy, Noisy), [_, ref mut d]: [Noisy; 2], ref e: Noisy) {
        pause().await;
        d.0 = if a.len() == e.len() { "d again" } else { "never" };
    }

    pub(super) async fn one_field_moved(pair: Pair, other: Noisy) -> usize {
        drop(pair.right);
        pause().await;
        other.len() + pair.left.len()
    }

    pub async fn maybe_moved(a: Noisy, b: Noisy, c: Noisy, moves: bool) -> usize {
        if moves {
            drop(b);
        }
        pause().await;
        a.len() + c.len()
    }

    pub async fn tail(a: Noisy, _b: Noisy) -> usize {
        let _local = Noisy("local");
        pause().await;
        Noisy("temporary").len() + a.len()
    }

    pub async fn awaits_in_tail(a: Noisy, _: Noisy) -> usize {
        let _local = Noisy("local");
        (Noisy("temporary").len(), pause().await, a.len()).0
    }

    pub struct Owner(pub Noisy);

    impl Owner {
        pub async fn unused(self, _: Noisy) {
            pause().await;
        }

        pub async fn changed(mut self, a: Noisy) -> usize {
            pause().await;
            self.0 = Noisy("new self");
            a.len() + self.0.len()
        }

        pub async fn shared(self: Rc<Self>, a: Noisy) -> usize {
            pause().await;
            a.len() + self.0.len()
        }
    }
}

pub fn named_arguments() {
    assert_same!(used(Noisy("a"), Noisy("b"), Noisy("c")));
    assert_same!(mixed(Noisy("a"), Noisy("b"), Noisy("c"), Noisy("d")));
    assert_same!(reassigned(Noisy("a"), Noisy("b"), Noisy("c")));
    assert_eq!(super::support::calls(&format!("{}::timed", module_path!()), "used"), Some(2));
}

pub fn patterns() {
    assert_same!(patterns((Noisy("a"), Noisy("b")), [Noisy("c"), Noisy("d")], Noisy("e")));
}

pub fn moved_arguments() {
    assert_same!(one_field_moved(Pair { left: Noisy("l"), right: Noisy("r") }, Noisy("other")));
    assert_same!(maybe_moved(Noisy("a"), Noisy("b"), Noisy("c"), true));
    assert_same!(maybe_moved(Noisy("a"), Noisy("b"), Noisy("c"), false));
}

pub fn tail_temporaries() {
    assert_same!(tail(Noisy("a"), Noisy("b")));
    assert_same!(awaits_in_tail(Noisy("a"), Noisy("b")));
}

pub fn receivers() {
    macro_rules! events {
        ($twin:ident, $polls:expr) => {{
            let owner = || $twin::Owner(Noisy("self"));
            [
                events_of(owner().unused(Noisy("a")), $polls),
                events_of(owner().changed(Noisy("a")), $polls),
                events_of(Rc::new(owner()).shared(Noisy("a")), $polls),
            ]
        }};
    }
    for polls in 0..3 {
        assert_eq!(events!(timed, polls), events!(plain, polls), "after {polls} polls");
    }
}

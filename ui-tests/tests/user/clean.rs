//! Uses every macro, and deserves no warning.

#![forbid(unsafe_code)]
#![warn(missing_docs, rust_2018_idioms, unused_qualifications)]

use std::future::{Future, ready};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use timed_state::{State, count, declare_states, timed, timed_state};

declare_states! {
    /// Communication.
    pub enum Comm {
        /// Ghost cells.
        #[state(role = point_to_point, color = "#1f77b4")]
        Halo,
        /// The norm.
        Residual,
    }
    enum Numbered { First = 3, OnlyListed = 9 }
    enum Empty {}
}

/// Relaxes every cell.
#[timed_state]
fn sweep() -> u32 {
    count!("flops", 1 << 40);
    count!("traffic", unit = "B", 16,);
    1
}

#[timed_state(state = Comm::Residual)]
fn item_first() -> u32 {
    const TWO: u32 = 2;
    tiny::nothing();
    TWO + tiny::zero()
}

#[timed_state]
fn only_an_item_and_a_statement() {
    use std::hint::black_box;
    black_box(1);
}

#[timed_state(calls_only)]
mod tiny {
    pub(crate) fn zero() -> u32 {
        const NONE: u32 = 0;
        NONE
    }

    #[cold]
    pub(crate) fn nothing() {}
}

struct Grid(u32);

#[timed_state(group = "io")]
impl Grid {
    fn new() -> Self {
        Self(3)
    }

    async fn add(&mut self, mut a: u32, (b, _): (u32, u32), _unused: u8, _: u8) -> u32 {
        a += ready(b).await;
        self.0 += a;
        self.0
    }
}

#[timed_state]
mod solver {
    pub fn step() -> u32 {
        helper()
    }

    #[timed_state(skip)]
    fn helper() -> u32 {
        4
    }
}

#[timed_state]
async fn one_line() -> u32 { ready(1).await }

#[timed_state]
async fn unit() {
    ready(()).await;
}

#[timed_state]
async fn forever() -> ! {
    loop {
        ready(()).await;
    }
}

#[timed_state]
fn later(n: u32) -> impl Future<Output = u32> {
    let n = n + 1;
    async move { ready(n).await }
}

#[timed_state]
async fn solve() -> Result<u32, std::num::ParseIntError> {
    timed!("unit", { unit().await });
    timed!("item", {
        use std::hint::black_box;
        black_box(1);
    });
    let mut grid = timed!("set-up", Grid::new());
    let sum = timed!("add", grid.add(1, (2, 0), 0, 0).await);
    let parsed = timed!("parse", { "5".parse::<u32>()? });
    Ok(sum + parsed + timed!("block", async { one_line().await }).await + later(2).await)
}

fn main() {
    timed_state::init();
    let _halo = Comm::Halo.enter();
    Numbered::First.start().stop();
    timed!(State::new("run", "time"), only_an_item_and_a_statement());
    assert_eq!(State::new("run", "time"), State::new("run", "time"));
    assert_ne!(State::new("run", "time"), State::new("run", "other"));
    assert!(timed_state::snapshot().find("sweep").is_some());
    drop(forever());
    assert_eq!(Empty::COUNT, 0);
    let poll = pin!(solve()).poll(&mut Context::from_waker(Waker::noop()));
    let Poll::Ready(Ok(solved)) = poll else { panic!("nothing here waits or fails") };
    let result = solved + sweep() + item_first() + solver::step();
    let recorded = timed_state::snapshot().states().count() + timed_state::states().len() > 0;
    println!("result {result}, recorded {recorded}");
}

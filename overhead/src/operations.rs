//! Instructions for what programs do often besides calling timed functions, by callgrind.

use std::hint::black_box;
use std::path::Path;
use std::pin::pin;
use std::process::Command;
use std::task::{Context, Waker};

use timed_state::{CallPath, count, timed, timed_state};

use crate::scratch::callgrind;

#[derive(Clone, Copy)]
pub struct Operation {
    pub name: &'static str,
    /// Its second argument is a call path in which the thread is not.
    run: fn(u64, &CallPath) -> u64,
}

pub const NOTHING: Operation = Operation { name: "nothing", run: |amount, _| black_box(amount) };

pub const COUNT: Operation = Operation {
    name: "count!",
    run: |amount, _| {
        count!("flops", amount);
        black_box(amount)
    },
};

pub const ALL: [Operation; 4] = [
    COUNT,
    Operation {
        name: "an async call that is polled once",
        run: |amount, _| {
            let poll = pin!(ready(amount)).poll(&mut Context::from_waker(Waker::noop()));
            poll.is_ready().into()
        },
    },
    Operation {
        name: "CallPath::current",
        run: |amount, _| {
            black_box(CallPath::current());
            amount
        },
    },
    Operation { name: "adopting a path", run: |amount, path| path.run(|| black_box(amount)) },
];

#[timed_state]
async fn ready(amount: u64) -> u64 {
    black_box(amount)
}

/// The program that callgrind watches: `OPERATION TIMES`.
pub fn subject() {
    let [.., name, times] = &std::env::args().collect::<Vec<_>>()[..] else { return };
    let operation = ALL.into_iter().chain([NOTHING]).find(|operation| operation.name == name);
    let run = black_box(operation.expect("a known name").run);
    let path = timed!("step", timed!("solve", timed!("sweep", CallPath::current())));
    timed!(
        "kernel",
        (0..times.parse().expect("a number")).for_each(|amount| _ = run(amount, &path))
    );
}

impl Operation {
    /// Two runs of different lengths are compared, so that start-up cancels.
    pub fn instructions(self, preloaded: Option<&Path>) -> f64 {
        let [few, many] = ["1000000", "2000000"].map(|times| {
            let mut command = Command::new(std::env::current_exe().expect("our own path"));
            command.envs(preloaded.map(|library| ("LD_PRELOAD", library)));
            callgrind(command.args([crate::IN_CHILD, "operation-subject", self.name, times]))
        });
        (many - few) / 1e6
    }
}

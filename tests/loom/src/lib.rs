//! The runtime's own stack, nodes and log, under every interleaving and every stale load that loom can make.

#![cfg(test)]

#[allow(dead_code)]
#[path = "../../../runtime/core/src/clock/ticks.rs"]
mod clock;

#[allow(dead_code)]
#[path = "../../../runtime/core/src/key.rs"]
mod key;

#[allow(dead_code)]
#[path = "../../../runtime/core/src/times.rs"]
mod times;

#[allow(dead_code)]
#[path = "../../../runtime/core/src/recorder"]
mod recorder {
    mod children;
    mod log;
    mod node;
    mod route;
    mod shared_word;
    mod stack;

    // It stands here because those files show their items only to `recorder`.
    #[path = "../../../../tests/loom/src/model.rs"]
    mod model;
}

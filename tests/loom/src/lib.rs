//! The runtime's own stack, nodes and log, under every interleaving and every stale load that loom can make.

#![cfg(test)]

#[allow(dead_code)]
#[path = "../../../runtime/src/clock/ticks.rs"]
mod clock;

#[allow(dead_code)]
#[path = "../../../runtime/src/recorder"]
mod recorder {
    mod children;
    mod key;
    mod log;
    mod node;
    mod route;
    mod shared_word;
    mod stack;

    // It stands here because those files show their items only to `recorder`.
    #[path = "../../../tests/loom/src/model.rs"]
    mod model;
}

//! Telling rayon's workers from other threads, without depending on rayon.

use timed_state_core::memos::Memos;

/// Whether the calling thread is one.
pub(super) fn is_worker(memos: &mut Memos) -> bool {
    #[cfg(feature = "rayon")]
    if rayon::current_thread_index().is_some() {
        return true;
    }
    by_symbols::is_worker(memos)
}

#[cfg(not(target_os = "linux"))]
mod by_symbols {
    pub(super) fn is_worker(_: &mut super::Memos) -> bool {
        false
    }
}

#[cfg(target_os = "linux")]
mod by_symbols {
    use timed_state_core::mix::Map;
    use timed_state_os::callers::{self, Symbols};
    use timed_state_os::task::main_thread;

    /// The functions in which a worker looks for jobs. The compiler may inline any of them into the one before.
    const LOOPS: [&str; 3] = ["ThreadBuilder", "main_loop", "wait_until_cold"];

    #[derive(Default)]
    #[allow(dead_code, reason = "Rust 1.88 does not see that `Memos` makes it by `Default`")]
    struct Known {
        symbols: Option<Option<Symbols>>,
        /// Whether each address is in one of those functions.
        addresses: Map<usize, bool>,
    }

    pub(super) fn is_worker(memos: &mut super::Memos) -> bool {
        if main_thread::is_current() {
            return false;
        }
        let Known { symbols, addresses } = memos.get();
        let Some(symbols) = symbols.get_or_insert_with(Symbols::of_rust_program) else {
            return false;
        };
        let frames = callers::outermost();
        let has_loop =
            |known: &Map<usize, bool>| frames.iter().any(|it| known.get(it) == Some(&true));
        if !has_loop(addresses) && !frames.iter().all(|frame| addresses.contains_key(frame)) {
            let is_loop = |name: &str| {
                name.contains("rayon_core") && LOOPS.iter().any(|it| name.contains(it))
            };
            let found = symbols.select(&frames, is_loop);
            addresses.extend(frames.iter().map(|frame| (*frame, found.contains(frame))));
        }
        has_loop(addresses)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_symbols_alone_tell_a_worker_from_another_thread() {
        let memos = &mut Memos::default();
        for _ in 0..2 {
            assert!(rayon::scope(|_| by_symbols::is_worker(memos)));
            assert!(!std::thread::scope(|scope| scope
                .spawn(|| by_symbols::is_worker(memos))
                .join()
                .unwrap()));
        }
    }
}

//! A thread that repeats a round of work.

use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use timed_state_core::fork::is_forked;
use timed_state_os::thread::{self, Thread};

use super::spawn::spawn;

/// Enough for the later tickers and for all workers at once.
const STACKS_READY: usize = 5;

static ALL: Mutex<Vec<&'static Ticker>> = Mutex::new(Vec::new());

type Round = Box<dyn FnMut() -> Option<Duration> + Send>;

#[derive(Default)]
struct State {
    /// The thread takes it out while it runs, and drops it after the last round.
    round: Option<Round>,
    thread: Option<Thread>,
    is_woken: bool,
    is_held: bool,
}

pub(crate) struct Ticker {
    name: &'static str,
    state: Mutex<State>,
    changed: Condvar,
}

impl Ticker {
    /// The first round begins at once. Each returns the longest wait before the next, or `None` to end the thread.
    pub(crate) fn start(
        name: &'static str,
        round: impl FnMut() -> Option<Duration> + Send + 'static,
    ) -> io::Result<&'static Self> {
        Self::start_boxed(name, Box::new(round))
    }

    fn start_boxed(name: &'static str, round: Round) -> io::Result<&'static Self> {
        static FIRST: Once = Once::new();
        let state = Mutex::new(State { round: Some(round), ..State::default() });
        let ticker = &*Box::leak(Box::new(Self { name, state, changed: Condvar::new() }));
        ticker.go_on()?;
        // A forked child may have inherited these locks.
        if !is_forked() {
            ALL.lock().unwrap_or_else(PoisonError::into_inner).push(ticker);
            FIRST.call_once(|| thread::leave_stacks_ready(STACKS_READY));
        }
        Ok(ticker)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn go_on(&'static self) -> io::Result<()> {
        let mut state = self.state();
        state.is_held = false;
        state.thread = Some(spawn(self.name, Box::new(|| self.run()))?);
        Ok(())
    }

    fn run(&self) {
        let Some(mut round) = self.state().round.take() else { return };
        while let Some(wait) = round() {
            let is_quiet =
                |state: &mut State| !std::mem::take(&mut state.is_woken) && !state.is_held;
            let waited = self.changed.wait_timeout_while(self.state(), wait, is_quiet);
            let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
            if state.is_held {
                state.round = Some(round);
                return;
            }
        }
    }

    /// Has the next round begin without a wait.
    pub(crate) fn wake(&self) {
        self.state().is_woken = true;
        self.changed.notify_one();
    }

    /// Ends the threads of all tickers after their present rounds.
    pub(super) fn hold_all() {
        for ticker in Self::all() {
            let thread = {
                let mut state = ticker.state();
                state.is_held = true;
                state.thread.take()
            };
            ticker.changed.notify_one();
            thread.into_iter().for_each(Thread::join);
        }
    }

    /// Gives them new threads, if the system allows that.
    pub(crate) fn release_all() {
        Self::all().into_iter().for_each(|ticker| _ = ticker.go_on());
    }

    fn all() -> Vec<&'static Self> {
        ALL.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

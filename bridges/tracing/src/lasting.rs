//! A span that may be entered many times, on any threads, and is one call all the same.

use std::sync::{Mutex, MutexGuard, PoisonError};

use timed_state::__companion::AsyncCall;
use timed_state::CallPath;

use crate::sites::Site;

pub(crate) struct Lasting {
    site: &'static Site,
    progress: Mutex<Progress>,
}

struct Progress {
    /// The thread that is in the span has it meanwhile.
    call: Option<AsyncCall>,
    /// Where that thread is.
    path: Option<CallPath>,
    entries: u64,
}

/// How a thread enters it.
pub(crate) enum Turn {
    /// The call runs, and is to be given back.
    Own(AsyncCall),
    /// Another thread is in the span, on this path.
    Beside(CallPath),
}

impl Lasting {
    pub(crate) fn new(site: &'static Site) -> Option<Self> {
        Some(Self::of(site, AsyncCall::unpolled(site.state?), 0))
    }

    /// For a span that has been a plain call.
    pub(crate) fn entered_before(site: &'static Site) -> Option<Self> {
        Some(Self::of(site, AsyncCall::rest(site.state?), 1))
    }

    fn of(site: &'static Site, call: AsyncCall, entries: u64) -> Self {
        Self { site, progress: Mutex::new(Progress { call: Some(call), path: None, entries }) }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn enter(&self) -> Option<Turn> {
        let mut progress = self.progress();
        progress.entries += 1;
        if progress.entries == 2 {
            self.site.note(true);
        }
        let Some(mut call) = progress.call.take() else {
            return progress.path.clone().map(Turn::Beside);
        };
        call.resume();
        progress.path = Some(CallPath::current());
        Some(Turn::Own(call))
    }

    pub(crate) fn give_back(&self, mut call: AsyncCall) {
        call.suspend();
        self.progress().call = Some(call);
    }
}

impl Drop for Lasting {
    fn drop(&mut self) {
        if self.progress().entries == 1 {
            self.site.note(false);
        }
    }
}

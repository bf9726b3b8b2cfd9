//! The spans that a thread is in.

use std::cell::RefCell;
use std::sync::Arc;

use timed_state::__companion::AsyncCall;
use timed_state::{Guard, Span, State};
use tracing_core::span::Id;

use crate::lasting::{Lasting, Turn};

pub(crate) enum Entry {
    Plain(Span),
    Other(Box<Other>),
}

pub(crate) enum Other {
    Own(Arc<Lasting>, AsyncCall),
    /// The thread works for the span, which another has entered.
    Beside(#[expect(dead_code, reason = "held to be dropped")] Guard),
}

thread_local! {
    /// Outermost first, by their ids. A span that is not timed has no entry.
    static ENTERED: RefCell<Vec<(u64, Option<Entry>)>> = const { RefCell::new(Vec::new()) };
}

impl Entry {
    #[inline(always)]
    pub(crate) fn plain(state: State) -> Self {
        Self::Plain(state.start())
    }

    pub(crate) fn of(span: Arc<Lasting>) -> Option<Self> {
        Some(Self::Other(Box::new(match span.enter()? {
            Turn::Own(call) => Other::Own(span, call),
            Turn::Beside(path) => Other::Beside(path.adopt()),
        })))
    }

    #[inline(always)]
    fn leave(self) {
        match self {
            Self::Plain(call) => call.stop(),
            Self::Other(other) => other.leave(),
        }
    }

    fn call(&mut self) -> Option<&mut AsyncCall> {
        let Self::Other(other) = self else { return None };
        if let Other::Own(_, call) = &mut **other { Some(call) } else { None }
    }
}

impl Other {
    #[inline(never)]
    #[allow(clippy::boxed_local, reason = "freeing it here keeps the path of plain spans short")]
    fn leave(self: Box<Self>) {
        if let Self::Own(span, call) = *self {
            span.give_back(call);
        }
    }
}

#[inline(never)]
pub(crate) fn push(id: &Id, entry: Option<Entry>) {
    _ = ENTERED.try_with(|entered| {
        entered.try_borrow_mut().map(|mut all| all.push((id.into_u64(), entry)))
    });
}

#[inline(never)]
pub(crate) fn remove(id: &Id) {
    _ = ENTERED.try_with(|entered| {
        let mut all = entered.try_borrow_mut().ok()?;
        match all.pop_if(|(own, _)| *own == id.into_u64()) {
            Some((_, entry)) => entry.map(Entry::leave),
            None => remove_outer(&mut all, id.into_u64()),
        }
    });
}

/// A poll cannot outlive the call around it, so the inner ones end first, and begin again afterwards.
#[cold]
#[inline(never)]
fn remove_outer(all: &mut Vec<(u64, Option<Entry>)>, id: u64) -> Option<()> {
    fn calls(
        inner: &mut [(u64, Option<Entry>)],
    ) -> impl DoubleEndedIterator<Item = &mut AsyncCall> {
        inner.iter_mut().filter_map(|(_, entry)| entry.as_mut()?.call())
    }
    let at = all.iter().rposition(|&(own, _)| own == id)?;
    let entry = all.remove(at).1?;
    calls(&mut all[at..]).rev().for_each(AsyncCall::suspend);
    entry.leave();
    calls(&mut all[at..]).for_each(AsyncCall::resume);
    Some(())
}

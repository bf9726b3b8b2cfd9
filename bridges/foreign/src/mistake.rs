//! What annotations can get wrong. One mistake in a loop usually causes others, so only the first is told.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state::__companion::{behind_boundary, warn};
use timed_state::State;

use crate::names::UNNAMED;

pub(crate) enum Mistake {
    NoName,
    UnknownVersion(u64),
    NotOpen,
    NotNested { ended: State, inner: State },
    EndedElsewhere,
    NeverEnded(State),
}

impl Mistake {
    /// `group` says whose annotations they are.
    #[cold]
    #[inline(never)]
    pub(crate) fn tell(self, group: &str) {
        static IS_TOLD: AtomicBool = AtomicBool::new(false);
        if IS_TOLD.swap(true, Relaxed) {
            return;
        }
        behind_boundary(|| {
            warn(format_args!(
                "{group}: {}. Further mistakes in annotations get no warning",
                self.text()
            ))
        });
    }

    fn text(self) -> String {
        let name = |state: State| state.info().name;
        match self {
            Self::NoName => format!("a range has no name, and is the state {UNNAMED}"),
            Self::UnknownVersion(version) => {
                format!("its interface has the unknown version {version}, so ranges may be missing or {UNNAMED}")
            }
            Self::NotOpen => "a range was ended that this thread has not begun".to_owned(),
            Self::NotNested { ended, inner } => format!(
                "{:?} ended while {:?} was open inside it. Each has its true length, and the rest of the second lies higher in the tree",
                name(ended),
                name(inner)
            ),
            Self::EndedElsewhere => {
                "a range was ended by another thread, so it lasts until its own thread begins the next range".to_owned()
            }
            Self::NeverEnded(state) => {
                format!("ranges such as {:?} are begun and never ended, so they last as long as their thread", name(state))
            }
        }
    }
}

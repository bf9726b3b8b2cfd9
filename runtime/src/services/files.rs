//! The sums by file of the C library's calls, which the copy that has redirected those keeps.

use timed_state_core::fork::is_forked;
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_profile::{FileIo, Profile};

use crate::copies::GuestRequests;
use crate::copies::interface::Runtime;
use crate::shared::service::{Contribution, Service};
use crate::shared::{self, Shared};

pub(super) struct Files;

#[derive(Default)]
struct Keeper(Option<&'static Runtime>);

pub(crate) fn take_sums_from(shared: &mut Shared, copy: &'static Runtime) {
    shared.memos.get::<Keeper>().0 = Some(copy);
}

impl Service for Files {
    fn snapshot(&self, _: &ThreadList) -> Option<Box<dyn Contribution>> {
        let keeper =
            shared::locked(|shared| shared.memos.get::<Keeper>().0)?.filter(|_| !is_forked())?;
        Some(Box::new(Sums(keeper.file_sums())))
    }
}

struct Sums(Vec<(String, FileIo)>);

impl Contribution for Sums {
    fn finish(&mut self, profile: &mut Profile, ns_per_tick: f64) {
        for (name, io) in self.0.drain(..) {
            let in_ticks = FileIo { total_ns: (io.total_ns as f64 / ns_per_tick) as u64, ..io };
            profile.files.entry(name).or_default().merge(&in_ticks);
        }
    }
}

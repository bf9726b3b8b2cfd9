//! The calls between copies that need not be fast. Their arguments and results travel as bytes.
//!
//! Each row of the table gives [`Runtime`] a method that makes the request of another copy, and says what that copy
//! does with it. A request's number is never used for anything else.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Once;

use timed_state_profile::file::ReadError;
use timed_state_profile::file::wire::Input;
use timed_state_profile::trace::{Anchor, CommId, Communicator, Mark};
use timed_state_profile::{Ending, FileIo, Filter, Metric, MetricId, StateId, StateInfo, Summary};

use super::backends::GuestBackend;
use super::interface::{Answer, Bytes, Runtime};
use super::mirror::{self, Mirror};
use super::sites::{self, Description};
use super::{Address, Passed};
use crate::__companion::{Clocks, Member, Receipt, Results, Trace, Transfer};
use crate::builder::Choices;
use crate::clock::Reading;
use crate::recorder::local::contain;
use crate::recorder::{notes, threads::Threads};
use crate::sources::heap::Peak;
use crate::tick_profile::TickProfile;
use crate::warn::warn;
use crate::{__companion, Backend, backend, clock, control, count, heap, output, state};

macro_rules! requests {
    ($($number:literal $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $work:expr;)*) => {
        impl Runtime {$(
            pub(crate) fn $name(&self, $($argument: $type),*) $(-> $result)? {
                self.request($number, |_out| { $($argument.put(_out);)* })
            }
        )*}

        /// The encoded result of a request.
        fn carry_out(request: u32, input: &mut Input<'_>) -> Result<Vec<u8>, ReadError> {
            let mut out = Vec::new();
            match request {
                $($number => {
                    $(let $argument = <$type as Passed>::take(input)?;)*
                    let work = || $(-> $result)? { $work };
                    work().put(&mut out);
                })*
                _ => return Err(ReadError::Invalid("no request has this number")),
            }
            Ok(out)
        }
    };
}

requests! {
    // What programs call.
    1 catch_up() = _ = output::change(|_| ());
    2 define(guest: Address<Runtime>, state: Description) -> Option<Mirror> = mirror::define(guest, state);
    3 state(id: StateId) -> Option<StateInfo> = state::info(id);
    4 states() -> Vec<StateInfo> = crate::states();
    5 metric(metric: Metric) -> Option<MetricId> = count::register(&metric);
    6 set_filter(filter: Filter) = control::replace_filter(filter);
    7 pause() = crate::pause();
    8 resume() = crate::resume();
    9 step() = crate::step();
    10 set_metadata(key: String, value: String) = crate::set_metadata(&key, value);
    11 measure() -> Option<TickProfile> = control::measure();
    12 apply(choices: Choices, backends: Vec<GuestBackend>) = choices.apply(stand_ins(backends));

    // What the rest of a guest's runtime needs.
    20 warn(message: String) = warn(message);
    21 speaks() -> bool = backend::speaks();
    22 innermost_state() -> Option<StateId> = notes::innermost_state();
    23 end_own_calls() = Threads::end_own_calls();
    24 finish() = output::finish();

    // What the companion crates call.
    30 set_rank(rank: u32, size: u32) = Member::set_rank(rank, size);
    31 set_spawned() = Member::set_spawned();
    32 may_gather() -> bool = Member::may_gather();
    33 join_job() = Member::join();
    34 end_job(ending: Ending) = Member::end(ending);
    39 unsend(receipt: Receipt, bytes: u64, peer: Option<u32>) = Transfer::Unsent { receipt, bytes, peer }.charge();
    40 charge_file(name: String, io: FileIo) = Transfer::File { name: &name, io }.charge();
    41 mark(mark: Mark) = Trace::active().into_iter().for_each(|trace| trace.mark(mark));
    42 now() -> Option<Reading> = Some(clock::now());
    43 trace_entry(state: StateId, began: Reading) = __companion::trace::enter_at(state, began);
    44 trace_exit() = Trace::active().into_iter().for_each(Trace::exit);
    45 describe_communicator(it: Communicator) = Trace::active().into_iter().for_each(|trace| trace.describe(&it));
    46 describe_world(id: CommId, size: u32) = Trace::active().into_iter().for_each(|trace| trace.describe_world(id, size));
    47 started_ns() -> u64 = Clocks::started_ns();
    48 wall_offset_ns() -> i64 = Clocks::wall_offset_ns();
    49 anchor() -> Anchor = Clocks::now();
    50 set_offset(at: Anchor, offset_ns: i64) = Clocks::set_offset(at, offset_ns);
    51 save() = Results::save();
    52 report_job(summary: Summary) = Results::report(&summary);
    53 report_rank() = Results::report_own();
    54 time_openmp_regions() = __companion::time_openmp_regions();

    // What the host asks of a guest.
    70 undeclared(is_traced: bool) -> Vec<(Description, Mirror)> = sites::undeclared(is_traced);
    71 new_site(state: StateInfo) -> Option<Mirror> = sites::new_site(state);
    72 peak_heap() -> Peak = Peak::of_this_copy();
    73 describe_to_backend(it: GuestBackend, state: StateInfo) = it.call(|backend| backend.describe(&state));
    74 flush_backend(it: GuestBackend) = it.call(|backend| backend.flush());
    75 give_events_to_backend(it: GuestBackend, thread: u32, events: Vec<backend::Event>) = it.call(|backend| backend.events(thread, &events));
    76 finish_backend(it: GuestBackend, profile: TickProfile) = it.finish_here(profile);
}

fn stand_ins(backends: Vec<GuestBackend>) -> Vec<Box<dyn Backend>> {
    backends.into_iter().map(|backend| Box::new(backend) as _).collect()
}

impl Bytes {
    fn of(bytes: &[u8]) -> Self {
        Self { start: bytes.as_ptr(), length: bytes.len() }
    }

    /// # Safety
    ///
    /// The call for which they were lent has not returned.
    unsafe fn get(&self) -> &[u8] {
        // SAFETY: `of` made them from a slice, which is still borrowed.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

pub(super) unsafe extern "C" fn serve(
    request: u32,
    arguments: Bytes,
    asker: *mut c_void,
    answer: Answer,
) {
    // SAFETY: the arguments are lent for this call.
    let mut input = Input(unsafe { arguments.get() });
    heap::uncounted(|| {
        if let Some(Ok(result)) = contain(|| carry_out(request, &mut input)) {
            // SAFETY: `asker` is what `answer` expects.
            unsafe { answer(asker, Bytes::of(&result)) };
        }
    });
}

impl Runtime {
    /// The result of a request, or its type's default if the other copy cannot give one.
    fn request<R: Passed + Default>(&self, number: u32, put: impl FnOnce(&mut Vec<u8>)) -> R {
        unsafe extern "C" fn take<R: Passed>(result: *mut c_void, answer: Bytes) {
            // SAFETY: the answer is lent for this call, and the asker is the `result` below.
            unsafe { *result.cast::<Option<R>>() = R::take(&mut Input(answer.get())).ok() };
        }
        let mut result = None::<R>;
        heap::uncounted(|| {
            let mut arguments = Vec::new();
            put(&mut arguments);
            let asker = (&raw mut result).cast();
            // SAFETY: `take` gets a pointer of the type that it expects, which outlives the call.
            unsafe { (self.serve)(number, Bytes::of(&arguments), asker, take::<R>) };
        });
        result.unwrap_or_else(|| {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                crate::warn::warn_here(format_args!(
                    "another copy of timed-state in this process does not understand request {number}, so the profile may be incomplete; build all with one release"
                ));
            });
            R::default()
        })
    }
}

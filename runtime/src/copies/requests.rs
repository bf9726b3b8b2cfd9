//! The calls between copies that need not be fast. Their arguments and results travel as bytes.
//!
//! Each table makes a trait. [`Runtime`] implements it by making the request of another copy, and [`serve`] passes
//! the request to that copy's own implementation. A request's number is never used for anything else.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_core::boundary;
use timed_state_core::clock::Reading;
use timed_state_core::recorder::notes::Receipt;
use timed_state_core::registry::Description;
use timed_state_core::tally::TallyRef;
use timed_state_profile::file::ReadError;
use timed_state_profile::file::wire::Input;
use timed_state_profile::trace::{Anchor, CommId, Communicator, Mark};
use timed_state_profile::{Ending, FileIo, Filter, Metric, MetricId, StateId, StateInfo, Summary};

use super::interface::{Answer, Bytes, Runtime};
use super::passed::Passed;
use super::{Address, GuestBackend, Mirror, redirecting, sites};
use crate::config::Choices;
use crate::heap::Peak;
use crate::subscriber::Event;
use crate::tick_profile::TickProfile;
use crate::warn::warn;

macro_rules! requests {
    (
        $(#[$doc:meta])* trait $trait:ident, served by $carry_out:ident;
        $($number:literal $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*
    ) => {
        $(#[$doc])*
        pub(crate) trait $trait {
            $(fn $name(&self, $($argument: $type),*) $(-> $result)?;)*
        }

        impl $trait for Runtime {$(
            fn $name(&self, $($argument: $type),*) $(-> $result)? {
                self.request($number, &|_out| { $($argument.put(_out);)* })
            }
        )*}

        /// Appends the result of a request to `out`. False if the request is not of this table.
        fn $carry_out(
            own: &impl $trait,
            request: u32,
            input: &mut Input<'_>,
            out: &mut Vec<u8>,
        ) -> Result<bool, ReadError> {
            match request {
                $($number => own.$name($(<$type as Passed>::take(input)?),*).put(out),)*
                _ => return Ok(false),
            }
            Ok(true)
        }
    };
}

requests! {
    /// What any copy asks of the one that records. The functions that programs and companion crates call say
    /// what each means.
    trait Requests, served by carry_out_as_host;

    // For programs.
    1 catch_up();
    2 define_for_guest(guest: Address<Runtime>, state: Description) -> Option<Mirror>;
    3 state(id: StateId) -> Option<StateInfo>;
    4 states() -> Vec<StateInfo>;
    5 metric(metric: Metric) -> Option<MetricId>;
    6 set_filter(filter: Filter);
    7 pause();
    8 resume();
    9 step();
    10 set_metadata(key: String, value: String);
    11 measure() -> Option<TickProfile>;
    12 apply_for_guest(choices: Choices, backends: Vec<GuestBackend>);
    60 list_tallies(of_functions: Vec<(StateId, TallyRef)>);
    61 refill_tally(state: StateId, tally: TallyRef);
    62 release_tallies();

    // For the shipped backends, the allocator and the exit.
    21 speaks() -> bool;
    22 innermost_state() -> Option<StateId>;
    23 end_own_calls();
    24 finish();
    25 set_exit_status(status: u32);
    26 make_haste() -> Option<bool>;
    27 give_up_signal();
    28 hold_threads(is_held: bool);
    29 look_for_handlers();
    64 offer_file_sums(copy: Address<Runtime>);
    65 unload_code(is_done: bool);

    // For the companion crates.
    20 warn(message: String);
    30 set_rank(rank: u32, size: u32);
    31 set_spawned();
    32 may_gather() -> bool;
    33 join_job();
    34 end_job(ending: Ending);
    39 unsend(receipt: Receipt, bytes: u64, peer: Option<u32>);
    40 charge_file(name: String, io: FileIo);
    41 mark(mark: Mark);
    42 now() -> Option<Reading>;
    43 trace_entry(state: StateId, began: Reading);
    44 trace_exit();
    45 describe_communicator(communicator: Communicator);
    46 describe_world(id: CommId, size: u32);
    47 started_ns() -> u64;
    48 wall_offset_ns() -> i64;
    49 anchor() -> Anchor;
    50 set_offset(at: Anchor, offset_ns: i64);
    51 save();
    52 report_job(summary: Summary);
    53 report_rank();
    55 watch();
    56 may_open_channel() -> bool;
    57 end_roll_call();
    58 gathers_through_mpi() -> bool;
    59 come_to_meeting(is_after: bool);
    63 begin_benchmarks();
}

requests! {
    /// What is asked of a copy that need not be the host.
    trait GuestRequests, served by carry_out_as_guest;

    54 time_openmp_regions();
    70 undeclared(is_traced: bool) -> Vec<(Description, Mirror)>;
    71 new_site(state: StateInfo) -> Option<Mirror>;
    72 peak_heap() -> Peak;
    73 describe_to_backend(backend: GuestBackend, state: StateInfo);
    74 flush_backend(backend: GuestBackend);
    75 give_events_to_backend(backend: GuestBackend, thread: u32, events: Vec<Event>);
    76 finish_backend(backend: GuestBackend, profile: TickProfile);
    77 file_sums() -> Vec<(String, FileIo)>;
}

struct ThisCopy;

impl GuestRequests for ThisCopy {
    fn time_openmp_regions(&self) {
        redirecting::redirect_here();
    }

    fn file_sums(&self) -> Vec<(String, FileIo)> {
        redirecting::file_sums_here()
    }

    fn undeclared(&self, is_traced: bool) -> Vec<(Description, Mirror)> {
        sites::undeclared(is_traced)
    }

    fn new_site(&self, state: StateInfo) -> Option<Mirror> {
        sites::new_site(state)
    }

    fn peak_heap(&self) -> Peak {
        Peak::of_this_copy()
    }

    fn describe_to_backend(&self, backend: GuestBackend, state: StateInfo) {
        backend.call(|backend| backend.describe(&state));
    }

    fn flush_backend(&self, backend: GuestBackend) {
        backend.call(|backend| backend.flush());
    }

    fn give_events_to_backend(&self, backend: GuestBackend, thread: u32, events: Vec<Event>) {
        backend.call(|backend| backend.events(thread, &events));
    }

    fn finish_backend(&self, backend: GuestBackend, profile: TickProfile) {
        backend.finish_here(profile);
    }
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

/// Carries out another copy's request. `own` is this copy as the host.
///
/// # Safety
///
/// The other arguments are those of a call of `Runtime::serve`.
pub(crate) unsafe fn serve(
    own: &impl Requests,
    request: u32,
    arguments: Bytes,
    asker: *mut c_void,
    answer: Answer,
) {
    // SAFETY: the arguments are lent for this call.
    let input = &mut Input(unsafe { arguments.get() });
    boundary::enter(|| {
        let mut out = Vec::new();
        if carry_out_as_host(own, request, input, &mut out)?
            || carry_out_as_guest(&ThisCopy, request, input, &mut out)?
        {
            // SAFETY: `asker` is what `answer` expects.
            unsafe { answer(asker, Bytes::of(&out)) };
        }
        Ok::<_, ReadError>(())
    });
}

/// Reads an answer, and says whether that went well.
type Take<'a> = &'a mut dyn FnMut(&mut Input<'_>) -> bool;

impl Runtime {
    /// The result of a request, or its type's default if the other copy cannot give one.
    fn request<R: Passed + Default>(&self, number: u32, put: &dyn Fn(&mut Vec<u8>)) -> R {
        let mut result = None;
        self.exchange(number, put, &mut |input| R::take(input).map(|it| result = Some(it)).is_ok());
        result.unwrap_or_default()
    }

    fn exchange(&self, number: u32, put: &dyn Fn(&mut Vec<u8>), take: Take<'_>) {
        static WARNED: AtomicBool = AtomicBool::new(false);
        unsafe extern "C" fn receive(asker: *mut c_void, answer: Bytes) {
            // SAFETY: the answer is lent for this call, and the asker is the one below.
            let ((take, is_taken), answer) =
                unsafe { (&mut *asker.cast::<(Take<'_>, bool)>(), answer.get()) };
            *is_taken = boundary::enter(|| take(&mut Input(answer))) == Some(true);
        }
        boundary::enter(|| {
            let (mut arguments, mut asker) = (Vec::new(), (take, false));
            put(&mut arguments);
            // SAFETY: `receive` gets a pointer of the type that it expects, which outlives the call.
            unsafe {
                (self.serve)(number, Bytes::of(&arguments), (&raw mut asker).cast(), receive)
            };
            if !asker.1 && !WARNED.swap(true, Relaxed) {
                warn(format_args!(
                    "another copy of timed-state in this process does not understand request {number}, so the profile may be incomplete; build all with one release"
                ));
            }
        });
    }
}

//! Ordinary but awkward functions whose behaviour a timing attribute must not change.
//!
//! A "call" is one entry into the body, however it ends; an `async fn` is entered
//! at its first poll. Names are printed without any `r#` prefix.

#![allow(clippy::non_minimal_cfg, reason = "`all()` is the condition that always holds")]

use std::error::Error;
use std::fmt::Display;
use std::future::Future;
use std::num::ParseIntError;
use std::panic::{self, Location};
use std::pin::Pin;
use std::rc::Rc;
use std::thread;

use super::support::{Noisy, block_on, calls, note, pause, require_send, take_events};

// Bodies: a one-line body is what trips `unused_braces`.

#[rustfmt::skip]
#[::timed_state::timed_state]
fn one_liner() -> u8 { 7 }

#[::timed_state::timed_state]
fn empty_body() {}

#[::timed_state::timed_state]
fn early_exits(text: &str) -> Result<u32, Box<dyn Error>> {
    if text.is_empty() {
        return Ok(0);
    }
    Ok(text.parse::<u32>()? + 1)
}

#[::timed_state::timed_state]
fn inner_attributes() -> u8 {
    //! Inner documentation must stay first in the body.
    #![allow(unused_variables)]
    let ignored = 1;
    2
}

#[::timed_state::timed_state]
#[allow(clippy::duplicate_underscore_argument)]
fn likely_local_names(guard: u8, _guard: u8, start: u8) -> u8 {
    let state = guard + _guard;
    state + start
}

fn check_bodies() {
    assert_eq!(one_liner(), 7);
    empty_body();
    empty_body();
    assert_eq!(early_exits("").unwrap(), 0);
    assert_eq!(early_exits("41").unwrap(), 42);
    assert!(early_exits("x").unwrap_err().is::<ParseIntError>());
    assert_eq!(inner_attributes(), 2);
    assert_eq!(likely_local_names(1, 2, 4), 7);
}

// Drop order.

#[::timed_state::timed_state]
fn argument_drops(_first: Noisy, _: Noisy, _third: Noisy) {
    let _local = Noisy("local");
    note("body");
}

#[::timed_state::timed_state]
fn tail_temporary(_argument: Noisy) -> usize {
    let _local = Noisy("local");
    Noisy("temporary").len()
}

/// The order depends on the edition, so this unannotated twin supplies it.
fn plain_tail_temporary(_argument: Noisy) -> usize {
    let _local = Noisy("local");
    Noisy("temporary").len()
}

fn check_drop_order() {
    argument_drops(Noisy("first"), Noisy("second"), Noisy("third"));
    assert_eq!(take_events(), ["body", "local", "third", "second", "first"]);

    plain_tail_temporary(Noisy("argument"));
    let expected = take_events();
    assert_eq!(tail_temporary(Noisy("argument")), 9);
    assert_eq!(take_events(), expected);
}

// Signatures.

#[track_caller]
#[::timed_state::timed_state]
fn caller_line() -> u32 {
    Location::caller().line()
}

#[::timed_state::timed_state]
fn first_slot(slots: &mut [u8]) -> &mut u8 {
    &mut slots[0]
}

#[::timed_state::timed_state]
fn nested_impl_trait(text: &str) -> Result<impl Iterator<Item = impl Display>, ParseIntError> {
    Ok(0..text.parse::<u8>()?)
}

#[::timed_state::timed_state]
fn never_returns(_held: Noisy) -> ! {
    panic::resume_unwind(Box::new(13_u8))
}

#[::timed_state::timed_state]
fn pattern_parameters((a, mut b): (u8, u8), [c, ..]: [u8; 3], &d: &u8) -> u8 {
    b += a;
    b + c + d
}

#[::timed_state::timed_state]
fn configured_parameters(#[cfg(any())] absent: u8, #[cfg(all())] present: u8) -> u8 {
    present
}

#[::timed_state::timed_state]
fn generic_join<T, const N: usize>(items: [T; N]) -> String
where
    T: Display,
{
    items.iter().map(T::to_string).collect()
}

#[::timed_state::timed_state]
unsafe extern "C" fn read_raw(pointer: *const u32) -> u32 {
    // SAFETY: the caller passes a pointer to a live `u32`.
    unsafe { *pointer }
}

#[::timed_state::timed_state]
fn r#match(r#in: u8) -> bool {
    r#in == 3
}

fn check_signatures() {
    assert_eq!((caller_line(), caller_line()), (line!(), line!()));

    let mut slots = [1, 2];
    *first_slot(&mut slots) = 9;
    assert_eq!(slots, [9, 2]);

    let last = nested_impl_trait("3").unwrap().last().unwrap();
    assert_eq!(last.to_string(), "2");

    let payload = panic::catch_unwind(|| never_returns(Noisy("unwound"))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&13_u8));
    assert_eq!(take_events(), ["unwound"]);

    assert_eq!(pattern_parameters((1, 2), [4, 0, 0], &8), 15);
    assert_eq!(configured_parameters(5), 5);
    assert_eq!(generic_join([1, 2, 3]), "123");
    assert_eq!(generic_join(["a", "b"]), "ab");

    let callback: unsafe extern "C" fn(*const u32) -> u32 = read_raw;
    // SAFETY: the pointer comes from a reference.
    assert_eq!(unsafe { callback(&77) }, 77);

    assert!(r#match(3));
}

// Methods and macros.

struct Tally<T>(Vec<T>);

impl<T> Tally<T> {
    const LIMIT: usize = 2;

    #[::timed_state::timed_state]
    fn pushed(mut self, item: T) -> Self {
        if self.0.len() < Self::LIMIT {
            self.0.push(item);
        }
        self
    }
}

trait Shape {
    fn sides(&self) -> u32;

    #[::timed_state::timed_state]
    fn angle_sum(&self) -> u32 {
        (self.sides() - 2) * 180
    }
}

impl Shape for u32 {
    fn sides(&self) -> u32 {
        *self
    }
}

struct Handle;

impl Drop for Handle {
    #[::timed_state::timed_state]
    fn drop(&mut self) {
        note("handle");
    }
}

macro_rules! adder {
    ($name:ident, $parameter:ident, $extra:expr) => {
        #[::timed_state::timed_state]
        fn $name($parameter: u32) -> u32 {
            let value = 100;
            value + $extra
        }
    };
}

adder!(from_macro, value, value);

fn check_methods_and_macros() {
    assert_eq!(Tally(vec![]).pushed(1).pushed(2).pushed(3).0, [1, 2]);
    assert_eq!((&4_u32 as &dyn Shape).angle_sum(), 360);
    drop(Handle);
    assert_eq!(take_events(), ["handle"]);
    assert_eq!(from_macro(5), 105);
}

// Recursion and threads.

#[::timed_state::timed_state]
fn fibonacci(n: u32) -> u32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

#[::timed_state::timed_state]
fn on_worker(n: u64) -> u64 {
    n * 2
}

fn check_recursion_and_threads() {
    assert_eq!(fibonacci(10), 55);
    let workers = [(); 4].map(|()| thread::spawn(|| (0..250).map(on_worker).sum::<u64>()));
    for worker in workers {
        assert_eq!(worker.join().unwrap(), 62_250);
    }
}

// Async.

fn unwind_safe<T: ::std::panic::UnwindSafe>(value: T) -> T {
    value
}

#[::timed_state::timed_state]
async fn stays_send(text: &str) -> &str {
    pause().await;
    pause().await;
    text.trim()
}

#[::timed_state::timed_state]
async fn holds_rc(shared: Rc<u8>) -> u8 {
    pause().await;
    *shared
}

#[::timed_state::timed_state]
async fn unused_async_arguments(_named: Noisy, _: Noisy) {
    note("before");
    pause().await;
    note("after");
}

#[::timed_state::timed_state]
async fn coerces_returns(text: &str) -> Result<Box<dyn Display>, Box<dyn Error>> {
    if text.is_empty() {
        return Ok(Box::new("nothing"));
    }
    Ok(Box::new(text.parse::<u8>()?))
}

/// The shape that `async-trait` hands to an attribute on one of its methods.
#[::timed_state::timed_state]
fn boxed_future<'a>(base: &'a u8) -> Pin<Box<dyn Future<Output = u8> + Send + 'a>> {
    note("eager");
    Box::pin(async move {
        pause().await;
        note("lazy");
        base + 1
    })
}

fn check_async() {
    assert_eq!(block_on(require_send(unwind_safe(stays_send(" a ")))), "a");
    assert_eq!(block_on(holds_rc(Rc::new(4))), 4);

    let future = unused_async_arguments(Noisy("named"), Noisy("wildcard"));
    assert!(take_events().is_empty());
    block_on(future);
    assert_eq!(take_events(), ["before", "after", "wildcard", "named"]);

    assert_eq!(block_on(coerces_returns("")).unwrap().to_string(), "nothing");
    assert_eq!(block_on(coerces_returns("8")).unwrap().to_string(), "8");
    assert!(block_on(coerces_returns("x")).is_err());

    let future = boxed_future(&1);
    assert_eq!(take_events(), ["eager"]);
    assert_eq!(block_on(future), 2);
    assert_eq!(take_events(), ["lazy"]);
}

const CALLS: &[(&str, u64)] = &[
    ("one_liner", 1),
    ("empty_body", 2),
    ("early_exits", 3),
    ("inner_attributes", 1),
    ("likely_local_names", 1),
    ("argument_drops", 1),
    ("tail_temporary", 1),
    ("caller_line", 2),
    ("first_slot", 1),
    ("nested_impl_trait", 1),
    ("never_returns", 1),
    ("pattern_parameters", 1),
    ("configured_parameters", 1),
    ("generic_join", 2),
    ("read_raw", 1),
    ("match", 1),
    ("Tally::pushed", 3),
    ("Shape::angle_sum", 1),
    ("Handle::drop", 1),
    ("from_macro", 1),
    ("fibonacci", 177),
    ("on_worker", 1000),
    ("stays_send", 1),
    ("holds_rc", 1),
    ("unused_async_arguments", 1),
    ("coerces_returns", 3),
    ("boxed_future", 1),
];

pub fn exact_call_counts() {
    check_bodies();
    check_drop_order();
    check_signatures();
    check_methods_and_macros();
    check_recursion_and_threads();
    check_async();

    for &(name, expected) in CALLS {
        assert_eq!(calls(module_path!(), name), Some(expected), "{name}");
    }
    let states = timed_state::states();
    assert_eq!(states.iter().filter(|state| state.group == module_path!()).count(), CALLS.len());
}

//! A tree of functions and guards that is four deep, in which no call is like the one before it.

/// Each is on a call path of its own.
pub(crate) const CALLS_IN_A_STEP: u32 = 40;

/// Defines functions that each have `$attribute`, and are never inlined.
macro_rules! functions {
    ($attribute:tt $($name:ident($x:ident) $body:expr;)*) => {
        $(functions!(@one $attribute $name($x) $body);)*
    };
    (@one [$($attribute:meta)?] $name:ident($x:ident) $body:expr) => {
        $(#[$attribute])?
        #[inline(never)]
        pub(crate) fn $name($x: u64) -> u64 {
            $body
        }
    };
}

/// A module with the program. With `$options`, all its functions and guards are states that have those. Options
/// in brackets are the functions' instead.
macro_rules! program {
    ($module:ident, [$($of_functions:tt)+], $($options:tt)+) => {
        program!(@module $module [timed_state::timed_state($($of_functions)+)], $($options)+);
    };
    ($module:ident $(, $($options:tt)+)?) => {
        program!(@module $module [$(timed_state::timed_state($($options)+))?] $(, $($options)+)?);
    };
    (@module $module:ident $attribute:tt $(, $($options:tt)+)?) => {
        pub(crate) mod $module {
            use std::hint::black_box;

            $(timed_state::declare_states! {
                #[states($($options)+)]
                enum Exchange { Send, Receive }
            })?

            functions! {
                $attribute
                load(x) black_box(x).wrapping_mul(3);
                blend(x) black_box(x).wrapping_mul(5);
                store(x) black_box(x).wrapping_mul(9);
                predict(x) store(blend(load(x)));
                correct(x) load(store(blend(x)));
                along_x(x) send(correct(predict(x)));
                along_y(x) predict(correct(receive(x)));
                along_z(x) correct(send(predict(x)));
                step(x) along_z(along_y(along_x(x)));
            }

            #[inline(never)]
            fn send(x: u64) -> u64 {
                $(let _guard = program!(@enter Send $($options)+);)?
                blend(load(store(x)))
            }

            #[inline(never)]
            fn receive(x: u64) -> u64 {
                $(let _guard = program!(@enter Receive $($options)+);)?
                load(blend(store(x)))
            }
        }
    };
    (@enter $state:ident $($options:tt)+) => {
        Exchange::$state.enter()
    };
}

program!(bare);
program!(timed, group = "timed");
program!(sampled, group = "sampled", sample = 64);
// A declared state is counted through its gate, as a state is that the budget has turned to counting.
program!(counted, [state = Exchange::Send], group = "counted", calls_only);
program!(calls_only, group = "calls_only", calls_only);
program!(off, group = "off", enabled = false);

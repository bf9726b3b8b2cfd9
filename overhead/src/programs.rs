//! Small programs in the shapes that real ones have, each built with every kind of instrumentation.
//!
//! No function is inlined and each does next to nothing, so a program's time is that of its calls.

use std::hint::black_box;
use std::sync::LazyLock;

/// One step of a program.
pub type Step = fn(u64) -> u64;

pub struct Shape {
    pub name: &'static str,
    /// How many instrumented calls a step makes.
    pub calls: u32,
}

pub const SHAPES: [Shape; 7] = [
    Shape { name: "a program's mix", calls: 40 },
    Shape { name: "guards only", calls: 8 },
    Shape { name: "a chain of 16 states", calls: 16 },
    Shape { name: "recursion, 16 deep", calls: 16 },
    Shape { name: "mutual recursion, 16 deep", calls: 16 },
    Shape { name: "an order that depends on the data", calls: 32 },
    Shape { name: "128 siblings", calls: 128 },
];

/// Enough for no branch predictor to learn them.
static CHOICES: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..1 << 16).map(|_| rng.u8(..8)).collect()
});

/// Differs between functions, so that the compiler cannot merge those that have no instrumentation.
const fn name_hash(module: &str, name: &str) -> u64 {
    let module = module.as_bytes();
    (name.as_bytes()[0] as u64) << 16
        | (module[module.len() - 2] as u64) << 8
        | module[module.len() - 1] as u64
}

/// Defines functions that have the instrumentation of the module around them.
macro_rules! functions {
    ($($name:ident($x:ident) $body:expr;)*) => {
        $(function! { $name($x) $body })*
    };
}

/// Functions that call no other.
macro_rules! leaves {
    ($($name:ident)*) => {
        functions! { $($name(x) black_box(x).wrapping_mul(3) ^ const { name_hash(module_path!(), stringify!($name)) };)* }
        pub const ALL: &[Step] = &[$($name),*];
    };
}

macro_rules! sixteen_modules_of_leaves {
    ($($module:ident)*) => {
        $(mod $module {
            use super::*;
            leaves!(a b c d e f g h);
        })*
        const SIBLINGS: [&[Step]; 16] = [$($module::ALL),*];
    };
}

macro_rules! chain {
    ($last:ident) => { functions! { $last(x) black_box(x); } };
    ($name:ident $next:ident $($rest:ident)*) => {
        functions! { $name(x) black_box($next(x)); }
        chain!($next $($rest)*);
    };
}

/// A module of the programs. Each function gets `$attribute`, or begins with `$begin!()`. Where a
/// program uses a guard, it writes `$guard!(NAME, work)`.
macro_rules! programs {
    ($module:ident, [$($attribute:meta)?], $begin:ident, $guard:ident) => {
        pub mod $module {
            use super::*;

            macro_rules! function {
                ($name:ident($x:ident) $body:expr) => {
                    $(#[$attribute])?
                    #[inline(never)]
                    pub fn $name($x: u64) -> u64 {
                        $begin!();
                        $body
                    }
                };
            }

            // A tree four deep with 40 call paths, in which no call is like the one before it.
            functions! {
                load(x) black_box(x).wrapping_mul(3);
                blend(x) black_box(x).wrapping_mul(5);
                store(x) black_box(x).wrapping_mul(9);
                predict(x) store(blend(load(x)));
                correct(x) load(store(blend(x)));
                along_x(x) send(correct(predict(x)));
                along_y(x) predict(correct(receive(x)));
                along_z(x) correct(send(predict(x)));
                mix(x) along_z(along_y(along_x(x)));
            }

            #[inline(never)]
            fn send(x: u64) -> u64 {
                $guard!(Send, blend(load(store(x))))
            }

            #[inline(never)]
            fn receive(x: u64) -> u64 {
                $guard!(Receive, load(blend(store(x))))
            }

            #[inline(never)]
            fn guarded_inner(x: u64) -> u64 {
                $guard!(Receive, black_box(x))
            }

            #[inline(never)]
            fn guarded_outer(x: u64) -> u64 {
                $guard!(Send, (0..3).fold(x, |x, _| guarded_inner(x)))
            }

            chain!(c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 c10 c11 c12 c13 c14 c15);
            functions! {
                recurse(depth) if depth == 0 { 0 } else { black_box(recurse(depth - 1)) };
                ping(depth) black_box(pong(depth - 1));
                pong(depth) if depth == 0 { 0 } else { black_box(ping(depth - 1)) };
            }
            sixteen_modules_of_leaves!(m0 m1 m2 m3 m4 m5 m6 m7 m8 m9 m10 m11 m12 m13 m14 m15);

            fn by_data(x: u64) -> u64 {
                let choices = CHOICES[(x as usize * 32) % CHOICES.len()..].iter().take(32);
                choices.fold(x, |x, &choice| black_box(SIBLINGS[0])[usize::from(choice)](x))
            }

            /// In the order of `SHAPES`.
            pub const STEPS: [Step; SHAPES.len()] = [
                mix,
                |x| guarded_outer(guarded_outer(x)),
                c0,
                |_| recurse(15),
                |_| ping(15),
                by_data,
                |x| black_box(SIBLINGS).into_iter().flatten().fold(x, |x, sibling| sibling(x)),
            ];
        }
    };
}

/// The least that any timer can do: read the TSC twice.
struct Floor(u64);

impl Floor {
    #[inline(always)]
    fn begin() -> Self {
        Self(crate::rounds::read_tsc())
    }
}

impl Drop for Floor {
    #[inline(always)]
    fn drop(&mut self) {
        black_box(crate::rounds::read_tsc().wrapping_sub(self.0));
    }
}

timed_state::declare_states! {
    enum Timed { Send, Receive }
    #[states(sample = 64)]
    enum Sampled { Send, Receive }
    #[states(enabled = false)]
    enum Off { Send, Receive }
}

macro_rules! nothing {
    () => {};
    ($name:ident, $work:expr) => {
        $work
    };
}
macro_rules! floor {
    () => {
        let _floor = Floor::begin();
    };
    ($name:ident, $work:expr) => {{
        floor!();
        $work
    }};
}
macro_rules! timed_guard {
    ($name:ident, $work:expr) => {{
        let _guard = Timed::$name.enter();
        $work
    }};
}
macro_rules! sampled_guard {
    ($name:ident, $work:expr) => {{
        let _guard = Sampled::$name.enter();
        $work
    }};
}
macro_rules! off_guard {
    ($name:ident, $work:expr) => {{
        let _guard = Off::$name.enter();
        $work
    }};
}
macro_rules! fastrace_guard {
    ($name:ident, $work:expr) => {{
        let _span = ::fastrace::local::LocalSpan::enter_with_local_parent(stringify!($name));
        $work
    }};
}
macro_rules! hotpath_guard {
    ($name:ident, $work:expr) => {
        ::hotpath::measure_block!({ stringify!($name) }, $work)
    };
}
macro_rules! puffin_scope {
    () => {
        ::puffin::profile_function!();
    };
    ($name:ident, $work:expr) => {{
        ::puffin::profile_scope!(stringify!($name));
        $work
    }};
}

programs!(bare, [], nothing, nothing);
programs!(floor, [], floor, floor);
programs!(timed, [timed_state::timed_state], nothing, timed_guard);
programs!(sampled, [timed_state::timed_state(sample = 64)], nothing, sampled_guard);
programs!(off, [timed_state::timed_state(enabled = false)], nothing, off_guard);
programs!(with_fastrace, [::fastrace::trace], nothing, fastrace_guard);
programs!(with_hotpath, [::hotpath::measure], nothing, hotpath_guard);
programs!(with_puffin, [], puffin_scope, puffin_scope);

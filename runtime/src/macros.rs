//! The macros, with their documentation.

/// Times a function, or every function in an `impl` block, a trait or an inline module.
///
/// ```
/// use timed_state::timed_state;
///
/// struct Grid(Vec<f64>);
///
/// #[timed_state(group = "io")] // `Grid::save`
/// impl Grid {
///     fn save(&self) {}
///
///     #[timed_state(skip)]
///     fn len(&self) -> usize {
///         self.0.len()
///     }
/// }
///
/// /// A doc comment is the state's description.
/// #[timed_state(name = "halo exchange", role = point_to_point, color = "#1f77b4")]
/// async fn exchange(grid: &mut Grid) {}
/// ```
///
/// | Option | Meaning | Default |
/// |---|---|---|
/// | `name = "..."` | the name in reports | the function's, or `Type::method` |
/// | `group = "..."` | the other half of the identity | the module's path |
/// | `role = barrier` | a [`Role`](crate::Role), in snake case | `function` |
/// | `color = "#rrggbb"` | the colour in reports and traces | derived from the identity |
/// | `sample = 64` | count every call, and time about one in 64 | 1 |
/// | `calls_only` | count every call, and time none; for functions of a few nanoseconds | off, unless `timed-state tune` has listed the function |
/// | `enabled = false` | off unless the filter turns it on | `true` |
/// | `state = Comm::Halo` | use this state, and declare none | |
/// | `skip` | leave out this item of a timed block | |
/// | `crate = path` | where this crate is, if it is renamed | `::timed_state` |
///
/// Items inherit the options of the block around them. A block's `const fn`s are passed over.
pub use timed_state_macros::timed_state;

/// Declares enums whose variants are states.
///
/// ```
/// timed_state::declare_states! {
///     #[states(group = "comm")] // default: the enum's name
///     pub enum Comm {
///         /// A doc comment is the state's description.
///         #[state(name = "halo exchange", role = point_to_point, color = "#1f77b4")]
///         Halo,
///         Residual, // default name: the variant's
///         #[cfg(any())]
///         ShmPoll,
///     }
/// }
///
/// let _halo = Comm::Halo.enter(); // until the guard drops
/// assert_eq!(Comm::ALL, [Comm::Halo, Comm::Residual]);
/// assert_eq!(Comm::COUNT, 2);
/// ```
///
/// `#[state]` takes `name`, `group`, `role`, `color`, `sample`, `calls_only` and `enabled`, as
/// [`macro@crate::timed_state`] does; `#[states]` sets all but `name` for the whole enum. Other
/// attributes pass through. The enum derives `Clone`, `Copy`, `Debug`, `PartialEq`, `Eq` and `Hash`,
/// converts into a [`State`](crate::State), and has that type's `enter()` and `start()`.
#[macro_export]
macro_rules! declare_states {
    ($($enums:tt)*) => {
        $crate::__private::declare_states! { $crate; $($enums)* }
    };
}

/// Times an expression or a block, and evaluates to its value.
///
/// ```
/// use timed_state::{State, timed};
///
/// let grid = timed!("set-up", vec![0.0; 100]);
/// timed!("save", group = "io", role = file_io, {
///     assert_eq!(grid.len(), 100);
/// });
/// let level = State::new("fmm", format!("M2L level {}", 3));
/// timed!(level, grid.iter().sum::<f64>());
/// ```
///
/// First comes a name in quotes, or anything that converts into a [`State`](crate::State). A name
/// can be followed by `group`, `role`, `color`, `sample`, `calls_only` and `enabled`. `return`, `?` and `break`
/// work as they would without the macro.
///
/// The expression may `.await`; suspended time then counts as elapsed and not as busy. An await
/// inside another macro, such as `select!`, is not seen: write `timed!("name", async { .. }).await`.
#[macro_export]
macro_rules! timed {
    (@options $state:tt [$($options:tt)*] $key:ident = $value:expr, $($rest:tt)+) => {
        $crate::timed!(@options $state [$($options)* $key = $value,] $($rest)+)
    };
    (@options $state:tt [$($options:tt)*] calls_only, $($rest:tt)+) => {
        $crate::timed!(@options $state [$($options)* calls_only,] $($rest)+)
    };
    (@options ($state:expr) [$($options:tt)*] $work:expr $(,)?) => {
        $crate::__private::timed_expression!($crate; $state, $($options)* ($work))
    };
    ($state:expr, $($rest:tt)+) => {
        $crate::timed!(@options ($state) [] $($rest)+)
    };
    ($($other:tt)*) => {
        $crate::__private::compile_error!("`timed!` takes a name and an expression: `timed!(\"set-up\", Grid::new())`")
    };
}

/// Declares work, which reports show with its rate, such as GFLOP/s or GB/s.
///
/// ```
/// use timed_state::{count, timed_state};
///
/// #[timed_state]
/// fn scale(x: &mut [f64]) {
///     x.iter_mut().for_each(|x| *x *= 0.5);
///     count!("flops", x.len() as u64);
///     count!("traffic", unit = "B", 16 * x.len() as u64);
/// }
///
/// scale(&mut [1.0; 100]);
/// assert_eq!(timed_state::snapshot().find("scale").unwrap().counter("flops"), 100);
/// ```
///
/// The name and the unit are constants, and the amount is a `u64`. It is charged to the innermost state,
/// exactly, also where that is sampled. All uses of one name add to one metric. The name `flops` has the
/// unit `FLOP` unless you give another.
#[macro_export]
macro_rules! count {
    ($name:expr, unit = $unit:expr, $amount:expr $(,)?) => {
        $crate::__private::CountSite::add(
            {
                static __TIMED_STATE_COUNT: $crate::__private::CountSite =
                    $crate::__private::CountSite::new($name, $unit);
                &__TIMED_STATE_COUNT
            },
            $amount,
        )
    };
    ($name:expr, $amount:expr $(,)?) => {
        $crate::count!($name, unit = "", $amount)
    };
    ($($other:tt)*) => {
        $crate::__private::compile_error!("`count!` takes a name and an amount: `count!(\"flops\", n)` or `count!(\"traffic\", unit = \"B\", n)`")
    };
}

/// Its argument. As a macro's input, the expression keeps its grouping and needs no parentheses.
#[doc(hidden)]
#[macro_export]
macro_rules! __timed_state_pass {
    ($work:expr) => {
        $work
    };
}

#[cfg(not(feature = "off"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __timed_state_register {
    ($sites:ident) => {
        $crate::__private::inventory::submit! { $crate::__private::Sites(&$sites) }
    };
}

#[cfg(feature = "off")]
#[doc(hidden)]
#[macro_export]
macro_rules! __timed_state_register {
    ($sites:ident) => {};
}

/// Counts a call of the function whose one site is in `$sites`.
#[cfg(not(feature = "off"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __timed_state_count {
    ($sites:ident) => {
        $crate::__private::thread_local! {
            static __TALLY: $crate::__private::Tally = const { $crate::__private::Tally::new() };
        }
        $crate::__private::inventory::submit! {
            $crate::__private::Counted(&$sites[0], || $crate::__private::TallyRef::of_function(&__TALLY))
        }
        $crate::__private::count_call(&__TALLY);
    };
}

#[cfg(feature = "off")]
#[doc(hidden)]
#[macro_export]
macro_rules! __timed_state_count {
    ($sites:ident) => {
        let _ = &$sites;
    };
}

/// What `cargo timed-state` adds to the root of a program, which then reports, and is saved in `$folder`.
#[doc(hidden)]
#[macro_export]
macro_rules! __timed_state_whole_program {
    ($folder:literal) => {
        $crate::__private::inventory::submit! {
            $crate::__private::WholeProgram {
                folder: $folder,
                is_test: $crate::__private::cfg!(test),
                is_debug: $crate::__private::cfg!(debug_assertions),
            }
        }
    };
}

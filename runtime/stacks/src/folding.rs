//! Leaving out the frames that would tell the reader nothing. Their time goes to the line that called them.
//!
//! ```text
//! as unwound   _start > … > main > step > gravity > for_each > fold > {closure} > pull > f64::sqrt
//! in the state `gravity`                  gravity                               > pull
//! ```

use std::sync::Arc;

use timed_state_profile::{IO_GROUP, Location, Role, Stacks, StateInfo};

use super::closures;
use super::own_code::{self, Part};

/// Standard libraries, by their files.
const STANDARD_FILES: [&str; 6] =
    ["/rustc/", "/rust/deps/", "/rustlib/src/", "/include/c++/", "/lib/gcc/", "/lib/clang/"];

/// Standard functions that only pass a call on, even where they are not inlined.
const PLUMBING: [&str; 14] = [
    "::iter::",
    "::into_iter::",
    "::ops::function::",
    "::vec::spec_",
    "::in_place_collect::",
    "core::array::",
    "core::option::",
    "core::result::",
    "core::future::",
    "core::hint::",
    "::panic",
    "std::rt::",
    "::thread::",
    "::backtrace::",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The program's own code, or a library's.
    Program,
    /// A function of the standard library that does work of its own, such as sorting.
    Standard,
    Plumbing,
    /// A function of ours that stands between two of the program's, such as an MPI wrapper.
    Adapter,
    /// A function of ours whose time is overhead, with all that it calls.
    Recording,
}

#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub(super) location: Location,
    pub(super) kind: Kind,
    pub(super) is_inlined: bool,
}

/// The path that says whose function this is: that of the type in `<Type as Trait>::f`, or of the trait if the
/// type is generic or built in.
fn home(function: &str) -> &str {
    let path = function.trim_start_matches(['<', '&']).trim_start_matches("mut ");
    match path.split_once(" as ") {
        Some((own, of_trait)) if !own.contains("::") => of_trait,
        _ => path,
    }
}

/// Whether `function` is one of Rust's standard library.
pub(super) fn is_standard(function: &str) -> bool {
    Location::STANDARD_NAMES.iter().any(|name| home(function).starts_with(name))
}

/// Whether `function` is one of rsmpi, or of MPI's C++ bindings.
pub(super) fn is_binding(function: &str) -> bool {
    ["mpi::", "mpi_sys::", "MPI::"].iter().any(|name| home(function).starts_with(name))
}

/// Whether a library with this name is a part of MPI, or binds another language to it.
pub(super) fn is_binding_library(name: &str) -> bool {
    ["libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx", "libboost_mpi"]
        .iter()
        .any(|start| name.starts_with(start))
}

impl Frame {
    pub(super) fn new(location: Location, is_inlined: bool) -> Self {
        let (function, file) = (&*location.function, &*location.file);
        // Where the compiler has moved an instruction, its line may be that of a neighbour, so a symbol goes first.
        let is_standard = is_standard(function)
            || (is_inlined && STANDARD_FILES.iter().any(|part| file.contains(part)));
        let is_of_rayon =
            ["rayon::", "rayon_core::"].iter().any(|name| home(function).starts_with(name))
                || ["/rayon-1.", "/rayon-core-1."].iter().any(|folder| file.contains(folder));
        let kind = match own_code::part(home(function), file) {
            Some(Part::Recording) => Kind::Recording,
            Some(Part::Adapter) => Kind::Adapter,
            None if is_of_rayon => Kind::Plumbing,
            None if !is_standard => Kind::Program,
            None if is_inlined || PLUMBING.iter().any(|part| function.contains(part)) => {
                Kind::Plumbing
            }
            None => Kind::Standard,
        };
        Self { location, kind, is_inlined }
    }

    fn is_of_binding(&self) -> bool {
        let Location { function, file, binary, .. } = &self.location;
        // Cargo unpacks a crate to a folder such as `mpi-0.8.1`, and a clone to `rsmpi-HASH`.
        let is_crate = |folder: &str| {
            let version = folder.strip_prefix("mpi-sys-").or(folder.strip_prefix("mpi-"));
            folder.starts_with("rsmpi")
                || version.is_some_and(|version| {
                    version.starts_with(|c: char| c.is_ascii_digit()) && version.contains('.')
                })
        };
        let in_rsmpi = file.rsplit_once("/src/").is_some_and(|(root, _)| {
            root.rsplit('/').take(2).any(is_crate) || root.ends_with("/vendor/mpi")
        });
        is_binding(function) || is_binding_library(binary) || (file.ends_with(".rs") && in_rsmpi)
    }

    /// Whether a stack in `state` needs no frame outside this one. A closure needs those for its name.
    pub(super) fn begins(&self, state: &StateInfo) -> bool {
        self.is_of(state) && !self.location.function.starts_with('{')
    }

    /// Whether this is the function or the block that `state` times.
    pub(super) fn is_of(&self, state: &StateInfo) -> bool {
        let Location { function, file, line, .. } = &self.location;
        if *line > 0 && state.line > 0 {
            return (state.line..=state.end_line).contains(line) && file.ends_with(&state.file);
        }
        // The C library's function says less than its caller does.
        let path = function.strip_suffix(&state.name).filter(|_| state.group != IO_GROUP);
        path.is_some_and(|path| path.is_empty() || path.ends_with("::"))
    }
}

/// Gives each closure and `async` block the name of the function in which it is written.
fn name_closures(frames: &mut [Frame], open: &[&StateInfo]) {
    for at in 0..frames.len() {
        let (callers, [frame, ..]) = frames.split_at_mut(at) else { break };
        let holder = open.iter().rfind(|state| state.role == Role::Function && frame.is_of(state));
        let location = &mut frame.location;
        if !location.function.ends_with('}') {
            continue;
        }
        // An inlined closure has no path. It is nearly always called, through others, by the function that it is in.
        let of_symbol = location.function.split_once("::{").map(|(around, _)| Arc::from(around));
        let in_file = callers
            .iter()
            .rev()
            .map(|caller| &caller.location)
            .filter(|caller| caller.file == location.file);
        let nearest = in_file.min_by_key(|caller| caller.line.abs_diff(location.line));
        let name = of_symbol.or(nearest.map(|caller| Arc::clone(&caller.function)));
        // On a pool's thread, no caller is that function.
        let name = name.or_else(|| holder.map(|state| state.name.as_str().into()));
        location.function = name.unwrap_or_else(|| closures::holder(location).into());
    }
}

/// How many frames only start the process or the thread.
fn start_up(frames: &[Frame]) -> usize {
    let is_last = |frame: &Frame| frame.location.function.ends_with("__rust_begin_short_backtrace");
    let is_of_libc = |frame: &&Frame| {
        ["libc.so", "libpthread.so"].iter().any(|name| frame.location.binary.starts_with(name))
    };
    // The program's entry point may have lost its name, but it is what calls this.
    let entry = usize::from(
        frames.get(1).is_some_and(|frame| frame.location.function.starts_with("__libc_start_main")),
    );
    let of_c = entry + frames[entry..].iter().take_while(is_of_libc).count();
    frames.iter().position(is_last).unwrap_or(of_c.min(frames.len() - 1))
}

/// Whether the two are one function. One that is inlined lacks its module's path.
fn are_one(outer: &Location, inner: &Location) -> bool {
    let ends_in_inner = outer.function.strip_suffix(&*inner.function);
    (outer.file == inner.file || outer.function == inner.function)
        && ends_in_inner.is_some_and(|path| path.is_empty() || path.ends_with("::"))
}

/// Whether a sample with `frames`, which come outermost first, is of our own work: the recorder's, or that of an MPI
/// wrapper itself.
pub(super) fn is_ours(frames: &[Frame]) -> bool {
    let is_helper = |frame: &&Frame| {
        matches!(frame.kind, Kind::Standard | Kind::Plumbing)
            || &*frame.location.function == "__tls_get_addr"
    };
    let is_wrapper = |Frame { location, .. }: &Frame| {
        location.binary.starts_with("libtimed_state_mpi")
            || home(&location.function).starts_with("timed_state_mpi::")
    };
    frames.iter().any(|frame| frame.kind == Kind::Recording)
        || frames.iter().rfind(|frame| !is_helper(frame)).is_some_and(is_wrapper)
}

/// The stack that a report shows for `frames`, which come outermost first, while `open` were the open states.
/// It is empty if the sample is of our own work.
pub(super) fn fold(mut frames: Vec<Frame>, is_whole: bool, open: &[&StateInfo]) -> Vec<Location> {
    if is_ours(&frames) {
        return Vec::new();
    }
    let Some(last) = frames.last().map(|frame| frame.location.clone()) else {
        return vec![Location::named("[unloaded library]")];
    };
    name_closures(&mut frames, open);
    let of_state =
        open.iter().rev().find_map(|state| frames.iter().rposition(|frame| frame.is_of(state)));
    let mut stack = Vec::<Location>::new();
    for Frame { mut location, kind, .. } in
        frames.split_off(of_state.unwrap_or_else(|| start_up(&frames)))
    {
        match (kind, stack.last_mut()) {
            (Kind::Program, Some(outer)) if are_one(outer, &location) => {
                outer.line = if outer.file == location.file { location.line } else { outer.line };
            }
            (Kind::Program, _) => stack.push(location),
            (Kind::Standard, outer) => {
                // The line that matters is the caller's.
                (location.file, location.line) = ("".into(), 0);
                if outer.is_none_or(|outer| *outer != location) {
                    stack.push(location);
                }
            }
            (Kind::Plumbing | Kind::Adapter | Kind::Recording, _) => {}
        }
    }
    // On a pool's thread, all frames may be plumbing, and the state that waits is then the nearest line of the program's.
    let of_waiting =
        open.last().filter(|state| of_state.is_none() && state.line > 0).map(|state| Location {
            function: state.name.as_str().into(),
            file: state.file.as_str().into(),
            line: state.line,
            ..last.clone()
        });
    let is_whole = is_whole || (stack.is_empty() && of_waiting.is_some());
    stack.extend(stack.is_empty().then(|| of_waiting.unwrap_or(last)));
    let too_many = stack.len().saturating_sub(Stacks::MAX_FRAMES - 1);
    if too_many > 0 || (of_state.is_none() && !is_whole) {
        stack.splice(..too_many, [Location::named(Location::UNKNOWN_CALLERS)]);
    }
    // The lines of further callers would multiply the stacks, and no view shows them.
    let with_line = stack.iter().rposition(|location| location.line > 0).unwrap_or(0);
    let own = stack.iter().rposition(|location| location.line > 0 && !location.is_of_dependency());
    let further = stack[..with_line].iter_mut().enumerate().filter(|&(at, _)| Some(at) != own);
    further.for_each(|(_, location)| location.line = 0);
    stack
}

/// The same for a sample in the MPI function `call`, after the program's frames that led to it.
pub(super) fn fold_with_callers(
    frames: Vec<Frame>,
    is_whole: bool,
    call: &StateInfo,
) -> Vec<Location> {
    let outside = &frames[..frames.iter().position(|frame| frame.is_of(call)).unwrap_or(0)];
    let callers = own_caller(outside).map(|at| fold(outside[..=at].to_vec(), is_whole, &[]));
    let within = fold(frames, is_whole, &[call]);
    match callers {
        Some(callers)
            if !within.is_empty() && callers.len() + within.len() < Stacks::MAX_FRAMES =>
        {
            let callers = callers.into_iter().map(|caller| Location { line: 0, ..caller });
            callers.chain([Location::named(Location::CALL_OF_MPI)]).chain(within).collect()
        }
        _ => within,
    }
}

fn own_caller(frames: &[Frame]) -> Option<usize> {
    frames.iter().rposition(|frame| frame.kind == Kind::Program && !frame.is_of_binding())
}

/// The program's own line among `frames`, which lead to a call of MPI and come outermost first.
pub(super) fn caller(mut frames: Vec<Frame>) -> Option<Location> {
    name_closures(&mut frames, &[]);
    let own = own_caller(&frames);
    frames.into_iter().nth(own.unwrap_or(0)).map(|frame| frame.location)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Frames are parted by ` > `. An inlined one begins with `+`, and a line follows ` @`.
    fn frames(text: &str) -> Vec<Frame> {
        let frame = |text: &str| {
            let (function, place) =
                text.trim_start_matches('+').split_once(" @").unwrap_or((text, ":0"));
            let (file, line) = place.rsplit_once(':').unwrap();
            let file = file
                .replace("STD", "/rustc/0123/library/core/src/lib.rs")
                .replace("OURS/", timed_state_core::SOURCE);
            let location = Location {
                file: file.into(),
                line: line.parse().unwrap(),
                ..Location::named(function)
            };
            Frame::new(location, text.starts_with('+'))
        };
        text.split(" > ").map(frame).collect()
    }

    fn shown(location: &Location) -> String {
        format!("{}:{}", location.function, location.line).replace(":0", "")
    }

    fn folded(text: &str, is_whole: bool) -> String {
        let mut state = StateInfo::new("app", "gravity");
        (state.file, state.line, state.end_line) = ("src/main.rs".into(), 10, 20);
        let stack = fold(frames(text), is_whole, &[&state, &StateInfo::new("app", "a guard")]);
        stack.iter().map(shown).collect::<Vec<_>>().join(" > ")
    }

    #[test]
    fn a_stack_begins_at_its_state_and_has_no_plumbing() {
        let stack = "app::main @/app/src/main.rs:3 > +gravity @/app/src/main.rs:12 > +for_each @STD:1 \
            > <core::iter::Map as core::iter::Iterator>::fold @STD:2 > +{closure#0} @/app/src/main.rs:13 \
            > app::pull @/app/src/main.rs:40 > +for_each @STD:1 > +{closure#1} @/app/src/main.rs:41 > +sqrt @STD:3";
        assert_eq!(folded(stack, false), "gravity > app::pull:41");
        assert_eq!(
            folded("main > app::gravity > app::pull::{{closure}}", true),
            "app::gravity > app::pull"
        );
    }

    #[test]
    fn real_work_of_the_standard_library_stays_and_leaves_the_line_to_its_caller() {
        let stack = "app::gravity @src/main.rs:12 > core::slice::sort::quicksort @STD:7 > core::slice::sort::quicksort @STD:9";
        assert_eq!(folded(stack, true), "app::gravity:12 > core::slice::sort::quicksort");
        assert_eq!(
            folded("<app::Cells as core::iter::Iterator>::next", true),
            "<app::Cells as core::iter::Iterator>::next"
        );
    }

    #[test]
    fn a_stack_without_its_state_begins_at_main_or_says_that_callers_are_missing() {
        let start = "_start > main > std::rt::lang_start > std::sys::backtrace::__rust_begin_short_backtrace";
        assert_eq!(folded(&format!("{start} > app::main > walk > walk"), true), "app::main > walk");
        assert_eq!(folded("solve > dgemm_", false), "(unknown callers) > solve > dgemm_");
        let deep = folded(&["even > odd"; 100].join(" > "), true);
        assert_eq!(deep.split(" > ").count(), Stacks::MAX_FRAMES);
    }

    #[test]
    fn our_own_work_is_no_sample_of_the_program() {
        assert_eq!(
            folded("app::gravity > timed_state_core::recorder::calls::flush > malloc", true),
            ""
        );
        assert_eq!(
            folded("app::gravity @src/main.rs:10 > +exit @OURS/probe.rs:5 > +load @STD:1", true),
            ""
        );
        assert_eq!(
            folded(
                "app::gravity > <timed_state::TimedAlloc as core::GlobalAlloc>::alloc > malloc",
                true
            ),
            "app::gravity > malloc"
        );
    }

    #[test]
    fn without_line_tables_a_body_that_is_inlined_into_one_of_ours_goes_to_its_caller() {
        assert_eq!(folded("app::gravity > timed_state::pool::CallPath::run", true), "app::gravity");
    }

    #[test]
    fn a_sample_in_mpi_keeps_the_programs_frames_before_a_mark() {
        let folded = |text| {
            let stack = fold_with_callers(frames(text), true, &StateInfo::new("MPI", "MPI_Send"));
            stack.iter().map(shown).collect::<Vec<_>>().join(" > ")
        };
        assert_eq!(
            folded("main > halo @a.c:7 > mpi::send > MPI_Send > progress"),
            "main > halo > (call of MPI) > MPI_Send > progress"
        );
        assert_eq!(folded("MPI_Send > progress"), "MPI_Send > progress");
        assert_eq!(folded("main > MPI_Send > timed_state_core::recorder::calls::flush"), "");
    }

    #[test]
    fn a_call_site_is_the_programs_line_wherever_rsmpi_is_inlined() {
        let send = "+send @/cargo/registry/src/index/mpi-0.8.1/src/point_to_point.rs:9";
        let site = |text: String| shown(&caller(frames(&text)).unwrap());
        assert_eq!(site(format!("app::halo @/mpi-2d/src/main.rs:5 > {send}")), "app::halo:5");
        assert_eq!(
            site(format!(
                "app::halo @src/main.rs:5 > mpi::request::scope > +{{closure#0}} @src/main.rs:7 > {send}"
            )),
            "app::halo:7"
        );
        assert_eq!(
            site(
                "app::main > core::ptr::drop_in_place > <mpi::Universe as core::ops::Drop>::drop"
                    .into()
            ),
            "app::main"
        );
    }
}

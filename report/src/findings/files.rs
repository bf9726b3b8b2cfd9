//! Time that is lost to files, and to making text for them.

use timed_state_profile::{IO_GROUP, Location, Role, SharedFile};

use super::{Finding, FindingKind};
use crate::View;
use crate::code::Scope;
use crate::units::{bytes, counted, percent};

/// Words in the names of the functions that turn numbers into text or back, in C, C++, Fortran and Rust.
const FORMATTING: [&str; 9] = [
    "printf",
    "scanf",
    "strtod",
    "std::num_put",
    "std::num_get",
    "_gfortran_transfer_",
    "core::fmt::",
    "core::num::flt2dec",
    "core::num::dec2flt",
];

fn formats(function: &str) -> bool {
    FORMATTING.iter().any(|word| function.contains(word))
}

/// The share of the run in which ranks wait for those that have the most I/O.
pub(super) fn waited_for(view: &View<'_>) -> f64 {
    let (account, ranks) = (view.account(), view.summary.useful.ranks.into());
    account
        .share_of_rank(view.summary.account.file_io.excess_ns(ranks))
        .min(account.mpi_waiting.share)
}

/// `waited` is what [`waited_for`] gives.
pub(super) fn io(view: &View<'_>, waited: f64) -> Option<Finding> {
    let (summary, spread) = (view.summary, &view.summary.account.file_io);
    let share = view.account().file_io.share + waited;
    let states =
        view.all_entered().filter(|&(state, _)| summary.states[state].role == Role::FileIo);
    let (state, _) =
        states.max_by_key(|&(id, state)| (state.stats.own_ns(), view.tie_break(id)))?;
    let info = &summary.states[state];
    let file = summary
        .files
        .iter()
        .max_by_key(|(_, file)| file.io.total_ns)
        .filter(|_| info.is_wrapped_call());
    let function = view.caller_of_files(state);
    let mut text = format!(
        "File I/O: {} of the run is reading and writing, most of all in {}{}{}.",
        percent(share),
        view.label(state),
        function.map(|name| format!(" from {name}")).unwrap_or_default(),
        file.map(|(name, _)| format!(", and on {name}")).unwrap_or_default(),
    );

    let mut cures = Vec::new();
    let is_serial = summary.ranks.len() > 1 && spread.max_ns > spread.sum_ns / 10 * 9;
    if is_serial {
        text +=
            &format!(" It goes through rank {} alone, while the others wait.", spread.slowest.rank);
        cures.push("Let every rank do its part, as with MPI-IO.");
    }
    // The C library gathers the requests of its streams.
    let is_buffered = info.group == IO_GROUP && info.name.starts_with('f');
    let tiny = file.filter(|(_, it)| it.io.small_requests > it.io.requests / 2 && !is_buffered);
    if info.group == IO_GROUP && formats(&info.name) {
        let work = if info.name.contains("scanf") { "parsing" } else { "formatting" };
        text += &format!(" Most of that call's time goes to {work} text.");
        cures.push("Use a binary format.");
    } else if let Some((_, SharedFile { io, .. })) = tiny {
        let size = bytes(io.mean_request().unwrap_or(0));
        text +=
            &format!(" That file has {} of {size} on average.", counted(io.requests, "request"));
        cures.push("Gather the requests in a buffer.");
    }
    let advice = match cures[..] {
        [] => {
            "Read and write less often, in larger pieces, or while the program computes.".to_owned()
        }
        _ => format!("{} Or do it less often.", cures.join(" ")),
    };
    let finding =
        Finding::new(FindingKind::FileIo, share, text, advice).in_state(view, Some(state));
    Some(
        finding
            .in_function(function.map(str::to_owned))
            .on_ranks(is_serial.then_some(spread.slowest.rank)),
    )
}

/// Formatting into memory, which no call on a file shows.
pub(super) fn formatting(view: &View<'_>) -> Option<Finding> {
    let states = view.all_entered().filter(|&(state, _)| {
        let info = &view.summary.states[state];
        !info.is_wrapped_call() && info.role != Role::FileIo
    });
    let is_formatting = |frames: &[&Location]| frames.iter().any(|frame| formats(&frame.function));
    let codes = states.map(|(state, _)| (Some(state), view.code(Scope::State(state))));
    let codes = codes
        .chain([(None, view.code_in_no_state())])
        .map(|(state, code)| (state, code.filtered(is_formatting)));
    let codes: Vec<_> = codes.collect();
    let share = view
        .account()
        .share_of(codes.iter().map(|(_, code)| code.weight().ns).fold(0, u64::saturating_add));
    let (state, code) =
        codes.iter().max_by_key(|(state, code)| (code.weight().ns, view.tie_break(*state)))?;
    let function = code.answering_functions().first()?.location.function.to_string();
    let text = format!(
        "Formatting: stack samples put ~{} of the run in turning numbers into text or back, most of all in {function}.",
        percent(share)
    );
    let finding =
        Finding::new(FindingKind::FileIo, share, text, "Use a binary format, or do it less often.");
    Some(finding.in_state(view, *state).in_function(Some(function)))
}

//! Instructions for each call, by callgrind. They are the same on every x86-64 processor, while a slow
//! `rdtsc` can hide a hundred of them from the clock.

use std::path::Path;
use std::process::Command;

use crate::calls::limit;
use crate::programs::{self, SHAPES};
use crate::rounds::{CALLS, round_of_steps};
use crate::scratch::{callgrind, fresh};
use crate::{peers, show};

/// Two runs of these lengths differ only in steady work, so start-up cancels.
const ROUNDS: [usize; 2] = [150, 350];

/// The program that callgrind watches: `KIND SHAPE ROUNDS`.
pub fn subject() {
    let [.., kind, shape, rounds] = &std::env::args().collect::<Vec<_>>()[..] else { return };
    let [shape, rounds] = [shape, rounds].map(|number| number.parse::<usize>().expect("a number"));
    if let Some((_, round)) = peers::ALL.into_iter().find(|(name, _)| name == kind) {
        peers::start();
        return (0..rounds).for_each(|_| _ = round());
    }
    let steps = match kind.as_str() {
        "bare" => programs::bare::STEPS,
        "off" => programs::off::STEPS,
        "sampled" => programs::sampled::STEPS,
        _ => programs::timed::STEPS,
    };
    (0..rounds).for_each(|_| _ = round_of_steps(steps[shape], SHAPES[shape].calls));
}

fn per_call(kind: &str, shape: usize) -> f64 {
    per_call_with(kind, shape, None)
}

pub fn per_call_with(kind: &str, shape: usize, preloaded: Option<&Path>) -> f64 {
    let [few, many] = ROUNDS.map(|rounds| {
        let mut command = Command::new(std::env::current_exe().expect("our own path"));
        command
            .args([crate::IN_CHILD, "steps-subject", kind])
            .args([shape, rounds].map(|number| number.to_string()));
        command.envs(preloaded.map(|library| ("LD_PRELOAD", library)));
        if kind == "traced" {
            command.env("TIMED_STATE_TRACE", "1").env("TIMED_STATE_DIR", fresh("counted-trace"));
        }
        if kind == "with-stacks" {
            command.env("TIMED_STATE_STACKS", "signal,1Hz");
        }
        callgrind(&command)
    });
    let calls = SHAPES[shape].calls as usize;
    (many - few) / ((ROUNDS[1] - ROUNDS[0]) * (CALLS / calls * calls)) as f64
}

pub fn run() {
    for (at, shape) in SHAPES.iter().enumerate() {
        println!("{}:", shape.name);
        let [bare, timed, sampled, off] =
            ["bare", "timed", "sampled", "off"].map(|kind| per_call(kind, at));
        // A timed guard has the limit of the mix.
        show(
            "  timed, with the work of its batch",
            timed - bare,
            "instr.",
            limit(if at == 1 { 0 } else { at }, 90.0),
        );
        show("  sampled, one call in 64 timed", sampled - bare, "instr.", limit(at, 40.0));
        show("  off", off - bare, "instr.", None);
        if at == 0 {
            show(
                "  what a trace adds, writing included",
                per_call("traced", at) - timed,
                "instr.",
                Some(40.0),
            );
            show(
                "  what sampling stacks adds",
                per_call("with-stacks", at) - timed,
                "instr.",
                None,
            );
            for (name, _) in peers::ALL {
                show(&format!("  {name}, all threads"), per_call(name, at) - bare, "instr.", None);
            }
        }
    }
}

//! Traces that were written wrong, with right checksums. A debug build also panics on overflow.

use std::fs;

use fastrand::Rng;
use timed_state_profile::file::wire::{Input, Wire};
use timed_state_profile::{Ending, file};
use timed_state_tests::{Ran, command};

use crate::runs;

/// Most of a section is numbers, each of which ends in a byte below 128. Changing one whole leaves the
/// rest readable, so that extreme values get past the decoder.
fn mutate(content: &mut Vec<u8>, rng: &mut Rng) {
    let mut numbers: Vec<_> =
        content.split_inclusive(|&byte| byte < 0x80).map(<[u8]>::to_vec).collect();
    let (at, other) = (rng.usize(..numbers.len()), rng.usize(..numbers.len()));
    let value = |at: usize| Input(&numbers[at]).get::<u64>().unwrap_or(0);
    let wrong = match rng.u8(..8) {
        0 => rng.u64(..8),
        1 => value(at) ^ (1 << rng.u32(..8)),
        2 => value(other),
        3 => return *content = numbers[..at.max(1)].concat(),
        4 => u32::MAX.into(),
        5 => u64::MAX,
        // The two lowest bits may be an event's kind.
        _ => value(at) | ((u64::MAX >> rng.u32(..3)) & !3),
    };
    numbers[at].clear();
    wrong.put(&mut numbers[at]);
    *content = numbers.concat();
}

fn mutated(trace: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut rest, mut sections, mut content) = (&trace[12..], Vec::new(), Vec::new());
    while file::read_section(&mut rest, usize::MAX, &mut content).is_ok() {
        sections.push(content.clone());
    }
    let (at, other) = (rng.usize(..sections.len()), rng.usize(..sections.len()));
    match rng.u8(..12) {
        0 => _ = sections.remove(at),
        1 => sections.insert(other, sections[at].clone()),
        2 => sections.swap(at, other),
        3..7 => mutate(&mut sections[at], rng),
        _ => mutate(sections.iter_mut().max_by_key(|events| events.len()).unwrap(), rng),
    }
    let mut out = trace[..12].to_vec();
    sections.iter().for_each(|content| file::write_section(&mut out, |out| out.extend(content)));
    out
}

#[test]
fn a_mutated_trace_gives_a_result_or_a_complaint() {
    let seeds = std::env::var("SEEDS").map_or(50, |seeds| seeds.parse().unwrap());
    let (mut results, mut complaints, mut faults) = (0, 0, Vec::new());
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let (run, _) = runs::mixed(2, if rng.bool() { Ending::Finished } else { Ending::Running });
        let mut traces: Vec<_> =
            fs::read_dir(run.folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
        traces.retain(|path| path.extension().is_some_and(|extension| extension == "tst"));
        traces.sort();
        for _ in 0..rng.u8(1..4) {
            let path = rng.choice(&traces).unwrap();
            fs::write(path, mutated(&fs::read(path).unwrap(), &mut rng)).unwrap();
        }
        for (number, job) in
            ["waits", "export --format perfetto", "export --format otf2", "export --format rlog"]
                .iter()
                .enumerate()
        {
            // The limits turn an endless loop or a vast allocation into a failure.
            let ran = Ran::of(
                command("sh")
                    .args(["-c", "ulimit -t 20; ulimit -v 4000000; exec \"$@\"", "sh"])
                    .arg(env!("CARGO_BIN_EXE_command"))
                    .args(job.split(' '))
                    .arg(run.folder())
                    .arg("-o")
                    .arg(run.output().with_extension(number.to_string())),
            );
            match ran.code {
                Some(0) if !ran.stderr.contains("damaged") => results += 1,
                Some(0) => complaints += 1,
                Some(2) if ran.stderr.contains("error: ") => complaints += 1,
                code => faults.push(format!("seed {seed}, {job}: {code:?} {}", ran.stderr)),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{results} results, {complaints} complaints");
    assert!(results > 0 && complaints > 0);
}

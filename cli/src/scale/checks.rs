//! Sorting runs by their size, and saying why some cannot be compared.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use timed_state_report::units::{amount, count, counted, percent};

use super::By;
use super::study::Scaling;
use super::trial::{Spent, Subject, Trial};
use crate::metadata;

/// Declared work may differ by this factor, since halos and remainders change with the size.
const SAME_WORK: f64 = 1.2;
/// Recording that takes a larger share of a run gets a remark.
const LARGE_OVERHEAD: f64 = 0.1;
/// A remark names no more runs than this.
const MAX_NAMED: usize = 4;

/// The runs of one size. There is at least one.
pub(super) struct Repeats {
    pub(super) size: f64,
    pub(super) trials: Vec<Trial>,
}

/// The runs by ascending size, of which there are at least two, and what the reader has to know of them.
pub(super) fn by_size(
    trials: Vec<Trial>,
    by: &By,
    scaling: Scaling,
    is_forced: bool,
) -> Result<(Vec<Repeats>, Vec<String>)> {
    let mut doubts = Vec::from_iter(differs(&trials, "are of different programs", |trial| {
        trial.process.program()
    }));
    doubts.extend(differs(&trials, "are of different builds", |trial| trial.process.build.name()));
    let mut remarks = refused(doubts, is_forced)?;
    let mut sizes = sorted(trials, by)?;
    ensure!(sizes.len() > 1, "{}", only_one_size(&sizes[0], by));
    for repeats in &mut sizes {
        remarks.extend(leave_out_incomplete(repeats, by, is_forced)?);
        if let Some(ranks) = differs(&repeats.trials, "differ in their ranks", |trial| trial.ranks)
        {
            bail!(
                "{ranks}. Both have {}, but they are no repeats; give only one of them",
                by.label(repeats.size)
            );
        }
    }
    let mut trials = sizes.iter().flat_map(|repeats| &repeats.trials);
    remarks.extend(refused(
        trials.find_map(|trial| other_code(&sizes[0].trials[0], trial)),
        is_forced,
    )?);
    remarks.extend(differences(&sizes, by, scaling));
    Ok((sizes, remarks))
}

/// An error for the first of `doubts`, or remarks on all if the user insists.
fn refused(doubts: impl IntoIterator<Item = String>, is_forced: bool) -> Result<Vec<String>> {
    let remark = |doubt: String| {
        ensure!(is_forced, "{doubt}. To compare them all the same, pass --force");
        Ok(sentence(&doubt))
    };
    doubts.into_iter().map(remark).collect()
}

/// A larger run may have new states, as when it has to communicate. It cannot do without the smallest run's work.
fn other_code(smallest: &Trial, other: &Trial) -> Option<String> {
    let is_missing = |(subject, _): &(&Subject, &Spent)| {
        matches!(subject, Subject::State { .. }) && !other.spent.contains_key(subject)
    };
    let missing = || smallest.spent.iter().filter(is_missing);
    let (longest, _) = missing().max_by_key(|(_, spent)| spent.self_ns)?;
    let share = missing().map(|(_, spent)| spent.self_ns as f64).sum::<f64>()
        / smallest.run_ns.max(1) as f64;
    (share > 0.5).then(|| {
        format!(
            "the runs are of different code: {} spends {} of its time in states that {} never entered, such as {}",
            smallest.name,
            percent(share.min(1.0)),
            other.name,
            longest.name()
        )
    })
}

fn sentence(clause: &str) -> String {
    format!("{}{}.", clause[..1].to_uppercase(), &clause[1..])
}

/// The clause that the runs `how`, with the first two that show it.
fn differs<'a, T: PartialEq + std::fmt::Display>(
    trials: impl IntoIterator<Item = &'a Trial>,
    how: &str,
    fact: impl Fn(&'a Trial) -> T,
) -> Option<String> {
    let mut trials = trials.into_iter();
    let first = trials.next()?;
    let other = trials.find(|other| fact(other) != fact(first))?;
    Some(format!(
        "the runs {how}: {} in {}, and {} in {}",
        fact(first),
        first.name,
        fact(other),
        other.name
    ))
}

fn of_key(trial: &Trial, key: &str) -> Result<f64> {
    metadata::number(&trial.metadata, key, &trial.name)
}

fn sorted(trials: Vec<Trial>, by: &By) -> Result<Vec<Repeats>> {
    // The number of threads that have come and gone without entering a state is only an estimate.
    let says_threads = trials.iter().all(|trial| trial.metadata.contains_key("threads"));
    let mut sizes = Vec::<Repeats>::new();
    for trial in trials {
        let size = match by {
            By::Ranks => trial.ranks as f64,
            By::Threads if says_threads => of_key(&trial, "threads")?.ceil() * trial.ranks as f64,
            By::Threads => trial.threads as f64,
            By::Key(key) => of_key(&trial, key)?,
        };
        match sizes.binary_search_by(|repeats| repeats.size.total_cmp(&size)) {
            Ok(at) => sizes[at].trials.push(trial),
            Err(at) => sizes.insert(at, Repeats { size, trials: vec![trial] }),
        }
    }
    Ok(sizes)
}

/// The keys of the metadata in which the runs differ.
fn varying_keys<'a>(trials: &[&'a Trial]) -> BTreeSet<&'a str> {
    let mut keys: BTreeSet<_> =
        trials.iter().flat_map(|trial| trial.metadata.keys()).map(String::as_str).collect();
    keys.retain(|&key| trials.iter().any(|it| it.metadata.get(key) != trials[0].metadata.get(key)));
    keys
}

fn only_one_size(Repeats { size, trials }: &Repeats, by: &By) -> String {
    let size = by.label(*size);
    if let [only] = &trials[..] {
        return format!(
            "a scaling study needs runs of two sizes or more, and there is only {}, with {size}",
            only.name
        );
    }
    let varies =
        |figure: fn(&Trial) -> u64| trials.iter().any(|trial| figure(trial) != figure(&trials[0]));
    let mut others = varying_keys(&Vec::from_iter(trials));
    others.retain(|key| trials.iter().all(|trial| of_key(trial, key).is_ok()));
    others.extend(varies(|trial| trial.ranks).then_some("ranks"));
    others.extend(varies(|trial| trial.threads).then_some("threads"));
    others.remove(by.name());
    let advice = match by {
        _ if !others.is_empty() => format!("Try --by {}", Vec::from_iter(others).join(" or --by ")),
        By::Threads => "Only threads that work are counted; run with TIMED_STATE_METADATA=threads=NUMBER to say how many a rank has".to_owned(),
        By::Ranks | By::Key(_) => "To compare runs of one size, use `timed-state diff`".to_owned(),
    };
    format!(
        "a scaling study needs runs of two sizes or more, and all {} have {size}. {advice}",
        trials.len()
    )
}

/// An incomplete run is too short, which would pass for a speed-up.
fn leave_out_incomplete(repeats: &mut Repeats, by: &By, is_forced: bool) -> Result<Vec<String>> {
    let has_complete = repeats.trials.iter().any(|trial| trial.shortcomings.is_empty());
    let mut remarks = Vec::new();
    for Trial { name, shortcomings, .. } in
        repeats.trials.iter().filter(|trial| !trial.shortcomings.is_empty())
    {
        let why = shortcomings.join(" ");
        ensure!(
            has_complete || is_forced,
            "{name} cannot be compared, and no other run has {}. {why} Leave it out, or pass --force",
            by.label(repeats.size)
        );
        remarks.push(format!(
            "The study {} {name}. {why}",
            if is_forced { "includes" } else { "leaves out" }
        ));
    }
    repeats.trials.retain(|trial| trial.shortcomings.is_empty() || is_forced);
    Ok(remarks)
}

/// What may make the runs unlike, though it need not.
fn differences(sizes: &[Repeats], by: &By, scaling: Scaling) -> Vec<String> {
    let trials: Vec<_> = sizes.iter().flat_map(|repeats| &repeats.trials).collect();
    let differs = |how: &str, fact: &dyn Fn(&Trial) -> String| {
        differs(trials.iter().copied(), how, fact).map(|clause| sentence(&clause))
    };
    let quoted =
        |text: &str| if text.is_empty() { "none".to_owned() } else { format!("\"{text}\"") };
    let mut remarks = Vec::from_iter(trials[0].part.as_ref().map(|part| {
        format!("Only a part of each run is compared. In {}, that is {part}.", trials[0].name)
    }));
    remarks.extend(differs("differ in their steps", &|trial| {
        trial.steps.map_or("none".to_owned(), count)
    }));
    remarks.extend(differs("differ in their filter", &|trial| quoted(&trial.process.filter)));
    // The size itself, or the problem's that grows with it, has to be told to the program somehow.
    if scaling == Scaling::Strong && *by == By::Ranks {
        let arguments =
            |trial: &Trial| quoted(&trial.process.command.get(1..).unwrap_or_default().join(" "));
        remarks.extend(differs("differ in their arguments", &arguments));
    }
    for key in varying_keys(&trials)
        .into_iter()
        .filter(|&key| scaling == Scaling::Strong && key != by.name())
    {
        let value = |trial: &Trial| quoted(trial.metadata.get(key).map_or("", String::as_str));
        remarks.extend(differs(&format!("differ in their metadata {key}"), &value));
    }
    remarks.extend(different_work(sizes, by, scaling));
    remarks.extend(trials.iter().find(|trial| trial.is_switched).map(|Trial { name, .. }| {
        format!("In {name}, states were turned off for a while, as by pause(). Their time then counts for their callers, or for (untimed); --steps can leave it out.")
    }));
    remarks.extend(descheduled(&trials));
    remarks.extend(costly_recording(&trials));
    remarks
}

fn different_work(sizes: &[Repeats], by: &By, scaling: Scaling) -> Option<String> {
    let (first, last) = (sizes.first()?, sizes.last()?);
    let grows = |(name, &before): (&String, &u128)| {
        Some((name.clone(), *last.trials[0].work.get(name)? as f64 / before as f64))
    };
    let (ideal, advice) = match scaling {
        Scaling::Strong => (1.0, "If the problem grows with the size, pass --weak."),
        Scaling::Weak => {
            (last.size / first.size, "Weak scaling takes the problem to grow as the size does.")
        }
    };
    let factors: Vec<_> = first.trials[0].work.iter().filter_map(grows).collect();
    // Halos grow with the size even if the problem does not, so one kind of work that fits is enough.
    let is_off = |(_, factor): &(String, f64)| (factor / ideal).max(ideal / factor) > SAME_WORK;
    let (name, factor) = factors.first().filter(|_| factors.iter().all(is_off))?;
    Some(format!(
        "The declared work \"{name}\" is {} times as much at {} as at {}. {advice}",
        amount(*factor),
        by.label(last.size),
        by.label(first.size)
    ))
}

fn descheduled(trials: &[&Trial]) -> Option<String> {
    let share = |trial: &&Trial| {
        Some(format!("{} ({} of the time)", trial.name, percent(trial.descheduled?)))
    };
    let mut named: Vec<_> = trials.iter().filter_map(share).collect();
    if named.len() > MAX_NAMED {
        let more = counted((named.len() - MAX_NAMED) as u64, "more run");
        named.splice(MAX_NAMED.., [more]);
    }
    (!named.is_empty()).then(|| {
        format!(
            "Threads waited for a core in {}. Those times say little of how the code scales.",
            named.join(", ")
        )
    })
}

fn costly_recording(trials: &[&Trial]) -> Option<String> {
    let share = |trial: &Trial| {
        trial.overhead_ns as f64 / (trial.overhead_ns as f64 + trial.run_ns as f64).max(1.0)
    };
    let worst = trials.iter().max_by(|first, second| share(first).total_cmp(&share(second)))?;
    (share(worst) >= LARGE_OVERHEAD).then(|| {
        format!(
            "Recording took {} of {}. That estimate is taken out of the times; `timed-state report` on that run says how to lower it.",
            percent(share(worst)),
            worst.name
        )
    })
}

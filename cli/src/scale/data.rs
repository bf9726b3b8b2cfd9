//! A scaling study as JSON and as CSV, with times in nanoseconds.

use timed_state_report::json::{self, Object};
use timed_state_report::text::csv_field;

use super::study::{Factors, Scaled, Size, Study};

/// What the CSV calls the whole job.
const JOB: &str = "(job)";

fn whole(ns: f64) -> u64 {
    ns.round() as u64
}

/// Writes the time as `NAME_ns`, with its range over the repeats, and how it scales.
fn write_scaled(object: &mut Object<'_>, name: &str, time: &Scaled) {
    object.field(&format!("{name}_ns"), whole(time.ns.median));
    object.field(&format!("{name}_min_ns"), whole(time.ns.min));
    object.field(&format!("{name}_max_ns"), whole(time.ns.max));
    for (key, figure) in [("speedup", time.speed_up()), ("efficiency", time.efficiency())] {
        object.field(key, figure.map(|own| own.median));
        object.field(&format!("{key}_min"), figure.map(|own| own.min));
        object.field(&format!("{key}_max"), figure.map(|own| own.max));
    }
}

pub(super) fn json(study: &Study) -> String {
    let (mut out, verdict) = (String::new(), study.verdict());
    json::object(&mut out, |top| {
        top.field("format", 1_u32).field("program", &study.program);
        top.field("by", study.by.name()).field("scaling", study.scaling.name());
        top.field("limited_by", verdict.limited_by.map(|state| state.subject.name()));
        top.field("text", &verdict.text).field("remarks", &study.remarks);
        top.objects("runs", &study.sizes, |run, at| {
            run.field("size", at.size).field("ranks", at.ranks).field("threads", at.threads);
            run.field("repeats", at.repeats).field("startup_ns", whole(at.start_up_ns));
            write_scaled(run, "wall", &at.time);
            for factor in &Factors::ALL {
                run.field(factor.key, at.factors.as_ref().map(factor.of));
            }
        });
        top.objects("states", &study.states, |object, state| {
            object.field("name", state.subject.name()).field("group", state.subject.group());
            object.field("speedup", state.last().speed_up().map(|own| own.median));
            object.field("efficiency", state.last().efficiency().map(|own| own.median));
            object.field("lost_ns", state.last().lost_ns().round());
            object.field("share", study.share_of_loss(state));
            object.objects("runs", study.sizes.iter().zip(&state.sizes), |run, (at, own)| {
                run.field("size", at.size).field("ranks", at.ranks);
                write_scaled(run, "self", &own.self_time);
                run.field("total_ns", whole(own.total_time.ns.median));
                run.field("total_speedup", own.total_time.speed_up().map(|own| own.median));
            });
        });
    });
    out + "\n"
}

pub(super) fn csv(study: &Study) -> String {
    let number = |figure: Option<f64>| figure.map(|own| format!("{own:.4}")).unwrap_or_default();
    let row = |name: &str, group: &str, at: &Size, time: &Scaled, total_ns: f64| {
        let mut fields = vec![csv_field(name), csv_field(group), at.size.to_string()];
        fields.extend([at.ranks, at.threads, at.repeats as u64].map(|own| own.to_string()));
        let times = [time.ns.median, time.ns.min, time.ns.max, time.ideal_ns, total_ns];
        fields.extend(times.map(|ns| whole(ns).to_string()));
        fields.extend(
            [time.speed_up(), time.efficiency()].map(|own| number(own.map(|own| own.median))),
        );
        fields.join(",")
    };
    let mut out = format!(
        "name,group,size,ranks,threads,repeats,time_ns,min_ns,max_ns,ideal_ns,total_ns,speedup,efficiency,startup_ns,{}\n",
        Factors::ALL.map(|factor| factor.key).join(",")
    );
    for at in &study.sizes {
        let factors =
            Factors::ALL.map(|factor| number(at.factors.as_ref().map(factor.of))).join(",");
        out += &format!(
            "{},{},{factors}\n",
            row(JOB, "", at, &at.time, at.time.ns.median),
            whole(at.start_up_ns)
        );
    }
    for state in &study.states {
        for (at, own) in study.sizes.iter().zip(&state.sizes) {
            out += &row(
                state.subject.name(),
                state.subject.group(),
                at,
                &own.self_time,
                own.total_time.ns.median,
            );
            out += &",".repeat(1 + Factors::ALL.len());
            out.push('\n');
        }
    }
    out
}

//! A comparison as JSON.

use timed_state_report::json::Object;

use super::{Compared, Diff, Line, Subject};

impl Diff {
    pub(super) fn write_json(&self, object: &mut Object<'_>) {
        object
            .field("benchmark", Some(&self.name).filter(|name| !name.is_empty()))
            .field("regression", self.has_regression())
            .field("text", self.headline())
            .field("paired", self.are_paired && self.runs != [1, 1])
            .field("runs_needed", self.runs_needed())
            .field("remarks", &self.remarks);
        self.amounts.write_job(object);
        object.objects("states", &self.parts, |object, line| {
            line.write_json(object, &self.amounts);
            self.code.write(object, &line.subject);
        });
        let write = |object: &mut Object<'_>, key: &str, line: &Line| {
            object.object(key, |object| line.write_json(object, &self.amounts));
        };
        write(object, "wall", &Line { ns: self.undisturbed.ns, ..self.wall.clone() });
        write(object, "undisturbed", &self.undisturbed);
        for line in &self.sums {
            match line.subject {
                Subject::Cpu => write(object, "cpu", line),
                Subject::AllStates => write(object, "all_states", line),
                Subject::OutsideMpi => write(object, "outside_mpi", line),
                _ => {}
            }
        }
        object.object("account", |object| {
            for line in &self.sums {
                if let Subject::Account(_, key, _) = line.subject {
                    write(object, key, line);
                }
            }
        });
    }
}

impl Line {
    fn write_json(&self, object: &mut Object<'_>, amounts: &Compared) {
        object
            .field("name", self.subject.name())
            .field("group", self.subject.group())
            .field("verdict", self.verdict.word())
            .field("change", self.change.map(|change| change.figure))
            .field("change_low", self.change.map(|change| change.low))
            .field("change_high", self.change.map(|change| change.high));
        for (side, key) in ["old", "new"].into_iter().enumerate() {
            let Some(figures) = self.figures[side] else {
                object.field(key, None::<bool>);
                continue;
            };
            object.object(key, |object| {
                object
                    .field("calls", figures.calls)
                    .field("self_ns", figures.self_ns)
                    .field("undisturbed_ns", self.ns[side])
                    .field("total_ns", figures.total_ns)
                    .field("thread_ns", figures.thread_ns);
                object
                    .field("p50_ns", figures.p50_ns)
                    .field("p99_ns", figures.p99_ns)
                    .field("self_error_ns", figures.self_error_ns);
                amounts.write_state(object, &self.subject, side);
            });
        }
    }
}

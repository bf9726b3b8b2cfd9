//! The keys of the JSON report that tell of code.

use timed_state_profile::{Location, Stats};

use super::{Code, Scope};
use crate::View;
use crate::json::Object;

fn write_location<'a, 'b>(object: &'a mut Object<'b>, location: &Location) -> &'a mut Object<'b> {
    object.field("function", &*location.function).field("file", &*location.file);
    object.field("line", location.line).field("binary", &*location.binary)
}

fn write_lines(object: &mut Object<'_>, key: &str, code: &Code<'_>) {
    object.objects(key, code.lines(), |object, line| {
        write_location(object, line.location).field("self_ns", line.ns);
        object.field("error_ns", line.error_ns).field("samples", line.samples);
    });
}

impl View<'_> {
    /// Writes what a state or a path has of `code` and `call_sites`.
    pub(crate) fn write_code(&self, object: &mut Object<'_>, scope: Scope, stats: &Stats) {
        if self.has_samples() {
            write_lines(object, "code", &self.code(scope));
        }
        if !stats.by_site.as_slice().is_empty() {
            object.objects("call_sites", self.call_sites(stats), |object, site| {
                write_location(object, site.location).field("calls", site.calls);
                object.field("total_ns", site.total_ns);
            });
        }
    }

    /// Writes what the top of the report says of samples.
    pub fn write_untimed_code(&self, report: &mut Object<'_>) {
        if self.has_samples() {
            report.field("stack_samples", self.summary.stacks.samples());
            report.field("other_threads_ns", self.code(Scope::OtherThreads).whole_ns);
            write_lines(report, "untimed_code", &self.code_in_no_state());
        }
    }
}

//! The page's data for the account and the findings.

use timed_state_report::View;
use timed_state_report::json::Object;
use timed_state_report::text::printable;

pub(super) fn write(page: &mut Object<'_>, view: &View<'_>) {
    let rows = view.account().rows().into_iter().filter(|_| view.about_account().is_some());
    page.objects("account", rows, |out, (key, name, row)| {
        out.field("key", key).field("name", name).field("share", row.share);
        out.field("low", row.low).field("high", row.high);
    });
    page.objects("findings", view.findings(), |out, finding| {
        out.field("text", &*printable(&finding.text))
            .field("advice", &*printable(&finding.advice))
            .field("kind", finding.kind.key())
            .field("distorts", finding.kind.distorts())
            .field("ranks", &finding.ranks);
        if let Some(setting) = &finding.setting {
            out.field("setting", &*printable(setting));
        }
        if let Some(state) = &finding.state {
            out.field("state", &*printable(&state.label));
        }
        if let Some(path) = finding.call {
            out.object("call", |call| {
                call.field("path", path.0).field("label", &*printable(&view.path_label(path)));
            });
        }
    });
}

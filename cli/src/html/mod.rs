use timed_state_profile::Profile;
use timed_state_profile::report::{Table, View};

pub(crate) struct RankRow;

impl RankRow {
    pub(crate) fn of(_: &Profile) -> Self {
        Self
    }
}

pub(crate) fn render(view: &View<'_>, _: &[RankRow], _: &[Table]) -> String {
    format!("<pre>{}</pre>", view.frame(view.details()).replace('&', "&amp;").replace('<', "&lt;"))
}

//! The findings with which every report begins: why the run took as long as it did.

mod distortions;
mod growth;
mod hot_spots;
mod losses;
mod teams;

use timed_state_profile::{Arrange, PathId, StateId};

use crate::json::Object;
use crate::text::wrap;
use crate::{COLUMNS, Culprit, Finding, FindingKind, View};

const MAX_FINDINGS: usize = 5;

impl Finding {
    /// No finding lists more ranks than this.
    const MAX_RANKS: usize = 16;

    fn new(kind: FindingKind, share: f64, text: String, advice: impl Into<String>) -> Self {
        let (share, advice) = (share.clamp(0.0, 1.0), advice.into());
        Self {
            kind,
            share,
            text,
            advice,
            setting: None,
            state: None,
            function: None,
            call: None,
            ranks: Vec::new(),
        }
    }

    fn in_state(self, view: &View<'_>, id: Option<StateId>) -> Self {
        let name = id.map_or(crate::UNTIMED, |id| &view.summary.states[id].name).to_owned();
        Self { state: Some(Culprit { id, name, label: view.label_or_untimed(id) }), ..self }
    }

    fn in_function(self, function: Option<String>) -> Self {
        Self { function, ..self }
    }

    fn at_call(self, path: PathId) -> Self {
        Self { call: Some(path), ..self }
    }

    fn on_ranks(self, ranks: impl IntoIterator<Item = u32>) -> Self {
        Self { ranks: ranks.into_iter().take(Self::MAX_RANKS).collect(), ..self }
    }
}

impl View<'_> {
    /// Why the run took as long as it did. They cover all states, whatever the filter shows.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        self.findings.get_or_init(|| of(self.whole()))
    }
}

/// What distorts the figures comes first, since it could make any other finding false. A run that loses no
/// time to communication or to files gets its hot spots. What grows is always told, since no table shows it.
fn of(view: &View<'_>) -> Vec<Finding> {
    let by_share = |first: &Finding, second: &Finding| second.share.total_cmp(&first.share);
    let (mut findings, growing) = (distortions::of(view), growth::of(view));
    let mut reasons = losses::of(view);
    reasons.extend(teams::imbalance(view));
    if reasons.is_empty() {
        reasons = hot_spots::of(view);
    }
    reasons.extend(hot_spots::other_threads(view));
    reasons.arrange_by(by_share);
    reasons.truncate(MAX_FINDINGS.saturating_sub(findings.len() + growing.len()));
    reasons.extend(growing);
    reasons.arrange_by(by_share);
    findings.extend(reasons);
    findings
}

/// Appends `findings` as a numbered list.
pub(crate) fn render(findings: &[Finding], out: &mut String) {
    for (number, finding) in (1..).zip(findings) {
        let mut text = String::new();
        wrap(&mut text, &format!("{} {}", finding.text, finding.advice), COLUMNS - 3);
        for (at, line) in text.lines().enumerate() {
            *out += &if at == 0 { format!("{number}. {line}\n") } else { format!("   {line}\n") };
        }
        out.extend(finding.setting.iter().map(|setting| format!("{setting}\n")));
    }
}

pub(crate) fn write_json(findings: &[Finding], report: &mut Object<'_>) {
    report.objects("findings", findings, |object, finding| {
        let advice = [finding.advice.as_str()].into_iter().chain(finding.setting.as_deref());
        object.field("kind", finding.kind.key()).field("share", finding.share);
        object.field("text", &finding.text).field("advice", advice.collect::<Vec<_>>().join(" "));
        finding.state.as_ref().inspect(|state| _ = object.field("state", &state.name));
        finding.function.as_ref().inspect(|function| _ = object.field("function", function));
        if !finding.ranks.is_empty() {
            object.field("ranks", &finding.ranks);
        }
    });
}

//! The findings with which every report begins: why the run took as long as it did.

mod distortions;
mod growth;
mod hot_spots;
mod losses;
mod teams;

use timed_state_profile::{PathId, StateId};

use crate::json::Object;
use crate::text::wrap;
use crate::{COLUMNS, View};

const MAX_FINDINGS: usize = 5;

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// Ranks are missing, or did not finish.
    Incomplete,
    /// Threads waited for cores.
    Descheduled,
    /// Recording took a large part of the time.
    Overhead,
    /// The same ranks are always late, or the same threads of an OpenMP team.
    LoadImbalance,
    /// The late rank changes.
    Waiting,
    /// Moving data between ranks.
    Transfer,
    /// Reading and writing files.
    FileIo,
    /// Something gets slower or less even as the run goes on.
    Growing,
    /// A state with much self time.
    HotSpot,
    /// Much time in no state.
    Untimed,
}

impl FindingKind {
    /// Whether it makes the report's other figures doubtful.
    #[must_use]
    pub fn distorts(self) -> bool {
        matches!(self, Self::Incomplete | Self::Descheduled | Self::Overhead)
    }

    /// Its name in the JSON report.
    #[must_use]
    pub fn key(self) -> &'static str {
        match self {
            Self::Incomplete => "incomplete",
            Self::Descheduled => "descheduled",
            Self::Overhead => "overhead",
            Self::LoadImbalance => "load_imbalance",
            Self::Waiting => "waiting",
            Self::Transfer => "transfer",
            Self::FileIo => "file_io",
            Self::Growing => "growing",
            Self::HotSpot => "hot_spot",
            Self::Untimed => "untimed",
        }
    }
}

/// What a finding names as its cause.
#[derive(Clone, Debug)]
pub struct Culprit {
    /// `None` for time in no state.
    pub id: Option<StateId>,
    /// The state's name.
    pub name: String,
    /// How the finding's text calls it.
    pub label: String,
}

/// One reason why the run took as long as it did.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// How much of the run it accounts for, from 0 to 1.
    pub share: f64,
    /// What was found, in whole sentences.
    pub text: String,
    /// What to try.
    pub advice: String,
    /// A setting that the advice refers to. It is for pasting, so it must stay one line.
    pub setting: Option<String>,
    /// The state that caused it.
    pub state: Option<Culprit>,
    /// The MPI call path in which the time is lost.
    pub call: Option<PathId>,
    /// The ranks that caused it, the worst first.
    pub ranks: Vec<u32>,
}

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
            call: None,
            ranks: Vec::new(),
        }
    }

    fn in_state(self, view: &View<'_>, id: Option<StateId>) -> Self {
        let name = id.map_or(crate::UNTIMED, |id| &view.summary.states[id].name).to_owned();
        Self { state: Some(Culprit { id, name, label: view.label_or_untimed(id) }), ..self }
    }

    fn at_call(self, path: PathId) -> Self {
        Self { call: Some(path), ..self }
    }

    fn on_ranks(self, ranks: impl IntoIterator<Item = u32>) -> Self {
        Self { ranks: ranks.into_iter().take(Self::MAX_RANKS).collect(), ..self }
    }
}

/// What distorts the figures comes first, since it could make any other finding false. A run that loses no
/// time to communication or to files gets its hot spots. What grows is always told, since no table shows it.
pub(crate) fn of(view: &View<'_>) -> Vec<Finding> {
    let by_share = |first: &Finding, second: &Finding| second.share.total_cmp(&first.share);
    let (mut findings, growing) = (distortions::of(view), growth::of(view));
    let mut reasons = losses::of(view);
    reasons.extend(teams::imbalance(view));
    if reasons.is_empty() {
        reasons = hot_spots::of(view);
    }
    reasons.extend(hot_spots::other_threads(view));
    reasons.sort_by(by_share);
    reasons.truncate(MAX_FINDINGS.saturating_sub(findings.len() + growing.len()));
    reasons.extend(growing);
    reasons.sort_by(by_share);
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
        if !finding.ranks.is_empty() {
            object.field("ranks", &finding.ranks);
        }
    });
}

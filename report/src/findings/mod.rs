//! The findings with which every report begins: why the run took as long as it did.
//!
//! Each explains a part of the [account](crate::Account), so all their shares are of one whole. One rule picks them, and
//! one figure orders them.

mod distortions;
mod files;
mod growth;
mod hot_spots;
mod imbalance;
mod messages;
mod threads;

use timed_state_profile::{Arrange, PathId, StateId};

use crate::account::LARGE;
use crate::json::Object;
use crate::text::wrap;
use crate::{COLUMNS, Culprit, Finding, FindingKind, View};

const MAX_FINDINGS: usize = 5;
/// A loss can be removed whole, but code that does the program's work cannot. Tuning is taken to save this much of it.
const SAVED_BY_TUNING: f64 = 1.0 / 3.0;

impl Finding {
    /// No finding lists more ranks than this.
    const MAX_RANKS: usize = 16;

    fn new(kind: FindingKind, share: f64, text: String, advice: impl Into<String>) -> Self {
        let (share, advice) = (share.clamp(0.0, 1.0), advice.into());
        Self {
            kind,
            share,
            saving_ns: 0,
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

/// How a sentence says where time was spent.
fn within(view: &View<'_>, state: Option<StateId>) -> String {
    state.map_or(format!("in no state, {}", crate::UNTIMED), |state| {
        format!("in {}", view.label(state))
    })
}

/// Missing ranks come first, since they could make any other finding false. What grows is always told, since no
/// table shows it.
fn of(view: &View<'_>) -> Vec<Finding> {
    let account = view.account();
    // Ranks also wait for one that is busy with files.
    let for_files = files::waited_for(view);
    let imbalance = (account.imbalance - for_files).max(0.0);
    let in_turn = account.mpi_waiting.share - for_files - imbalance;
    // Too many threads wait for those that have no core, and one finding tells all of that.
    let has_cores = !view.summary.scheduling.is_crowded();
    let losses = [
        distortions::descheduled(view),
        distortions::overhead(view),
        files::io(view, for_files),
        files::formatting(view),
        imbalance::of(view, imbalance),
        messages::late_in_turn(view, in_turn),
        messages::transfer(view),
        threads::serial(view).filter(|_| has_cores),
        threads::waiting(view).filter(|_| has_cores),
    ];
    let (mut findings, spots) = (Vec::from_iter(losses.into_iter().flatten()), hot_spots::of(view));
    findings.retain(|finding| finding.share >= LARGE);
    let stands_out =
        |&(at, spot): &(usize, &Finding)| spot.share >= LARGE || (at == 0 && findings.is_empty());
    let spots: Vec<_> =
        spots.iter().enumerate().filter(stands_out).map(|(_, it)| it.clone()).collect();
    let (mut first, growing) = (Vec::from_iter(distortions::incomplete(view)), growth::of(view));

    let rank = |findings: &mut Vec<Finding>| {
        for finding in findings.iter_mut() {
            let is_work = matches!(finding.kind, FindingKind::HotSpot | FindingKind::Untimed);
            let saved = finding.share * if is_work { SAVED_BY_TUNING } else { 1.0 };
            finding.saving_ns = (saved * view.run_ns() as f64) as u64;
        }
        findings.arrange_by_key(|finding| std::cmp::Reverse(finding.saving_ns));
    };
    // A serial section is its own hot spot.
    let is_told = |spot: &Finding| {
        let place = |it: &Finding| (it.state.as_ref().map(|state| state.id), it.function.clone());
        findings.iter().any(|it| it.kind == FindingKind::Serial && place(it) == place(spot))
    };
    let spots: Vec<_> = spots.into_iter().filter(|spot| !is_told(spot)).collect();
    findings.extend(spots);
    rank(&mut findings);
    findings.truncate(MAX_FINDINGS.saturating_sub(first.len() + growing.len()));
    findings.extend(growing);
    rank(&mut findings);
    first.extend(findings);
    first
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
        object.field("saving_ns", finding.saving_ns);
        object.field("text", &finding.text).field("advice", advice.collect::<Vec<_>>().join(" "));
        finding.state.as_ref().inspect(|state| _ = object.field("state", &state.name));
        finding.function.as_ref().inspect(|function| _ = object.field("function", function));
        if !finding.ranks.is_empty() {
            object.field("ranks", &finding.ranks);
        }
    });
}

//! A backend of one's own: it prints a legend as states become known, and the costliest at the end.

use timed_state::{Backend, Snapshot, State, StateInfo, timed_state};

struct Legend;

impl Backend for Legend {
    fn describe(&mut self, state: &StateInfo) {
        println!(
            "{:>2} {} {}/{} ({}:{})",
            state.id, state.color, state.group, state.name, state.file, state.line
        );
    }

    fn finish(&mut self, profile: &Snapshot) {
        if let Some((state, totals)) = profile.states().max_by_key(|(_, totals)| totals.self_time())
        {
            println!("costliest: {}, with {:?}", state.name, totals.self_time());
        }
    }
}

#[timed_state(color = "#1f77b4")]
fn downward_pass(levels: u32) -> f64 {
    let translate = |level: u32| {
        let _level = State::new("fmm", format!("M2L level {level}")).enter();
        (0..8_u32.pow(level)).map(|cell| f64::from(cell).sqrt()).sum::<f64>()
    };
    (1..=levels).map(translate).sum()
}

fn main() {
    timed_state::builder().no_report().backend(Legend).init();
    println!("potential: {:.1}", downward_pass(6));
}

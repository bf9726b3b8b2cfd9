//! Sharing out the time in which the CPU clocks were not read.

use timed_state_core::recorder::Reader;
use timed_state_core::recorder::thread_list::ThreadList;
use timed_state_profile::{Crew, PathId, Tree};

/// Lengthens the phases by `unread_ns` in all, each as far as its calls have taken longer than was measured.
pub(super) fn share_out(crew: &mut Crew, unread_ns: u64, threads: &ThreadList, ns_per_tick: f64) {
    let measured_ns: u64 = crew.phases.values().map(|phase| phase.wall_ns).sum();
    let mut lacking = vec![0.0; crew.phases.len()];
    // Reading the threads once more is only worth it where the phases differ in more than their length.
    let is_lively =
        |it: &timed_state_profile::Phase| 20 * (it.others_cpu_ns + it.off_core_ns()) > it.wall_ns;
    if 50 * unread_ns > measured_ns && crew.phases.values().any(is_lively) {
        let mut totals = Tree::<f64>::default();
        let place = |states: &Vec<_>| {
            states.iter().fold(None, |parent, &it| Some(totals.child(parent, it)))
        };
        let paths: Vec<Option<PathId>> = crew.phases.keys().map(place).collect();
        threads.read_out(Reader::Checkpoint, &mut |thread| {
            for (path, node) in
                totals.graft(&thread.tree, |it| it).into_iter().zip(thread.tree.nodes())
            {
                totals[path] += node.value.total_ns as f64 * ns_per_tick;
            }
        });
        // A phase has its path's total, without those of the phases below it.
        let whole = (measured_ns + unread_ns) as f64;
        lacking = paths.iter().map(|path| path.map_or(whole, |path| totals[path])).collect();
        let phase_of: std::collections::HashMap<_, _> = paths.iter().copied().zip(0..).collect();
        for &path in paths.iter().flatten() {
            let mut above = totals.upward(path).skip(1).map(Some).chain([None]);
            above
                .find_map(|it| phase_of.get(&it))
                .inspect(|&&at: &&usize| lacking[at] -= totals[path]);
        }
        lacking
            .iter_mut()
            .zip(crew.phases.values())
            .for_each(|(ns, it)| *ns = (*ns - it.wall_ns as f64).max(0.0));
    }
    let all: f64 = lacking.iter().sum();
    for (phase, own) in crew.phases.values_mut().zip(lacking) {
        let share =
            if all > 0.0 { own / all } else { phase.wall_ns as f64 / measured_ns.max(1) as f64 };
        phase.scale(1.0 + share * unread_ns as f64 / phase.wall_ns.max(1) as f64);
    }
}

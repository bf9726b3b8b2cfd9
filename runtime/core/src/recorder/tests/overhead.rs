//! Our own time is in no state's, and is all accounted for.

use super::Script;
use crate::recorder::costs::{Cost, Costs};
use crate::recorder::ledger::Reader;
use crate::recorder::local::Suspension;

#[test]
fn batches_and_new_paths_are_in_no_call_s_length() {
    for seed in 0..2 {
        let script = Script::with_cost(10, seed);
        for step in 0..5000 {
            script.call(0, 1, || {
                (0..4).for_each(|leaf| {
                    script.call(1 + (step / 10 + leaf) % 300, 1, || script.work(25))
                })
            });
        }
        let read_out = script.read_out(Reader::Program);
        let parent = &read_out.tree.nodes()[0].value;
        assert_eq!([parent.durations.min(), parent.durations.max(), parent.self_ns], [100, 100, 0]);
        // Each callee reads the clock twice, and one of those readings lies outside it.
        assert_eq!(parent.overhead_ns, 5000 * (10 + 4 * 10));
        assert!(
            (script.elapsed() - script.worked.get()).abs_diff(read_out.overhead.or_zero()) <= 30
        );
    }
}

#[test]
fn other_work_of_ours_is_left_out_of_an_open_call_while_it_goes_on_and_afterwards() {
    let script = Script::new();
    let call = script.at(0).function(0);
    let suspension = script.at(100).slot.with_ledger(|_| ()).and_then(|()| Suspension::begin());
    script.at(5000);
    let during = script
        .slot
        .read(|ledger| ledger.read_out(&script.slot.stack, script.started, Reader::Program));
    drop(suspension);
    script.at(5010).end(call);
    let (during, after) = (during.unwrap().0, script.read_out(Reader::Program));
    assert_eq!(
        [&during, &after].map(|read_out| read_out.tree.nodes()[0].value.total_ns),
        [100, 110]
    );
    assert_eq!(
        [during.overhead.0, after.overhead.0, during.open[0].open_ns as i64],
        [4900, 4900, 5000]
    );
}

#[test]
fn overhead_that_was_not_there_is_given_back_and_nothing_is_negative() {
    let (script, cost) = (Script::new(), Cost { whole: 40.0, inner: 15.0 });
    let suspension = Suspension::begin();
    script.slot.open(Costs { timed: cost, ..Costs::default() }, 1);
    drop(suspension);
    for _ in 0..100 {
        script.call(0, 1, || {
            script.call(1, 1, || script.work(5));
            script.call(2, 1, || script.work(115));
        });
    }
    let read_out = script.read_out(Reader::Program);
    let times: Vec<_> = read_out
        .tree
        .nodes()
        .iter()
        .map(|node| [node.value.total_ns, node.value.self_ns])
        .collect();
    assert_eq!(times, [[10_000, 0], [0, 0], [10_000, 10_000]]);
    assert!(read_out.overhead.or_zero() <= 2000);
}

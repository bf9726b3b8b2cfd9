use std::time::Duration;

use timed_state::{Role, TimedAlloc, snapshot, timed};
use timed_state_native_tests::{contend, others, tally};

#[global_allocator]
static ALLOCATOR: TimedAlloc<mimalloc::MiMalloc> = TimedAlloc::new(mimalloc::MiMalloc);

#[test]
fn all_twenty_openmp_routines_are_timed_and_answer_as_before() {
    assert_eq!(timed!("kernel", (contend(), others())), (22, 1));
    let in_c = snapshot();
    let routines: Vec<_> =
        in_c.states().filter(|(state, _)| state.name.starts_with("omp_")).collect();
    assert_eq!(routines.iter().filter(|(_, totals)| totals.calls() > 0).count(), 20, "{in_c}");
    assert_eq!(routines.iter().filter(|(state, _)| state.role == Role::Lock).count(), 10);
    let set_lock = in_c.find("omp_set_lock").unwrap();
    assert!(set_lock.calls() == 4 && set_lock.total() >= Duration::from_millis(40), "{in_c}");
    assert!(in_c.paths().any(|(path, _)| match path[..] {
        [kernel, region, routine] => {
            kernel.name == "kernel"
                && region.name.starts_with("omp parallel")
                && routine.name == "omp_set_lock"
        }
        _ => false,
    }));

    assert_eq!(tally(), 3);
    assert_eq!((snapshot() - in_c).find("omp_set_lock").unwrap().calls(), 3);
}

#[test]
fn mimalloc_can_be_wrapped() {
    let cells = timed!("grid", std::hint::black_box(vec![1.0_f64; 1000]));
    let grid = snapshot().find("grid").unwrap();
    assert_eq!((grid.allocs(), grid.alloc_bytes(), cells.len()), (1, 8000, 1000));
}

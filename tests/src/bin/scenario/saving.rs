use std::time::Duration;

use timed_state::{State, timed};

use crate::{leaf, nap, outer};

crate::scenarios![
    endless,
    hangs_after_solving,
    hangs_in_allreduce,
    hangs_in_mesh,
    until_stdin_closes,
    placed_by_code,
    counts_threads,
    starts_a_helper
];

fn endless() {
    let states: Vec<_> =
        (0..200).map(|number| State::new("many", format!("state {number}"))).collect();
    outer(|| {
        loop {
            states.iter().for_each(|state| timed!(state, leaf()))
        }
    });
}

fn hangs_in_allreduce() {
    timed!("solve", timed!("allreduce", std::thread::sleep(Duration::MAX)));
}

fn hangs_after_solving() {
    timed!("solve", timed!("allreduce", ()));
    std::thread::sleep(Duration::MAX);
}

fn hangs_in_mesh() {
    timed!("solve", timed!("read_mesh", std::thread::sleep(Duration::MAX)));
}

fn until_stdin_closes() {
    outer(|| _ = std::io::stdin().read_line(&mut String::new()));
    nap(30);
}

fn placed_by_code() {
    leaf();
    nap(50);
    timed_state::builder().no_report().rank(2, 3).job("mine").init();
}

fn counts_threads() {
    leaf();
    println!("{}", std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count));
}

fn starts_a_helper() {
    let mut helper = std::process::Command::new(std::env::current_exe().unwrap());
    helper.envs(std::env::var("HELPER_RANK").map(|rank| ("PMI_RANK", rank)));
    outer(|| assert!(helper.arg("recursion").status().unwrap().success()));
}

//! Making threads and processes share a core.

/// Confines the calling thread, and all that it starts, to the first core that it may use.
pub fn pin_to_first() -> usize {
    let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let first = list.trim().split(['-', ',']).next().unwrap().parse().unwrap();
    pin_to(first);
    first
}

/// The same for `core`. Only Linux has the means.
pub fn pin_to(core: usize) {
    let thread = std::fs::read_link("/proc/thread-self").unwrap();
    let mut taskset = crate::command("taskset");
    crate::Ran::of(taskset.args(["-pc", &core.to_string()]).arg(thread.file_name().unwrap())).ok();
}

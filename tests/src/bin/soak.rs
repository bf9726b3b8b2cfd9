//! `soak CALLS`: makes that many calls while threads come and go, and snapshots, filter changes and
//! checkpoints go on. Every call must be counted, in memory and on disk, and memory must stay flat.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use timed_state::{snapshot, timed_state};
use timed_state_profile::file::{EXTENSION, Reader};
use timed_state_profile::{Ending, Profile, Thread};

/// Each round starts two threads.
const ROUNDS: u64 = 2000;
/// By then the list of ended threads is full.
const WARM: u64 = ROUNDS / 5;
const MAX_GROWTH_KIB: u64 = 8 << 10;

#[timed_state]
fn leaf() {}

#[timed_state]
fn flickers() {}

#[timed_state]
fn batch(calls: u64) {
    for call in 0..calls {
        leaf();
        if call % 1000 == 0 {
            flickers();
        }
    }
}

/// `None` where there is no `/proc`.
fn resident_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}

fn saved(folder: &Path) -> Option<Profile> {
    let mut files = fs::read_dir(folder).ok()?.map(|entry| entry.unwrap().path());
    let file = files.find(|path| path.extension().is_some_and(|found| found == EXTENSION))?;
    Some(Reader::default().open(&file).expect("a checkpoint is always whole"))
}

fn leaves(profile: &Profile) -> u64 {
    profile.sum(|state| state.name == "leaf").calls
}

fn disturb(done: &AtomicBool, folder: &Path) {
    let (mut snapshots, mut checkpoints, mut in_memory, mut on_disk) = (0, 0, 0, 0);
    while !done.load(Ordering::Relaxed) {
        timed_state::set_filter(["-flickers", ""][snapshots % 2]).unwrap();
        let written = saved(folder).map_or(on_disk, |profile| leaves(&profile));
        let counted = snapshot().find("leaf").unwrap().calls();
        assert!(on_disk <= written && written <= counted && in_memory <= counted);
        checkpoints += u32::from(written > on_disk);
        (snapshots, in_memory, on_disk) = (snapshots + 1, counted, written);
        thread::sleep(Duration::from_millis(10));
    }
    println!("{snapshots} snapshots and filter changes, {checkpoints} checkpoints seen");
}

fn record(calls: u64, folder: &Path) {
    let interval = Duration::from_millis(100);
    timed_state::builder().no_report().dir(folder).checkpoints(interval, interval).init();
    let (done, share) = (AtomicBool::new(false), calls / ROUNDS / 3);
    let (mut early, mut late) = (None, None);
    thread::scope(|scope| {
        scope.spawn(|| disturb(&done, folder));
        for round in 0..ROUNDS {
            let helpers = [(); 2].map(|()| thread::spawn(move || batch(share)));
            batch(share);
            helpers.into_iter().for_each(|helper| helper.join().unwrap());
            if round == WARM {
                early = resident_kib();
            }
        }
        batch(calls - 3 * share * ROUNDS);
        late = resident_kib();
        done.store(true, Ordering::Relaxed);
    });
    if let Some((early, late)) = early.zip(late) {
        println!("resident: {early} KiB after a fifth, {late} KiB at the end");
        assert!(late <= early + MAX_GROWTH_KIB);
    }
    let end = snapshot();
    assert_eq!(end.find("leaf").unwrap().calls(), calls);
    assert_eq!(end.find("batch").unwrap().calls(), 3 * ROUNDS + 1);
}

fn main() {
    let count = env::args().nth(1).expect("usage: soak CALLS");
    let calls = count.parse().expect("CALLS is a whole number");
    // The last save comes at exit, so a child records and its parent reads.
    if let Some(folder) = env::args_os().nth(2) {
        return record(calls, folder.as_ref());
    }
    let folder = tempfile::tempdir().unwrap();
    let child = Command::new(env::current_exe().unwrap())
        .env_clear()
        .arg(count)
        .arg(folder.path())
        .status();
    assert!(child.unwrap().success());
    let profile = saved(folder.path()).expect("the run is saved");
    assert_eq!((profile.ending, leaves(&profile)), (Ending::Finished, calls));
    // The thread that disturbs enters no state, so its work stands in an entry that is no thread's.
    let threads = profile.threads.iter().filter(|thread| thread.number != Thread::POOL);
    assert_eq!(threads.map(|thread| thread.count()).sum::<u64>(), 2 * ROUNDS + 1);
    println!("{calls} calls on {} threads, all counted and saved", 2 * ROUNDS + 1);
}

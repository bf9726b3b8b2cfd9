//! The feature `io` in a Rust program.

use std::fs::{self, File};
use std::io::Write;

use timed_state::{snapshot, timed};

#[test]
fn the_standard_library_s_calls_are_timed_below_their_caller() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("restart.bin");
    timed!("checkpoint", {
        let mut file = File::create(&path).unwrap();
        (0..300).for_each(|_| file.write_all(&[7; 100]).unwrap());
        file.sync_data().unwrap();
    });
    assert_eq!(timed!("restart", fs::read(&path).unwrap()), [7; 30_000]);

    let profile = snapshot();
    let calls = |names: [&str; 2]| {
        let is_it = |path: &[&timed_state::StateInfo]| path.iter().map(|it| &it.name).eq(names);
        profile.paths().find(|(path, _)| is_it(path)).map_or(0, |(_, totals)| totals.calls())
    };
    assert_eq!(
        ["open", "write", "fdatasync", "close"].map(|call| calls(["checkpoint", call])),
        [1, 300, 1, 1],
        "{profile}"
    );
    assert!(calls(["restart", "read"]) > 0, "{profile}");
}

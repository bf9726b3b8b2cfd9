use std::fs;

use crate::Folder;

#[test]
fn a_bad_file_is_named_with_its_cause_and_the_others_still_report() {
    let folder = Folder::new();
    folder.run_ranks(&["plain", "plain"]);
    let file = folder.files().remove(1);
    let whole = fs::read(&file).unwrap();
    let changed =
        |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    let end = whole.len() - 1;
    for (bytes, cause) in [
        (whole[..end].to_vec(), "is cut short"),
        (Vec::new(), "is cut short"),
        (changed(end, &[!whole[end]]), "checksum does not match"),
        (changed(8, &[9]), "format version 9"),
        (changed(12, &[0xff; 4]), "claims 4294967295 bytes in a section"),
        (b"<html>".to_vec(), "is not a timed-state profile"),
    ] {
        fs::write(&file, bytes).unwrap();
        let ran = folder.cli("report --format json").ok();
        assert!(
            ran.stderr.contains(cause)
                && ran.stderr.contains(file.file_name().unwrap().to_str().unwrap()),
            "{}",
            ran.stderr
        );
        let report = ran.report();
        assert_eq!(
            (&report.0["complete"], &report.0["missing_ranks"][0], report.get("leaf", "calls")),
            (&false.into(), &1.into(), 1001)
        );
    }
}

#[test]
fn copies_and_other_files_do_not_change_the_report() {
    let folder = Folder::new();
    folder.run_ranks(&["plain"]);
    fs::copy(&folder.files()[0], folder.0.path().join("copy.tsp")).unwrap();
    fs::write(folder.0.path().join("notes.txt"), "notes").unwrap();
    let report = folder.report();
    assert_eq!((&report.0["complete"], report.get("leaf", "calls")), (&true.into(), 1001));
}

#[test]
fn nothing_to_read_is_an_error_that_says_why() {
    let folder = Folder::new();
    let error = || Some(folder.cli("report")).filter(|ran| ran.code == Some(2)).unwrap().stderr;
    assert!(error().contains("holds no saved run"));
    fs::write(folder.0.path().join("tour.tsp"), "NAME: berlin52").unwrap();
    assert!(error().contains("tour.tsp is not a timed-state profile"));
    fs::remove_dir_all(folder.path()).unwrap();
    assert!(error().contains("cannot read the folder"));
}

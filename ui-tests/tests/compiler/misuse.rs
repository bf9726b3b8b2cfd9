//! One file in `ui/` for each mistake. `TRYBUILD=overwrite` rewrites the expected messages.

use std::fs;

#[test]
#[ignore = "needs the registry, and the wording of one compiler version"]
fn messages() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
fn each_mistake_gives_one_error() {
    let files = fs::read_dir("tests/ui").unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files.filter(|path| path.extension().unwrap() == "rs").collect();
    assert!(!cases.is_empty());
    for case in cases {
        let output = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let count = |level| output.lines().filter(|line| line.starts_with(level)).count();
        assert_eq!((count("error"), count("warning")), (1, 0), "{}", case.display());
    }
}

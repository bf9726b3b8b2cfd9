//! Nobody's data is lost, and the program's result stays as it is.

use std::fs::{self, File};

use timed_state_tests::Ran;

use crate::{Folder, cli, run, scenario};

impl Folder {
    /// Runs a scenario with this as its working folder.
    pub(crate) fn inside(&self, name: &str, variables: &[(&str, &str)]) -> Ran {
        Ran::of(scenario(name, variables).current_dir(self.path())).ok()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A log that holds a line already, opened as a shell's `>>` or, after an `echo`, its `>` leaves it.
    fn log(&self, appends: bool) -> File {
        let path = self.0.path().join("job.log");
        let mut file = File::create(&path).unwrap();
        std::io::Write::write_all(&mut file, b"earlier\n").unwrap();
        if appends { File::options().append(true).open(path).unwrap() } else { file }
    }
}

#[test]
fn a_report_to_a_redirected_stream_follows_what_the_log_holds() {
    for (path, appends) in ["/dev/stdout", "/dev/stderr", "/dev/fd/1", "job.log"]
        .into_iter()
        .flat_map(|path| [(path, true), (path, false)])
    {
        let folder = Folder::new();
        let (log, mut program) =
            (folder.log(appends), scenario("prints", &[("REPORT_FILE", path)]));
        Ran::of(program.current_dir(folder.path()).stdout(log.try_clone().unwrap()).stderr(log))
            .ok();
        assert!(
            folder.read("job.log").starts_with("earlier\nresult 42\ntimed-state: scenario"),
            "{path}"
        );
        assert_eq!(folder.names(), ["job.log"]);
    }
}

#[test]
fn every_report_is_kept_and_the_newest_has_the_name() {
    let folder = Folder::new();
    for name in ["plain", "recursion", "prints"] {
        assert_eq!(
            folder.inside(name, &[("REPORT_FILE", "report.json"), ("REPORT", "json")]).stderr,
            ""
        );
    }
    let scenario_of = |file| {
        serde_json::from_str::<serde_json::Value>(&folder.read(file)).unwrap()["command"][1].clone()
    };
    assert_eq!(
        ["report.json.1", "report.json.2", "report.json"].map(scenario_of),
        ["plain", "recursion", "prints"]
    );
}

#[test]
fn processes_that_end_at_once_lose_no_report() {
    let folder = Folder::new();
    std::thread::scope(|scope| {
        (0..12)
            .for_each(|_| _ = scope.spawn(|| folder.inside("prints", &[("REPORT_FILE", "report")])))
    });
    let all: String = folder.names().iter().map(|name| folder.read(name)).collect();
    assert_eq!(all.matches("timed-state: scenario").count(), 12);
}

#[test]
fn placeholders_give_each_process_its_own_paths() {
    let folder = Folder::new();
    let launch =
        [("$SLURM_JOB_ID", "77"), ("$PMI_RANK", "3"), ("$PMI_SIZE", "4"), ("REPORT", "json")];
    folder.inside(
        "prints",
        &[&launch[..], &[("REPORT_FILE", "r-%j-%r-100%%-%d"), ("DIR", "run-%j")]].concat(),
    );
    assert_eq!(folder.names(), ["r-77-3-100%-%d", "run-77"]);
    assert!(folder.read("r-77-3-100%-%d").contains("covers rank 3 only"));

    let folder = Folder::new();
    let child = scenario("prints", &[("DESCRIBE", "%h-%p"), ("REPORT", "json")])
        .current_dir(folder.path())
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let (pid, report) = (child.id(), Ran::from(child.wait_with_output().unwrap()).report());
    assert_eq!(folder.names(), [format!("{}-{pid}", report.0["host"].as_str().unwrap())]);
}

#[test]
fn relative_paths_start_where_the_program_did() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("elsewhere")).unwrap();
    folder.inside(
        "changes_folder",
        &[("REPORT_FILE", "report"), ("DIR", "run"), ("DESCRIBE", "states")],
    );
    assert_eq!(folder.names(), ["elsewhere", "report", "run", "states"]);
}

#[test]
fn a_descriptor_that_the_program_closes_and_reuses_gets_none_of_ours() {
    let folder = Folder::new();
    let variables = [
        ("DIR", "."),
        ("TRACE", "1"),
        ("DESCRIBE", "states"),
        ("REPORT", "off"),
        ("CHECKPOINT", "off"),
    ];
    assert_eq!(folder.inside("reuses_descriptors", &variables).stderr, "");
    assert_eq!(folder.read("result.txt"), "x".repeat(600));
    assert_eq!(folder.traced("leaf"), (100_000, 0));
    assert!(folder.read("states").contains("\"late\""));
}

#[test]
fn a_backend_may_panic_in_any_method() {
    let ran = run("has_panicking_backends", &[]).ok();
    assert_eq!((&*ran.stdout, ran.warnings().len()), ("result 42\n", 5), "{}", ran.stderr);
    assert!(ran.stderr.contains("timed-state: scenario"));
}

#[test]
fn the_command_overwrites_neither_its_input_nor_a_log() {
    let folder = Folder::new();
    folder.inside("plain", &[("DIR", "."), ("TRACE", "1")]);
    let (profile, link) = (folder.files().remove(0), folder.0.path().join("link"));
    std::os::unix::fs::symlink(&profile, &link).unwrap();
    for input in [profile, folder.files_ending("tst").remove(0), link] {
        let before = fs::read(&input).unwrap();
        for line in ["report", "export --format folded", "export --format perfetto", "waits"] {
            let ran = folder.cli(&format!("{line} -o {}", input.display()));
            assert!(
                ran.code == Some(2) && ran.stderr.contains("a file of a saved run"),
                "{}",
                ran.stderr
            );
        }
        assert_eq!(fs::read(input).unwrap(), before);
    }
    Ran::of(cli().args(["report", folder.path(), "-o", "/dev/stdout"]).stdout(folder.log(true)))
        .ok();
    assert!(folder.read("job.log").starts_with("earlier\ntimed-state: scenario"));
}

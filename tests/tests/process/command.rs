use std::process::Stdio;

use timed_state_profile::file;
use timed_state_tests::{Doomed, Ran, python, wait_until};

use crate::{Folder, cli};

/// Three ranks that entered different states; the last also has ids of its own.
fn three_ranks() -> Folder {
    let folder = Folder::new();
    folder.run_ranks(&["plain", "plain", "odd_names"]);
    folder
}

#[test]
fn ranks_merge_by_identity() {
    let folder = three_ranks();
    let report = folder.report();
    assert_eq!(
        (&report.0["ranks"], &report.0["complete"], report.get("leaf", "calls")),
        (&3.into(), &true.into(), 2007)
    );
    let totals = [0, 1].map(|rank| {
        folder
            .cli(&format!("report --format json --ranks {rank}"))
            .ok()
            .report()
            .get("nap", "total_ns")
    });
    let spread = &report.state("nap")["by_rank"];
    let expected = [
        2,
        0,
        (totals[0] + totals[1]) / 3,
        totals[0].max(totals[1]),
        u64::from(totals[1] > totals[0]),
    ];
    assert_eq!(
        ["ranks", "min_ns", "mean_ns", "max_ns", "slowest_rank"]
            .map(|key| spread[key].as_u64().unwrap()),
        expected
    );
    assert_eq!(spread["slowest_host"], report.0["host"]);
}

#[test]
fn views_select_and_break_down() {
    let folder = three_ranks();
    let report = |options: &str| {
        folder.cli(&format!("report --format json --ranks 0-1 {options}")).ok().report()
    };
    assert_eq!(report("--filter nap").paths(), ["outer: 2", "outer > nap: 2"]);
    assert_eq!(report("--depth 1").paths(), ["leaf: 2", "outer: 2"]);
    assert_eq!(report("--sort name").0["tree"][0]["name"], "leaf");
    assert_eq!(report("--by rank").0["parts"][1]["rank"], 1);
    let (groups, states) = (report("--by group"), report("--sort self"));
    assert_eq!(groups.get("scenario", "calls"), 2006);
    let roots = states.get("outer", "total_ns") + states.path("leaf")["total_ns"].as_u64().unwrap();
    // Each path's time is rounded to a nanosecond.
    assert!(groups.get("scenario", "total_ns").abs_diff(roots) <= 8);

    assert!(folder.cli("report --by thread").ok().stdout.contains("thread 0 (scenario)"));
    let never = folder.cli("report --never-entered").ok().stdout;
    assert!(never.contains("in_another_crate") && !never.contains("\nleaf"), "{never}");
    for line in ["report", "report --format flat", "report --by rank", "report --by group", "top"] {
        let text = folder.cli(line).ok().stdout;
        assert!(
            !text.contains('\x1b') && text.lines().all(|line| line.chars().count() <= 100),
            "{text}"
        );
    }
}

#[test]
fn csv_parses_and_holds_no_formula() {
    let folder = three_ranks();
    for (line, name) in [("report --format csv", 0), ("report --format csv --by thread", 3)] {
        let text = folder.cli(line).ok().stdout;
        let rows: Vec<_> =
            csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
        let calls = |wanted| {
            rows.iter()
                .filter(|row| &row[name] == wanted)
                .map(|row| row[name + 5].parse::<u64>().unwrap())
                .sum::<u64>()
        };
        assert_eq!([calls("leaf"), calls("'=1+1"), calls("semi;colon, comma")], [2007, 1, 1]);
    }
}

#[test]
fn top_shows_the_odd_rank_of_a_hung_job_alive_and_dead() {
    let folder = Folder::new();
    let start = |rank| {
        Doomed(
            folder
                .rank(
                    if rank == 2 { "hangs_in_mesh" } else { "hangs_in_allreduce" },
                    rank,
                    5,
                    &[("CHECKPOINT", "10ms")],
                )
                .spawn()
                .unwrap(),
        )
    };
    let ranks: Vec<_> = (0..4).map(start).collect();
    let shows_all = || {
        let top = folder.cli("top --once").stdout;
        [
            "\n3 ranks in solve > allreduce for ",
            "ranks 0-1, 3; checkpoint ",
            "\nrank 2 in solve > read_mesh for ",
            "no checkpoint from rank 4",
        ]
        .iter()
        .all(|part| top.contains(part))
    };
    wait_until(shows_all);
    drop(ranks);
    assert!(shows_all());

    // The same job as it would be if rank 1 had died a minute before the others.
    let path = &folder.files()[1];
    let mut profile = file::Reader::default().read(std::fs::File::open(path).unwrap()).unwrap();
    assert_eq!(profile.next_checkpoint_ns, 10_000_000);
    profile.taken_unix_ns -= 60_000_000_000;
    std::fs::write(path, file::encode(&profile)).unwrap();
    let top = folder.cli("top --once").ok().stdout;
    let mut from_rank_1 =
        top.lines().skip_while(|line| !line.starts_with("rank 1 in solve > allreduce"));
    assert!(from_rank_1.nth(1).is_some_and(|line| line.contains("old, and overdue")), "{top}");
    assert!(top.contains("ranks 0, 3; checkpoint"), "{top}");

    let report = folder.cli("report").ok().stdout;
    assert!(
        report.contains("missing rank 4") && report.contains("unfinished ranks 0-3"),
        "{report}"
    );
}

#[test]
fn inferno_draws_the_folded_stacks() {
    let folder = three_ranks();
    let folded = folder.cli("export --format folded").ok().stdout;
    let mut svg = Vec::new();
    let mut options = inferno::flamegraph::Options::default();
    options.min_width = 0.0;
    inferno::flamegraph::from_lines(&mut options, folded.lines(), &mut svg).unwrap();
    let (svg, report) = (String::from_utf8(svg).unwrap(), folder.report());
    let whole = report.0["thread_ns"].as_u64().unwrap();
    assert!(
        svg.contains(&format!("total_samples=\"{whole}\""))
            && svg.contains("<title>(untimed) (")
            && svg.contains("<title>semi:colon, comma (")
    );
}

#[test]
#[ignore = "needs the Python packages in tests/readers/requirements.txt"]
fn python_reads_the_interval_log() {
    let folder = three_ranks();
    let log = format!("{}/run.hlog", folder.path());
    folder.cli(&format!("export --format hlog -o {log}")).ok();
    let read: serde_json::Value = serde_json::from_str(&python("hlog.py", &[&log])).unwrap();
    assert_eq!(
        (&read["scenario/leaf"]["count"], &read["odd/semi;colon__comma"]["count"]),
        (&2007.into(), &1.into())
    );
    let longest = folder.report().get("nap", "max_ns");
    assert!(read["scenario/nap"]["max"].as_u64().unwrap().abs_diff(longest) < longest / 100);
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let folder = three_ranks();
    for arguments in [
        &["report", folder.path()][..],
        &["export", folder.path(), "--format=hlog"],
        &["completions", "zsh"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Ran::of(cli().args(arguments).stdout(Stdio::from(writer))).ok().stderr, "");
    }
    assert!(Ran::of(cli().args(["completions", "bash"])).ok().stdout.contains("--never-entered"));
}

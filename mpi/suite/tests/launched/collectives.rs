//! The bytes of collective, one-sided and file calls.

use timed_state_mpi_suite::Ended;

use crate::c;

/// A call without its `MPI_`, and what each of three ranks sends and receives in it.
type Expected = (&'static str, [(u64, u64); 3]);

const COLLECTIVES: &[Expected] = &[
    ("Barrier", [(0, 0); 3]),
    ("Bcast", [(0, 20), (20, 0), (0, 20)]),
    ("Gather", [(8, 0), (8, 24), (8, 0)]),
    ("Gatherv", [(4, 0), (8, 24), (12, 0)]),
    ("Scatter", [(0, 8), (24, 8), (0, 8)]),
    ("Scatterv", [(0, 4), (24, 8), (0, 12)]),
    ("Reduce", [(16, 0), (16, 16), (16, 0)]),
    ("Allreduce", [(16, 16); 3]),
    ("Scan", [(16, 16); 3]),
    ("Exscan", [(16, 0), (16, 16), (16, 16)]),
    ("Allgather", [(8, 24); 3]),
    ("Allgatherv", [(4, 24), (8, 24), (12, 24)]),
    ("Alltoall", [(24, 24); 3]),
    ("Alltoallv", [(24, 24), (36, 36), (48, 48)]),
    ("Alltoallw", [(18, 18), (36, 36), (54, 54)]),
    ("Reduce_scatter", [(24, 4), (24, 8), (24, 12)]),
    ("Reduce_scatter_block", [(24, 8); 3]),
];

fn run(scenario: &str) -> Ended {
    c(3, "collectives.c", scenario).run().ok()
}

/// Checks each call and its non-blocking form.
fn check(scenario: &str, expected: &[Expected]) {
    let job = run(scenario);
    let report = job.report();
    for (name, bytes) in expected {
        for name in [format!("MPI_{name}"), format!("MPI_I{}", name.to_lowercase())] {
            assert_eq!(job.bytes(&name), bytes, "{name}");
            assert_eq!(report.get(&name, "calls"), 3, "{name}");
        }
    }
    assert_eq!(job.bytes("MPI_Wait"), [(0, 0); 3]);
    assert_eq!(job.matrix(), []);
}

#[test]
fn a_collective_counts_what_each_rank_gives_and_gets() {
    check("apart", COLLECTIVES);
}

#[test]
fn in_place_changes_no_count() {
    check("in_place", COLLECTIVES);
}

#[test]
fn a_neighbourhood_collective_counts_the_neighbours_that_exist() {
    let expected = [
        ("Neighbor_allgather", [(8, 8), (8, 16), (8, 8)]),
        ("Neighbor_alltoall", [(8, 8), (16, 16), (8, 8)]),
        ("Neighbor_alltoallv", [(12, 0), (0, 4), (0, 8)]),
        ("Neighbor_alltoallw", [(24, 0), (0, 8), (0, 16)]),
        ("Neighbor_allgatherv", [(4, 20), (8, 16), (12, 12)]),
    ];
    check("neighbours", &expected);
}

#[test]
fn one_sided_calls_count_at_their_origin() {
    let job = run("one_sided");
    for (name, bytes) in [
        ("MPI_Put", (12, 0)),
        ("MPI_Get", (0, 20)),
        ("MPI_Accumulate", (28, 0)),
        ("MPI_Get_accumulate", (8, 8)),
        ("MPI_Fetch_and_op", (0, 4)),
        ("MPI_Rget", (0, 24)),
        ("MPI_Wait", (0, 0)),
    ] {
        assert_eq!(job.bytes(name), [bytes, (0, 0), (0, 0)], "{name}");
    }
}

fn check_files(job: &Ended) {
    let report = job.report();
    let files = report.0["files"].as_array().unwrap().iter().map(|file| {
        assert!(file["total_ns"].as_u64() > Some(0));
        let figures = ["calls", "bytes_written", "bytes_read"];
        (file["name"].as_str().unwrap(), figures.map(|key| file[key].as_u64().unwrap()))
    });
    let expected = [
        ("rank-0.dat", [4, 4, 4]),
        ("rank-1.dat", [4, 8, 4]),
        ("rank-2.dat", [4, 12, 4]),
        ("shared.dat", [24, 120, 3 * (20 + 8)]),
    ];
    assert_eq!(files.collect::<Vec<_>>(), expected);
    assert_eq!(std::fs::metadata(job.folder().join("shared.dat")).unwrap().len(), 120);
    // What MPI calls on its own behalf is not the program's.
    assert!(report.paths().iter().all(|path| !path.contains(" > ")), "{:#?}", report.paths());
    assert_eq!(job.matrix(), []);
}

#[test]
fn mpi_io_is_summed_by_file_name() {
    check_files(&run("files"));
    // Open MPI has a second implementation, which calls `MPI_*` from inside.
    check_files(&c(3, "collectives.c", "files").env("OMPI_MCA_io", "^ompio").run().ok());
}

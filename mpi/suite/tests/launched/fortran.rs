//! Fortran's MPI calls, through each of its three bindings.

use timed_state_mpi_suite::{Ended, Job, Mpi};
use timed_state_tests::line_of;

const BINDINGS: [&str; 3] = ["-DHEADER", "-DMODULE", "-DF08"];
/// `mpif.h` has no interfaces, so gfortran takes buffers of different types for a mistake.
const LENIENT: &str = "-fallow-argument-mismatch";

/// Every call of `exchange.F90` is there once, with its bytes.
#[track_caller]
fn check_exchange(job: Ended) {
    let (job, each) = (job.ok(), |name| format!("MPI_{name}: 3"));
    assert_eq!(job.stdout, "sum 6\n");
    let on_all = "Allreduce Alltoallv Barrier Bcast Comm_dup File_close File_open File_write_at_all \
        Finalize Init Irecv Isend Sendrecv Type_commit Type_contiguous Waitall";
    let mut expected: Vec<_> = on_all.split_whitespace().map(each).collect();
    expected.extend(["MPI_Recv: 1".to_owned(), "MPI_Send: 1".to_owned()]);
    let mut paths = job.report().paths();
    expected.sort();
    paths.sort();
    assert_eq!(paths, expected);
    assert_eq!(job.bytes("MPI_Send"), [(40, 0), (0, 0), (0, 0)]);
    assert_eq!(job.bytes("MPI_Recv"), [(0, 0), (0, 40), (0, 0)]);
    assert_eq!(job.bytes("MPI_Bcast"), [(16, 0), (0, 16), (0, 16)]);
    let alike = [
        ("Isend", 96, 0),
        ("Waitall", 0, 96),
        ("Sendrecv", 8, 8),
        ("Alltoallv", 24, 24),
        ("Allreduce", 24, 24),
        ("File_write_at_all", 16, 0),
    ];
    for (name, sent, received) in alike {
        assert_eq!(job.bytes(&format!("MPI_{name}")), [(sent, received); 3], "{name}");
    }
    assert_eq!(job.matrix(), [(0, 1, 3, 144), (1, 2, 2, 104), (2, 0, 2, 104)]);
}

#[test]
fn every_call_is_counted_once_with_its_bytes_and_its_line() {
    let line = line_of(include_str!("../../c/exchange.F90"), "! the sum");
    for binding in BINDINGS {
        let program = Mpi::own().compile("exchange.F90", &[binding, LENIENT, "-g"]);
        let job = Job::new(3, program).preloaded().run();
        assert_eq!(job.report().state("MPI_Allreduce")["call_sites"][0]["line"], line, "{binding}");
        check_exchange(job);
    }
}

#[test]
fn a_binding_may_be_loaded_after_mpi_has_started() {
    for binding in BINDINGS {
        let flags = [binding, LENIENT, "-DPLUG_IN", "-shared", "-fPIC"];
        let library = Mpi::own().compile("exchange.F90", &flags);
        let opener = Job::new(3, Mpi::own().compile("opener.c", &["-DOWN_MPI"]));
        check_exchange(opener.arg(library).arg("exchange").preloaded().run());
    }
}

/// Debian builds MUMPS with Open MPI, so for MPICH's library it is a program of the other MPI.
#[test]
fn mumps_solves_its_example_and_every_byte_that_is_sent_is_received() {
    let job = Job::new(2, "sh").arg("-c").arg("exec /usr/lib/mumps/dsimpletest <matrix");
    let job = job.launched_by(Mpi::OpenMpi).preloaded();
    // The order and the entries of a matrix, and a right-hand side for which the solution is 1, 2, 3.
    std::fs::write(job.folder().join("matrix"), "3\n4\n1 1 2\n2 2 3\n3 3 4\n1 3 1\n5\n6\n12\n")
        .unwrap();
    let job = job.run();
    let solution =
        job.stdout.split_once("Solution is").unwrap_or_else(|| panic!("{}", job.stderr)).1;
    let solution = solution.split_whitespace().take(3).map(|x| x.parse::<f64>().unwrap().round());
    assert_eq!(solution.collect::<Vec<_>>(), [1.0, 2.0, 3.0]);
    if Mpi::own() == Mpi::Mpich {
        assert!(matches!(job.warnings()[..], [one] if one.contains("were built for")));
        return;
    }
    let job = job.ok();
    let received = |name| job.bytes(name).into_iter().map(|(_, bytes)| bytes).sum::<u64>();
    let received: u64 =
        ["MPI_Recv", "MPI_Wait", "MPI_Test", "MPI_Waitany"].map(received).iter().sum();
    assert!(received > 0 && job.report().0["complete"] == true);
    assert_eq!(job.matrix().iter().map(|cell| cell.3).sum::<u64>(), received);
}

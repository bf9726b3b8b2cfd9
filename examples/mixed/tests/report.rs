//! The example's report has all three languages in one tree.

use timed_state_mpi_suite::Job;

#[test]
fn rust_holds_the_c_kernel_and_the_fortran_solver_with_its_mpi_calls() {
    let job = Job::new(2, env!("CARGO_BIN_EXE_mixed")).run().ok();
    let (report, words) = (job.report(), job.stdout.split(' ').collect::<Vec<_>>());
    let iterations: u64 = words[3].parse().unwrap();
    assert_eq!(report.path("advance > react")["calls"], 100);
    assert_eq!(report.state("react")["counters"]["flops"], 50 * 4 * 6_500_000);
    assert_eq!(report.path("advance > diffuse > sweep")["calls"], 2 * iterations);
    assert_eq!(report.path("advance > diffuse > halo > MPI_Sendrecv")["calls"], 4 * iterations);
    assert_eq!(job.bytes("MPI_Allreduce"), [(8 * iterations, 8 * iterations); 2]);
}

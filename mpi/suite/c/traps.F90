! A healthy program with OpenMP, for a build in which floating-point exceptions are fatal.
program traps
  use mpi
  implicit none
  integer :: error, rank, cell
  double precision :: own, total
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  own = 0
  !$omp parallel do reduction(+:own) num_threads(2)
  do cell = 1, 1000000
    own = own + mod(cell, 7)
  end do
  call MPI_Allreduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print *, total
  call MPI_Finalize(error)
end program

! The sum of the ranks, through the binding that HEADER, MODULE or F08 selects.
program total
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(HEADER)
  include 'mpif.h'
#endif
  integer :: rank, own, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  own = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, own, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! the sum
  if (rank == 0) print '(a, i0)', 'sum ', own
  call MPI_Finalize(error)
end program

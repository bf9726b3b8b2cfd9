! Messages and collectives on three ranks, through the binding that HEADER, MODULE or F08 selects. With PLUG_IN it is a
! library, whose caller has started MPI.
#if defined(F08)
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

subroutine exchange() bind(c)
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(HEADER)
  include 'mpif.h'
#endif
#if defined(F08)
  type(MPI_Status) :: status, statuses(2)
#else
  ! The block leaves both aligned only as an integer is.
  integer :: padding, status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2)
  common /unaligned/ padding, status, statuses
#endif
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Datatype) :: triple
  HANDLE(MPI_File) :: file
  integer :: rank, next, before, got, error
  real(8) :: own(12), theirs(100), all(6)

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  next = mod(rank + 1, 3)
  before = mod(rank + 2, 3)
  own = rank + 1

  ! The receives have room for more than comes.
  if (rank == 0) call MPI_Send(own, 5, MPI_DOUBLE_PRECISION, 1, 7, copy, error)
  if (rank == 1) then
    call MPI_Recv(theirs, 100, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, status, error)
    call MPI_Get_count(status, MPI_DOUBLE_PRECISION, got, error)
    if (got /= 5) error stop 'the status is wrong'
  end if
  call MPI_Type_contiguous(3, MPI_DOUBLE_PRECISION, triple, error)
  call MPI_Type_commit(triple, error)
  call MPI_Irecv(theirs, 30, triple, before, 0, copy, requests(1), error)
  call MPI_Isend(own, 4, triple, next, 0, copy, requests(2), error)
  if (rank == 0) call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  if (rank /= 0) call MPI_Waitall(2, requests, statuses, error)
  call MPI_Sendrecv(own, 1, MPI_DOUBLE_PRECISION, next, 1, theirs, 9, MPI_DOUBLE_PRECISION, before, 1, &
                    copy, MPI_STATUS_IGNORE, error)

  call MPI_Bcast(own, 2, MPI_DOUBLE_PRECISION, 0, copy, error)
  call MPI_Alltoallv(own, [1, 1, 1], [0, 1, 2], MPI_DOUBLE_PRECISION, all, [1, 1, 1], [0, 1, 2], &
                     MPI_DOUBLE_PRECISION, copy, error)
  call MPI_Allreduce(MPI_IN_PLACE, own, 3, MPI_DOUBLE_PRECISION, MPI_SUM, copy, error) ! the sum
  call MPI_Barrier(copy, error)

  call MPI_File_open(copy, 'out.dat', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, error)
  call MPI_File_write_at_all(file, int(16 * rank, MPI_OFFSET_KIND), own, 2, MPI_DOUBLE_PRECISION, &
                             MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  if (rank == 0) print '(a, i0)', 'sum ', nint(own(3))
end subroutine

#if !defined(PLUG_IN)
program main
#if defined(F08)
  use mpi_f08
#endif
  implicit none
  interface
    subroutine exchange() bind(c)
    end subroutine
  end interface
  integer :: error
  call MPI_Init(error)
  call exchange()
  call MPI_Finalize(error)
end program
#endif

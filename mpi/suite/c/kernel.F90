! A module's procedure.
module solver
  implicit none
contains
  subroutine sweep(cells)
    real(8), intent(inout) :: cells(:)
    integer :: at
    do at = 2, size(cells); cells(at) = sqrt(cells(at - 1) + 1); end do ! the hot line
  end subroutine
end module

program kernel
  use mpi_f08
  use solver
  implicit none
  real(8) :: cells(100000) = 1, began, now
  call MPI_Init()
  call cpu_time(began)
  do
    call sweep(cells)
    call cpu_time(now)
    if (now - began > 0.5) exit
  end do
  call MPI_Finalize()
  if (cells(9) < 0) error stop
end program

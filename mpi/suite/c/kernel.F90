! A module's procedure. It calls MPI through the C functions, which both MPIs let us wrap.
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
  use, intrinsic :: iso_c_binding
  use solver
  implicit none
  interface
    integer(c_int) function init(count, words) bind(c, name='MPI_Init')
      import
      type(c_ptr), value :: count, words
    end function
    integer(c_int) function finalize() bind(c, name='MPI_Finalize')
      import
    end function
  end interface
  real(8) :: cells(100000) = 1, began, now
  if (init(c_null_ptr, c_null_ptr) /= 0) error stop
  call cpu_time(began)
  do
    call sweep(cells)
    call cpu_time(now)
    if (now - began > 0.5) exit
  end do
  if (finalize() /= 0 .or. cells(9) < 0) error stop
end program

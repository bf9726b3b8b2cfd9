! One implicit step of diffusion, by Jacobi's method. It returns the number of iterations.
integer(c_int) function diffuse(cells, count) bind(c)
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use timed_state
  implicit none
  integer(c_int), value :: count
  real(c_double), intent(inout) :: cells(count)
  real(c_double), parameter :: rate = 0.2_c_double, tolerance = 1e-9_c_double
  real(c_double), allocatable :: old(:), new(:)
  real(c_double) :: change
  type(timed_state_t) :: solve, halo, sweep
  integer :: rank, ranks, left, right

  solve = timed_state_define('solver', 'diffuse')
  halo = timed_state_define('solver', 'halo', TIMED_STATE_ROLE_POINT_TO_POINT)
  sweep = timed_state_define('solver', 'sweep')
  call timed_state_begin(solve)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  allocate (old(0:count + 1), new(count))
  old(1:count) = cells

  do diffuse = 1, 100
    call timed_state_begin(halo)
    call MPI_Sendrecv(old(count), 1, MPI_REAL8, right, 0, old(0), 1, MPI_REAL8, left, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(old(1), 1, MPI_REAL8, left, 1, old(count + 1), 1, MPI_REAL8, right, 1, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call timed_state_end(halo)

    call timed_state_begin(sweep)
    new = (cells + rate * (old(0:count - 1) + old(2:count + 1))) / (1 + 2 * rate)
    change = maxval(abs(new - old(1:count)))
    old(1:count) = new
    call timed_state_end(sweep)

    call MPI_Allreduce(MPI_IN_PLACE, change, 1, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD)
    if (change < tolerance) exit
  end do
  cells = old(1:count)
  call timed_state_end(solve)
end function

! Three threads each add one under a lock.
integer(c_int) function tally() bind(c)
  use iso_c_binding
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
  integer :: total
  total = 0
  call omp_init_lock(lock)
  call omp_set_num_threads(3)
  !$omp parallel
  call omp_set_lock(lock)
  total = total + 1
  call omp_unset_lock(lock)
  !$omp end parallel
  tally = total
end function

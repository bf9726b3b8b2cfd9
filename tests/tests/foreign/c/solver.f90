program solver
  use, intrinsic :: iso_c_binding, only: c_int64_t
  use timed_state
  implicit none
  character(20), parameter :: padded = 'kernel'
  type(timed_state_t) :: solve, kernel, output
  integer :: step, sweep

  solve = timed_state_define('solver', 'solve')
  kernel = timed_state_define('solver', padded)
  output = timed_state_define('io', 'save', role=TIMED_STATE_ROLE_FILE_IO)
  call timed_state_init()
  call timed_state_set_metadata('mesh', 'wing  ')
  do step = 1, 10
    call timed_state_begin(solve)
    do sweep = 1, 4
      if (sweep == 4) call timed_state_pause()
      call timed_state_begin(kernel)
      if (sweep < 4) call timed_state_count(timed_state_define_counter('flops'), 100)
      call timed_state_end(kernel)
    end do
    call timed_state_resume()
    call timed_state_end(solve)
    call timed_state_step()
  end do
  call timed_state_begin(output)
  call timed_state_count(timed_state_define_counter('traffic', unit='B'), 5000000000_c_int64_t)
  call timed_state_end(output)
end program

! timed-state for Fortran 2003. The header timed_state.h describes each procedure.
!
!     use timed_state
!     type(timed_state_t) :: sweep
!     sweep = timed_state_define('solver', 'sweep')
!     call timed_state_begin(sweep)
!     ...
!     call timed_state_end(sweep)
!
! Trailing blanks are no part of a name.
module timed_state
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: timed_state_init, timed_state_define, timed_state_begin, timed_state_end
  public :: timed_state_define_counter, timed_state_count, timed_state_step
  public :: timed_state_set_metadata, timed_state_pause, timed_state_resume

  type, public :: timed_state_t
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, public :: timed_state_counter_t
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  integer, parameter, public :: TIMED_STATE_ROLE_FUNCTION = 0
  integer, parameter, public :: TIMED_STATE_ROLE_CODE = 1
  integer, parameter, public :: TIMED_STATE_ROLE_POINT_TO_POINT = 2
  integer, parameter, public :: TIMED_STATE_ROLE_BARRIER = 3
  integer, parameter, public :: TIMED_STATE_ROLE_ONE_TO_ALL = 4
  integer, parameter, public :: TIMED_STATE_ROLE_ALL_TO_ONE = 5
  integer, parameter, public :: TIMED_STATE_ROLE_ALL_TO_ALL = 6
  integer, parameter, public :: TIMED_STATE_ROLE_COLLECTIVE = 7
  integer, parameter, public :: TIMED_STATE_ROLE_FILE_IO = 8
  integer, parameter, public :: TIMED_STATE_ROLE_RMA = 9
  integer, parameter, public :: TIMED_STATE_ROLE_ALLOCATE = 10
  integer, parameter, public :: TIMED_STATE_ROLE_REALLOCATE = 11
  integer, parameter, public :: TIMED_STATE_ROLE_DEALLOCATE = 12
  integer, parameter, public :: TIMED_STATE_ROLE_LOCK = 13

  interface timed_state_count
    module procedure count_32, count_64
  end interface

  interface
    subroutine timed_state_init() bind(c)
    end subroutine

    subroutine timed_state_step() bind(c)
    end subroutine

    subroutine timed_state_pause() bind(c)
    end subroutine

    subroutine timed_state_resume() bind(c)
    end subroutine

    type(c_ptr) function define_in_c(group, name, role) bind(c, name='timed_state_define_with_role')
      import
      character(kind=c_char), intent(in) :: group(*), name(*)
      integer(c_int), value :: role
    end function

    subroutine begin_in_c(state) bind(c, name='timed_state_begin')
      import
      type(c_ptr), value :: state
    end subroutine

    subroutine end_in_c(state) bind(c, name='timed_state_end')
      import
      type(c_ptr), value :: state
    end subroutine

    type(c_ptr) function define_counter_in_c(name, unit) bind(c, name='timed_state_define_counter')
      import
      character(kind=c_char), intent(in) :: name(*), unit(*)
    end function

    subroutine count_in_c(counter, amount) bind(c, name='timed_state_count')
      import
      type(c_ptr), value :: counter
      integer(c_int64_t), value :: amount
    end subroutine

    subroutine set_metadata_in_c(key, text) bind(c, name='timed_state_set_metadata')
      import
      character(kind=c_char), intent(in) :: key(*), text(*)
    end subroutine
  end interface

! Each procedure is recursive so that its variables are on the stack, whatever the compiler's flags. Any
! thread may then call it.
contains

  recursive function timed_state_define(group, name, role) result(state)
    character(*), intent(in) :: group, name
    integer, intent(in), optional :: role
    type(timed_state_t) :: state
    integer(c_int) :: chosen
    chosen = TIMED_STATE_ROLE_CODE
    if (present(role)) chosen = int(role, c_int)
    state%handle = define_in_c(trim(group)//c_null_char, trim(name)//c_null_char, chosen)
  end function

  recursive subroutine timed_state_begin(state)
    type(timed_state_t), intent(in) :: state
    call begin_in_c(state%handle)
  end subroutine

  recursive subroutine timed_state_end(state)
    type(timed_state_t), intent(in) :: state
    call end_in_c(state%handle)
  end subroutine

  recursive function timed_state_define_counter(name, unit) result(counter)
    character(*), intent(in) :: name
    character(*), intent(in), optional :: unit
    type(timed_state_counter_t) :: counter
    if (present(unit)) then
      counter%handle = define_counter_in_c(trim(name)//c_null_char, trim(unit)//c_null_char)
    else
      counter%handle = define_counter_in_c(trim(name)//c_null_char, c_null_char)
    end if
  end function

  recursive subroutine count_32(counter, amount)
    type(timed_state_counter_t), intent(in) :: counter
    integer(c_int32_t), intent(in) :: amount
    call count_in_c(counter%handle, int(amount, c_int64_t))
  end subroutine

  recursive subroutine count_64(counter, amount)
    type(timed_state_counter_t), intent(in) :: counter
    integer(c_int64_t), intent(in) :: amount
    call count_in_c(counter%handle, amount)
  end subroutine

  recursive subroutine timed_state_set_metadata(key, value)
    character(*), intent(in) :: key, value
    call set_metadata_in_c(trim(key)//c_null_char, trim(value)//c_null_char)
  end subroutine

end module

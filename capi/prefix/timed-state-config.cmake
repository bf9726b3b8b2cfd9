# find_package(timed-state) gives these targets:
#
#   timed-state::capi      the shared library, for C and C++
#   timed-state::static    the static one
#   timed-state::fortran   the Fortran module and the shared library, if the project has enabled Fortran

get_filename_component(_timed_state_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET timed-state::capi)
  add_library(timed-state::capi SHARED IMPORTED)
  set_target_properties(timed-state::capi PROPERTIES
    IMPORTED_LOCATION "${_timed_state_prefix}/lib/libtimed_state_capi.so"
    IMPORTED_NO_SONAME TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${_timed_state_prefix}/include")

  add_library(timed-state::static STATIC IMPORTED)
  set_target_properties(timed-state::static PROPERTIES
    IMPORTED_LOCATION "${_timed_state_prefix}/lib/libtimed_state_capi.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_timed_state_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")
endif()

# A module file suits only the compiler that wrote it, so the project builds its own.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET timed_state_fortran)
  add_library(timed_state_fortran STATIC EXCLUDE_FROM_ALL "${_timed_state_prefix}/include/timed_state.f90")
  set_target_properties(timed_state_fortran PROPERTIES
    Fortran_FORMAT FREE
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/timed-state-modules"
    POSITION_INDEPENDENT_CODE TRUE)
  target_include_directories(timed_state_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/timed-state-modules")
  target_link_libraries(timed_state_fortran PUBLIC timed-state::capi)
  add_library(timed-state::fortran ALIAS timed_state_fortran)
endif()

unset(_timed_state_prefix)

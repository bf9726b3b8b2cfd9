# A user's project, which `.ci/prefix` builds against an installed timed-state.
cmake_minimum_required(VERSION 3.16)
project(solver C CXX Fortran)

find_package(timed-state 0.1 REQUIRED)
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/../tests/foreign/c)

add_executable(in-c ${sources}/solver.c)
target_link_libraries(in-c PRIVATE timed-state::capi)

add_executable(in-c-static ${sources}/solver.c)
target_link_libraries(in-c-static PRIVATE timed-state::static)

add_executable(in-cpp ${sources}/solver.cpp)
target_link_libraries(in-cpp PRIVATE timed-state::capi)

add_executable(in-fortran ${sources}/solver.f90)
target_link_libraries(in-fortran PRIVATE timed-state::fortran)

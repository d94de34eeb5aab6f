# What find_package(sotto) loads. It defines the target sotto::sotto.

# CMake finds the C libraries of MPI and HDF5 by trying the C compiler.
enable_language(C)

set(sotto_find_options "")
if(sotto_FIND_QUIETLY)
  set(sotto_find_options QUIET)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake")
if(sotto_missing)
  set(sotto_FOUND FALSE)
  set(sotto_NOT_FOUND_MESSAGE "Sotto needs ${sotto_missing}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/sottoTargets.cmake")

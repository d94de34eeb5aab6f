# Used by the build and, since Sotto's libraries are static, by the installed CMake package.
# Lists what it did not find in sotto_missing, and passes sotto_find_options to each search.

set(sotto_missing "")
macro(sotto_find package)
  find_package(${package} ${ARGN} ${sotto_find_options})
  if(NOT ${package}_FOUND)
    list(APPEND sotto_missing ${package})
  endif()
endmacro()

sotto_find(MPI COMPONENTS C)
sotto_find(Boost 1.74 CONFIG COMPONENTS mpi serialization)
sotto_find(Eigen3 CONFIG)
sotto_find(HDF5 1.10.7 COMPONENTS C HL)
sotto_find(Threads)
sotto_find(ZLIB)
sotto_find(hwy CONFIG)
sotto_find(tomlplusplus CONFIG)
sotto_find(muparser CONFIG)
sotto_find(CLI11 CONFIG)
sotto_find(nlohmann_json 3.9 CONFIG)
sotto_find(PkgConfig)

pkg_check_modules(sotto_xxhash ${sotto_find_options} IMPORTED_TARGET libxxhash)
if(NOT sotto_xxhash_FOUND)
  list(APPEND sotto_missing libxxhash)
endif()

# libcsv ships neither a CMake package nor a pkg-config file.
find_path(LIBCSV_INCLUDE_DIR csv.h)
find_library(LIBCSV_LIBRARY csv)
if(NOT LIBCSV_INCLUDE_DIR OR NOT LIBCSV_LIBRARY)
  list(APPEND sotto_missing libcsv)
elseif(NOT TARGET sotto::libcsv)
  add_library(sotto::libcsv UNKNOWN IMPORTED)
  set_target_properties(sotto::libcsv PROPERTIES IMPORTED_LOCATION ${LIBCSV_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${LIBCSV_INCLUDE_DIR})
endif()

list(JOIN sotto_missing ", " sotto_missing)

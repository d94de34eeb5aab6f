cmake_minimum_required(VERSION 4.4)
project(sotto VERSION 0.5.0 LANGUAGES C CXX
        DESCRIPTION "Simulation of distributed tests under bandwidth and privacy constraints")

if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(FATAL_ERROR "Sotto needs GCC 16 or clang 22, but ${CMAKE_CXX_COMPILER} is version "
                      "${CMAKE_CXX_COMPILER_VERSION}. Name another in CXX, in a new build directory.")
endif()

option(SOTTO_INSTALL "Add the rules that install Sotto" ${PROJECT_IS_TOP_LEVEL})
option(SOTTO_TESTS "Build the tests" OFF)
option(SOTTO_WERROR "Treat compiler warnings as errors" OFF)
option(SOTTO_STYLE_CHECKS "Add the formatters and linters to the tests" OFF)
if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
elseif(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  # A parent that chose no build type would get a simulator without optimisation.
  add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
# Sotto has no modules, and a source that is scanned for them cannot join a unity build.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(cmake/Dependencies.cmake)
if(sotto_missing)
  message(FATAL_ERROR "Sotto needs ${sotto_missing}; see docs/building.md")
endif()
include(cmake/Parts.cmake)
include(cmake/CompilerRuntime.cmake)

# Each part may use only the parts above it.
sotto_part(core PRIVATE PkgConfig::sotto_xxhash nlohmann_json::nlohmann_json)
sotto_part(io PUBLIC sotto_core PRIVATE sotto::libcsv ZLIB::ZLIB HDF5::HDF5 hdf5::hdf5_hl)
sotto_part(random PUBLIC sotto_io PRIVATE hwy::hwy Boost::headers)
sotto_part(stats PUBLIC sotto_random PRIVATE hwy::hwy_contrib Boost::headers)
sotto_part(theory PUBLIC sotto_stats PRIVATE Boost::headers Eigen3::Eigen)
sotto_part(models PUBLIC sotto_theory Eigen3::Eigen PRIVATE hwy::hwy)
sotto_part(protocols PUBLIC sotto_models PRIVATE Boost::headers)
sotto_part(engine PUBLIC sotto_protocols)
sotto_part(parallel PUBLIC sotto_engine PRIVATE Boost::mpi Boost::serialization MPI::MPI_C)
sotto_part(study PUBLIC sotto_parallel PRIVATE tomlplusplus::tomlplusplus muparser::muparser ZLIB::ZLIB)
sotto_part(audit PUBLIC sotto_study PRIVATE Boost::headers)
sotto_part(storage PUBLIC sotto_audit PRIVATE HDF5::HDF5 hdf5::hdf5_hl Threads::Threads)
sotto_part(results PUBLIC sotto_storage PRIVATE Boost::headers)
sotto_part(api PUBLIC sotto_results)
sotto_part(cli PUBLIC sotto_api PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Scheduling before register allocation interleaves the kernels' dependency chains.
set_source_files_properties(src/random/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
# Highway includes a file of kernels again for each instruction set.
set_source_files_properties(src/random/table_kernels.cpp src/models/curves/kernels.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Marking the scope of each vector would keep it out of the registers, and triple a sanitized run.
set_property(SOURCE src/random/kernels.cpp src/models/curves/kernels.cpp APPEND
  PROPERTY COMPILE_OPTIONS "$<$<CONFIG:Sanitize>:-fno-sanitize-address-use-after-scope>")
add_library(sotto::sotto ALIAS sotto_cli)

add_custom_target(sotto_version BYPRODUCTS version.cpp
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${PROJECT_BINARY_DIR}/version.cpp -P ${PROJECT_SOURCE_DIR}/cmake/WriteVersion.cmake)
target_sources(sotto_api PRIVATE ${PROJECT_BINARY_DIR}/version.cpp)
set_source_files_properties(${PROJECT_BINARY_DIR}/version.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(sotto_api sotto_version)

add_executable(sotto apps/sotto.cpp)
target_link_libraries(sotto PRIVATE sotto::sotto sotto_warnings)

if(SOTTO_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/DebianPackages.cmake)
  endif()
endif()

if(SOTTO_TESTS)
  enable_testing()
  add_subdirectory(tests/outside)
  add_subdirectory(tests)
endif()

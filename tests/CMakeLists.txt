find_package(Catch2 CONFIG REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(catch_main STATIC support/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  target_compile_features(catch_main PUBLIC cxx_std_23)
  target_compile_options(catch_main PRIVATE -O0)
else()
  add_library(catch_main ALIAS Catch2::Catch2WithMain)
endif()

# tests/PART/*.cpp test the library sotto_PART.
foreach(part core io random stats theory models protocols engine study audit storage results api)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${part}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/communicator_program\\.cpp$")
  if(sources)
    add_executable(test_${part} ${sources})
    target_link_libraries(test_${part} PRIVATE sotto_${part} catch_main sotto_warnings)
    target_include_directories(test_${part} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
    # Catch2's macros use __COUNTER__.
    target_compile_options(test_${part} PRIVATE -O1 $<$<CXX_COMPILER_ID:Clang>:-Wno-c2y-extensions>)
    target_compile_definitions(test_${part} PRIVATE SOTTO_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
    add_test(NAME ${part} COMMAND test_${part})
  endif()
endforeach()

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
target_include_directories(test_random SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(test_random PRIVATE hwy::hwy Boost::headers)
target_link_libraries(test_models PRIVATE hwy::hwy)
target_link_libraries(test_storage PRIVATE HDF5::HDF5)

# A program that adds to the catalogue from outside the library, as a user's would.
add_executable(extended_sotto support/extended_sotto.cpp)
target_link_libraries(extended_sotto PRIVATE sotto::sotto sotto_warnings)

# A program that owns MPI and passes communicators to the library; see program/test_library.py.
add_executable(communicator_program api/communicator_program.cpp)
target_link_libraries(communicator_program PRIVATE sotto_api MPI::MPI_C sotto_warnings)
target_compile_definitions(communicator_program PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

include(fuzz/CMakeLists.txt)

# tests/program/test_*.py run the built program. Debian's Python is the one that has its packages.
find_program(SOTTO_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB program_tests CONFIGURE_DEPENDS program/test_*.py)
foreach(file ${program_tests})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ program_ name ${name})
  add_test(NAME ${name} COMMAND ${SOTTO_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT $<IF:$<CONFIG:Sanitize>,3600,900> ENVIRONMENT
                       "SOTTO=$<TARGET_FILE:sotto>;EXTENDED_SOTTO=$<TARGET_FILE:extended_sotto>")
endforeach()

if(SOTTO_STYLE_CHECKS)
  include(${PROJECT_SOURCE_DIR}/cmake/StyleChecks.cmake)
endif()

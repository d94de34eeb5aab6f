# The program `fuzz`. With SOTTO_LIBFUZZER, which scripts/fuzz sets, libFuzzer drives it; otherwise it
# is a test that mutates the seeds. tests/CMakeLists.txt includes this file, so its linters see it.
option(SOTTO_LIBFUZZER "Build the target fuzz with libFuzzer and sanitizers; needs clang" OFF)

set(fuzz_directory ${CMAKE_CURRENT_LIST_DIR})
add_executable(fuzz ${fuzz_directory}/libfuzzer.cpp ${fuzz_directory}/storage.cpp ${fuzz_directory}/studies.cpp ${fuzz_directory}/tables.cpp)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src)
if(NOT SOTTO_LIBFUZZER)
  target_sources(fuzz PRIVATE ${fuzz_directory}/mutate.cpp)
  target_link_libraries(fuzz PRIVATE sotto_cli sotto_warnings)
  target_compile_options(fuzz PRIVATE -O0)
  target_compile_definitions(fuzz PRIVATE SOTTO_SEEDS="${fuzz_directory}/seeds")
  add_test(NAME fuzz COMMAND fuzz)
  return()
endif()

# Only the parsers are compiled, which takes a fraction of the time of the parts that hold them.
set_target_properties(fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
function(add_fuzzed_sources group)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/)
  list(TRANSFORM ARGN APPEND .cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(fuzz PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endfunction()
add_fuzzed_sources(core core/* io/c* io/data_table io/file io/probabilities io/s* io/table_validation)
add_fuzzed_sources(grid study/grid/* cli/option_values)
add_fuzzed_sources(sites models/columns models/correlation models/outcomes models/pilot*
       models/column_support models/printed_matrix protocols/sites protocols/machines_table
       protocols/machine_scaling)
file(GLOB storage RELATIVE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/storage/*.cpp)
list(FILTER storage EXCLUDE REGEX "read_file|write_file|manifest|output_file|tabulate")
list(TRANSFORM storage REPLACE "\\.cpp$" "")
add_fuzzed_sources(storage ${storage})
add_fuzzed_sources(stats stats/calibration)
# This one is Eigen's arithmetic, which is slow to instrument.
set(whitening ${PROJECT_SOURCE_DIR}/src/models/whitening.cpp)
target_sources(fuzz PRIVATE ${whitening})
set_source_files_properties(${whitening} PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O0")

get_target_property(core_libraries sotto_core LINK_LIBRARIES)
target_link_libraries(fuzz PRIVATE ${core_libraries} sotto::libcsv ZLIB::ZLIB tomlplusplus::tomlplusplus muparser::muparser
                      Eigen3::Eigen Boost::headers Threads::Threads hwy::hwy_contrib)
target_include_directories(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(fuzz PRIVATE cxx_std_23)
target_compile_definitions(fuzz PRIVATE _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE ${sanitizers} -O1 -gline-tables-only -UNDEBUG -ffunction-sections)
target_link_options(fuzz PRIVATE ${sanitizers} LINKER:--gc-sections)

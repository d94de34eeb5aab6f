# Sotto as it is used from outside the checkout: installed, fetched, extended, and read by others.

add_executable(mistaken_sotto mistaken_sotto.cpp)
target_link_libraries(mistaken_sotto PRIVATE sotto::sotto sotto_warnings)

find_program(SOTTO_PYTHON python3 HINTS /usr/bin REQUIRED)
# outside_test(NAME [PROPERTY VALUE ...]) runs test_NAME.py, with the helpers of tests/program.
function(outside_test name)
  add_test(NAME outside_${name} COMMAND ${SOTTO_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
                                        ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(outside_${name} PROPERTIES TIMEOUT 1500 ${ARGN} ENVIRONMENT
                       "SOTTO=$<TARGET_FILE:sotto>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/program")
endfunction()

# The longest of all tests, so it starts first.
outside_test(fetch_content LABELS package COST 1000)
if(SOTTO_INSTALL)
  outside_test(install LABELS package)
  outside_test(debian LABELS package)
endif()
outside_test(mistakes)
outside_test(reading)

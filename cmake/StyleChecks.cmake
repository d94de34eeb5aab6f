# The formatters and linters, as tests with the label `style`.

find_program(CLANG_FORMAT clang-format-22 REQUIRED)
find_program(CLANG_TIDY clang-tidy-22 REQUIRED)

function(style_check name)
  add_test(NAME style_${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(style_${name} PROPERTIES LABELS style)
endfunction()

function(project_files variable)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Not recursively, since a user may have built the example in a directory below it.
file(GLOB extension CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/extension/*.cpp)
project_files(code apps/*.cpp include/*.hpp src/*.[ch]pp src/*.inc tests/*.[ch]pp)
style_check(format ${CLANG_FORMAT} --dry-run --Werror ${code} ${extension})

# Only to give clang-tidy its commands: the tests build the example against the installed library.
add_library(extension_example OBJECT EXCLUDE_FROM_ALL ${extension})
target_link_libraries(extension_example PRIVATE sotto::sotto sotto_warnings)
set_target_properties(extension_example PROPERTIES UNITY_BUILD OFF)

# Every source that is compiled, in one group for each target.
get_property(targets DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTY BUILDSYSTEM_TARGETS)
get_property(test_targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM targets sotto_warnings sotto_version)
# That one is Catch2's own code.
list(REMOVE_ITEM test_targets catch_main)
foreach(target ${targets} ${test_targets} mistaken_sotto)
  style_check(tidy_${target} ${SOTTO_PYTHON} scripts/tidy.py ${CLANG_TIDY} ${PROJECT_BINARY_DIR} ${target})
endforeach()

project_files(python benchmark/*.py docs/*.py examples/*.py scripts/*.py)
style_check(flake8 ${SOTTO_PYTHON} -m flake8 benchmark docs examples scripts tests)
style_check(mypy ${SOTTO_PYTHON} -m mypy --cache-dir ${PROJECT_BINARY_DIR}/mypy ${python})

project_files(shell .ci/run scripts/* slurm/*)
list(FILTER shell EXCLUDE REGEX "\\.(py|txt|md)$")
style_check(shellcheck shellcheck --external-sources ${shell})

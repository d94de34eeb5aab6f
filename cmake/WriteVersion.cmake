# Run at each build, with SOURCE, VERSION and OUTPUT set. It touches OUTPUT only if that changes.
execute_process(COMMAND git --git-dir=${SOURCE}/.git --work-tree=${SOURCE} describe --always --dirty
                OUTPUT_VARIABLE COMMIT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT COMMIT)
  set(COMMIT unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "api/version.hpp"

const char* sotto::get_program_version() { return "@VERSION@"; }
const char* sotto::get_program_commit() { return "@COMMIT@"; }
]])

# A compiler that is newer than the system's has a libstdc++ that the dynamic linker does not find.
# This copies it to sotto_runtime_directory, where the programs load it from. Linking it statically
# would give a process two C++ runtimes, because Boost.MPI, muparser and toml++ load the system's,
# and an exception that crosses between them leaves both with a wrong count of uncaught exceptions.

set(sotto_runtime_directory ${PROJECT_BINARY_DIR}/compiler-runtime)
file(MAKE_DIRECTORY ${sotto_runtime_directory})
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
                  OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(IS_ABSOLUTE "${path}")
    file(REAL_PATH "${path}" path)
    if(NOT path MATCHES "^(/usr)?/lib(64)?/([^/]+-linux-gnu/)?[^/]+$")
      configure_file("${path}" ${sotto_runtime_directory}/${library} COPYONLY)
    endif()
  endif()
endforeach()

list(APPEND CMAKE_BUILD_RPATH ${sotto_runtime_directory})
# Unlike RUNPATH, RPATH precedes LD_LIBRARY_PATH, where a module may have put an older libstdc++.
add_link_options(LINKER:--disable-new-dtags)

# The components `runtime` and `development`. No installed file names the prefix, so it may move.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Libraries outside the system's directories, as on most clusters, are found where they were linked.
set_target_properties(sotto PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS sotto COMPONENT runtime)

# See CompilerRuntime.cmake.
install(DIRECTORY ${sotto_runtime_directory}/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/sotto
        COMPONENT runtime)
file(RELATIVE_PATH runtime_path ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/sotto)
set_property(TARGET sotto APPEND PROPERTY INSTALL_RPATH $ORIGIN/${runtime_path})

# Laid out as in a checkout, so that the links and commands in the docs hold.
set(shared_directory ${CMAKE_INSTALL_DATADIR}/sotto)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${shared_directory} COMPONENT runtime)
install(DIRECTORY docs examples DESTINATION ${shared_directory} COMPONENT runtime
        PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN *.h5* EXCLUDE)
install(DIRECTORY slurm DESTINATION ${shared_directory} COMPONENT runtime USE_SOURCE_PERMISSIONS
        PATTERN site.sh EXCLUDE)

file(RELATIVE_PATH program ${CMAKE_INSTALL_FULL_DATADIR}/sotto/slurm ${CMAKE_INSTALL_FULL_BINDIR}/sotto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS slurm/site.sh)
file(READ slurm/site.sh site)
string(REPLACE ../build/sotto ${program} site "${site}")
file(WRITE ${PROJECT_BINARY_DIR}/site.sh "${site}")
install(FILES ${PROJECT_BINARY_DIR}/site.sh DESTINATION ${shared_directory}/slurm COMPONENT runtime)

# Eigen would align and free its matrices otherwise than the library does in a program that is
# compiled for wider vectors, as with -march=native.
target_compile_definitions(sotto_models INTERFACE $<INSTALL_INTERFACE:EIGEN_MAX_ALIGN_BYTES=16>
                           $<INSTALL_INTERFACE:EIGEN_MALLOC_ALREADY_ALIGNED=1>)
set_target_properties(sotto_cli PROPERTIES EXPORT_NAME sotto)
install(TARGETS ${sotto_parts} EXPORT sottoTargets COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sotto TYPE INCLUDE COMPONENT development)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/sotto)
install(EXPORT sottoTargets NAMESPACE sotto:: DESTINATION ${package_directory} COMPONENT development)
# A program written for one version keeps working with later ones.
write_basic_package_version_file(sottoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/sottoConfig.cmake cmake/Dependencies.cmake
              ${PROJECT_BINARY_DIR}/sottoConfigVersion.cmake
        DESTINATION ${package_directory} COMPONENT development)

# `cpack` makes the packages sotto and libsotto-dev.

# The format requires a maintainer.
set(CPACK_PACKAGE_CONTACT Sotto CACHE STRING "The packages' maintainer, as NAME <ADDRESS>")
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "${PROJECT_SOURCE_DIR}/build[^/]*/")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# Whatever the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME sotto)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION science)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The program, its manual, examples and Slurm scripts.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "openmpi-bin, gnuplot-nox | gnuplot, fonts-liberation")

# find_package(sotto) looks for all that the build did.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.txt)
file(READ scripts/packages.txt packages)
string(REGEX MATCH "\\[demo\\][^[]*" packages "${packages}")
string(REGEX MATCHALL "[^\n]+-dev" packages "${packages}")
list(JOIN packages ", " packages)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libsotto-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
    "The headers, libraries and CMake package with which to add protocols and models.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "sotto (= ${PROJECT_VERSION}), pkg-config, ${packages}")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_RECOMMENDS "cmake (>= 4.4), g++ (>= 4:16), make | ninja-build")

include(CPack)

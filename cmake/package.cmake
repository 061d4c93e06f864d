# `cpack` in the build folder makes two Debian packages and the tarball.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME troupe)
set(CPACK_PACKAGE_CONTACT "The Troupe developers")
set(CPACK_PACKAGE_DESCRIPTION "Runs simulation campaigns on any mix of machines, with the same results.")
set(CPACK_PACKAGE_FILE_NAME troupe-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/package_kinds.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME troupe)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS openssh-client)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libtroupe-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "Troupe's simulator and policies, as a CMake package.")
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS libcsv-dev libfmt-dev libpugixml-dev
       librandom123-dev libsimdjson-dev libtomlplusplus-dev libyaml-cpp-dev)

include(CPack)

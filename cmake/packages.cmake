# What cpack makes: a tarball, and where dpkg is, a .deb for each component, so that only the collectives need MPI.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME cubelet-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_VENDOR Cubelet)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT Cubelet CACHE STRING "The Maintainer of a .deb")

find_program(CUBELET_SHLIBDEPS dpkg-shlibdeps)
if(CUBELET_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)  # Left to itself, CPack would not count one as a component.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/src)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)  # With it come the scripts that run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_CUBELET_PACKAGE_NAME cubelet)
set(CPACK_DEBIAN_CUBELET_DESCRIPTION "The shared library, its headers and the cubelet program.")
set(CPACK_DEBIAN_CUBELET_PACKAGE_RECOMMENDS "g++ | c++-compiler")
set(CPACK_DEBIAN_CUBELET_PACKAGE_SUGGESTS "clang-tools-19, libvulkan1")
set(CPACK_DEBIAN_COLLECTIVES_DESCRIPTION "Collective operations on buffers, over MPI and NCCL.")
set(CPACK_DEBIAN_COLLECTIVES_PACKAGE_DEPENDS "cubelet (= ${PROJECT_VERSION})")
include(CPack)

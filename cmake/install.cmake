# What is installed names no absolute path of its own, so the prefix can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cubelet)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cubelet)
install(TARGETS cubelet EXPORT cubelet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cubelet TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT cubelet NAMESPACE cubelet:: FILE cubeletTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(cubeletConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/cubeletConfig.cmake ${PROJECT_BINARY_DIR}/cubeletConfigVersion.cmake DESTINATION ${package_folder})

# Finds an LLVM that is outside the system's folders.
set_target_properties(cubelet PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cubelet.pc.in cubelet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cubelet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The script finds the matcher and the headers from where it lies itself.
file(RELATIVE_PATH data_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/cubelet)
file(RELATIVE_PATH include_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(READ tools/cubelet-lint script)
string(REPLACE "data=. include=../include" "data=${data_from_bin} include=${include_from_bin}" script "${script}")
file(WRITE ${PROJECT_BINARY_DIR}/installed/cubelet-lint "${script}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/cubelet-lint)
install(PROGRAMS ${PROJECT_BINARY_DIR}/installed/cubelet-lint TYPE BIN)
install(FILES tools/lint.query DESTINATION ${CMAKE_INSTALL_DATADIR}/cubelet)

if(TARGET cubelet_cli)
  file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set(origin $ORIGIN)
  if(APPLE)
    set(origin @loader_path)
  endif()
  set_target_properties(cubelet_cli PROPERTIES INSTALL_RPATH ${origin}/${lib_from_bin} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS cubelet_cli)
endif()

if(TARGET cubelet_collectives)
  set_target_properties(cubelet_collectives PROPERTIES INSTALL_RPATH ${origin} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS cubelet_collectives EXPORT collectives COMPONENT collectives)
  install(EXPORT collectives NAMESPACE cubelet:: FILE cubeletCollectives.cmake DESTINATION ${package_folder}
          COMPONENT collectives)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/packages.cmake)
endif()

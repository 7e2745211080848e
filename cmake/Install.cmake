# The installed package: headers, liblamina.a, a CMake config, a pkg-config file and gdb's printers.
# It can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(folder IN LISTS LAMINA_INCLUDE_FOLDERS)
  install(DIRECTORY ${folder}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(TARGETS lamina EXPORT lamina-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES debugger/lamina_gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/lamina)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lamina)
install(EXPORT lamina-targets NAMESPACE lamina:: DESTINATION ${config_folder})
configure_package_config_file(cmake/lamina-config.cmake.in lamina-config.cmake
                              INSTALL_DESTINATION ${config_folder})
# Programs keep working in every later release.
write_basic_package_version_file(lamina-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lamina-config.cmake
              ${PROJECT_BINARY_DIR}/lamina-config-version.cmake DESTINATION ${config_folder})

file(RELATIVE_PATH LAMINA_PKGCONFIG_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN LAMINA_PKGCONFIG_LIBS " " LAMINA_PKGCONFIG_LIBS)
configure_file(cmake/lamina.pc.in lamina.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lamina.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The same files as an archive. A build has only one CPack, so in a subproject it is the host's.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME lamina-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_VERBATIM_VARIABLES ON)
  # Out of CMake's sight, so that there is no package_source target to pack the build folders too.
  set(CPACK_SOURCE_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CMakeFiles/CPackSourceConfig.cmake)
  include(CPack)
endif()

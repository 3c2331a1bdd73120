include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/walnut)
configure_package_config_file(cmake/walnut-config.cmake.in walnut-config.cmake INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(walnut-config-version.cmake COMPATIBILITY AnyNewerVersion)

# The Python package is a component of its own.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME walnut)

install(TARGETS walnut_command)
if(TARGET walnut_cluster_command)
  install(TARGETS walnut_cluster_command)
endif()
install(TARGETS walnut EXPORT walnut-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/walnut TYPE INCLUDE)
install(FILES monitoring/alerts.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/walnut)
install(EXPORT walnut-targets NAMESPACE walnut:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/walnut-config.cmake ${PROJECT_BINARY_DIR}/walnut-config-version.cmake
        DESTINATION ${package_folder})

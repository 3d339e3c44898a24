include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/polytome)
install(TARGETS polytome_cli)
install(TARGETS polytome EXPORT polytome-targets)
install(DIRECTORY include/polytome TYPE INCLUDE)
install(EXPORT polytome-targets NAMESPACE polytome:: DESTINATION ${package_folder})
write_basic_package_version_file(polytome-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/polytome-config.cmake ${PROJECT_BINARY_DIR}/polytome-config-version.cmake
        DESTINATION ${package_folder})

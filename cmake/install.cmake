# The components are `program`, `mpi`, `library` and, when pip builds, `python`.
include(CMakePackageConfigHelpers)

set(man_page ${PROJECT_BINARY_DIR}/polytome.1)
set(completion ${PROJECT_BINARY_DIR}/polytome.bash)
add_custom_command(TARGET polytome_cli POST_BUILD
  COMMAND polytome_cli manual > ${man_page}
  COMMAND polytome_cli completion > ${completion}
  BYPRODUCTS ${man_page} ${completion})
install(TARGETS ${programs} COMPONENT program)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME polytome COMPONENT program)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT program)
install(FILES CHANGELOG.md README.md TYPE DOC COMPONENT program)
install(DIRECTORY docs TYPE DOC COMPONENT program PATTERN "*.py" EXCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/polytome)
install(TARGETS polytome EXPORT polytome-targets COMPONENT library)
install(DIRECTORY include/polytome TYPE INCLUDE COMPONENT library)
install(EXPORT polytome-targets NAMESPACE polytome:: DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(polytome-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/polytome-config.cmake.in polytome-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/polytome-config.cmake ${PROJECT_BINARY_DIR}/polytome-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL program mpi)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME polytome)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Polytome project")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Trains, evaluates, exports and serves classifiers for tables, text and pictures.")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)

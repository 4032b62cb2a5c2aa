# What `make install`, the .deb and the wheel hold.

if(SKBUILD) # the wheel, which can hold no symbolic links
  set_property(TARGET ingot_shared PROPERTY VERSION)
  set_property(TARGET ingot_shared PROPERTY SOVERSION)
  install(TARGETS ingot_shared ingot-cli ingot-npud DESTINATION ingot/_native)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(summary "Inference runtime for neural networks")

install(TARGETS ingot_shared ingot-cli ingot-npud)
install(FILES ${PROJECT_BINARY_DIR}/libingot.a TYPE LIB)
install(DIRECTORY include/ingot TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC)

set(static_libraries ${LIBRARY_DEPS_LDFLAGS} -lprotobuf-nanopb -ldl -lm -pthread)
list(JOIN static_libraries " " static_flags)
file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/ingot.pc.in ingot.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ingot)
configure_package_config_file(cmake/ingot-config.cmake.in ingot-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(ingot-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ingot-config.cmake ${PROJECT_BINARY_DIR}/ingot-config-version.cmake
        DESTINATION ${package_folder})

# The program writes these from its table of commands.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT ingot.1 ingot.bash DEPENDS ingot-cli
    COMMAND ingot-cli help --man > ingot.1
    COMMAND ingot-cli help --bash-completion > ingot.bash)
  add_custom_target(manual ALL DEPENDS ingot.1 ingot.bash)
  install(FILES ${PROJECT_BINARY_DIR}/ingot.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/ingot.bash RENAME ingot
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Ingot project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${summary})
set(CPACK_PACKAGE_DESCRIPTION "Runs and serves GGUF, safetensors and ONNX models.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)

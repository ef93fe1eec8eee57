# The shared library, `cmake --install`, the CMake and pkg-config packages, and the CPack archive.
# Every installed path is relative, so the prefix can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The same objects as the static library. Only the public functions are exported.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/shared.c" CONTENT "#include <kiln/kiln.h>\n")
add_library(kiln_shared SHARED "${PROJECT_BINARY_DIR}/shared.c")
add_library(kiln::shared ALIAS kiln_shared)
target_link_libraries(kiln_shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,kiln>")
target_include_directories(kiln_shared PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>")
target_link_options(kiln_shared PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")
set_target_properties(kiln_shared PROPERTIES
  OUTPUT_NAME kiln EXPORT_NAME shared VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set_target_properties(kiln_reference PROPERTIES EXPORT_NAME reference)

if(NOT KILN_INSTALL)
  return()
endif()

install(TARGETS kiln kiln_shared kiln_reference EXPORT kiln
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS kiln-bench)
install(DIRECTORY runtime/include/ reference/include/ TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/kiln")
install(EXPORT kiln NAMESPACE kiln:: FILE kiln-targets.cmake DESTINATION "${package_folder}")
configure_file(cmake/kiln-config.cmake.in kiln-config.cmake @ONLY)
write_basic_package_version_file(kiln-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/kiln-config.cmake"
  "${PROJECT_BINARY_DIR}/kiln-config-version.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH prefix_from_pkgconfig "/${CMAKE_INSTALL_LIBDIR}/pkgconfig" "/")
configure_file(cmake/kiln.pc.in kiln.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/kiln.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "kiln-${PROJECT_VERSION}-${KILN_PLATFORM}")
include(CPack)

# libkiln_reference.a uses Kiln's descriptor structs, and none of its code.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(kiln_reference STATIC ${sources})
add_library(kiln::reference ALIAS kiln_reference)
target_include_directories(kiln_reference PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>")
target_link_libraries(kiln_reference PUBLIC m PRIVATE Threads::Threads)
target_compile_options(kiln_reference PRIVATE $<$<CONFIG:Release>:-O3>)
set_source_files_properties(panels.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

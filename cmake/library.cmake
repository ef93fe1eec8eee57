# libkiln.a: the runtime, one platform, and the generated instances and tables.
#
# cmake/PLATFORM.cmake gives KILN_DEFAULT_TARGETS and two commands:
#   kiln_set_up_platform()                            after the generator has run
#   kiln_compile_kernels(SOURCE IS_TUNED TARGET...)   for each .hip file

set(runtime "${PROJECT_SOURCE_DIR}/runtime")
add_library(kiln STATIC)
add_library(kiln::kiln ALIAS kiln)
target_include_directories(kiln
  PUBLIC "$<BUILD_INTERFACE:${runtime}/include>"
  PRIVATE "${runtime}" "${runtime}/platform/${KILN_PLATFORM}")
target_link_libraries(kiln PRIVATE Threads::Threads m)
set_target_properties(kiln PROPERTIES C_VISIBILITY_PRESET hidden)

include("${CMAKE_CURRENT_LIST_DIR}/${KILN_PLATFORM}.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/generate.cmake")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${runtime}" "${runtime}/*.c")
list(FILTER sources EXCLUDE REGEX "^platform/(gpu[.]c$|.*/)") # each platform adds its own
list(TRANSFORM sources PREPEND "${runtime}/")
if(KILN_PLATFORM STREQUAL nvidia)
  list(REMOVE_ITEM sources "${runtime}/platform/hopper_absent.c")
endif()
# Plans clear many small structs, for which GCC's own `rep stos` is slower than the C library.
set_source_files_properties(${sources} PROPERTIES
  COMPILE_OPTIONS "-fno-builtin-memset;-fno-math-errno")
# Kernels that have no tuning, and so no template.
file(GLOB_RECURSE fixed_kernels CONFIGURE_DEPENDS "${runtime}/*.hip")
target_sources(kiln PRIVATE ${sources} ${fixed_kernels})
foreach(source IN LISTS fixed_kernels)
  kiln_compile_kernels("${source}" TRUE ${KILN_TARGET_NAMES})
endforeach()
kiln_set_up_platform()

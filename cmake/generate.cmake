# Runs the generator while configuring, because the catalog decides which sources exist. The build
# configures again when the catalog, a template or the generator changes.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

if(NOT KILN_TARGETS)
  set(KILN_TARGETS ${KILN_DEFAULT_TARGETS})
endif()
foreach(way IN ITEMS SAMPLE THIN SPREAD)
  if(KILN_${way})
    string(TOLOWER --${way} flag)
    list(APPEND sample_flags ${flag})
  endif()
endforeach()

# Relative paths start at the top of the source tree.
foreach(setting IN ITEMS KILN_CATALOG KILN_WINNERS KILN_TUNING_FILES)
  list(TRANSFORM ${setting} PREPEND "${CMAKE_SOURCE_DIR}/" REGEX "^[^/]")
endforeach()
file(GLOB shipped_tunings CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tunings/*.txt")

file(GLOB_RECURSE generator_inputs CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/codegen/*.py"
  "${PROJECT_SOURCE_DIR}/templates/*.j2"
  "${PROJECT_SOURCE_DIR}/templates/*.yaml")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  "${KILN_CATALOG}" ${generator_inputs} ${KILN_WINNERS} ${KILN_TUNING_FILES} ${shipped_tunings})

execute_process(
  COMMAND "${Python3_EXECUTABLE}" -B -m codegen
    --catalog "${KILN_CATALOG}" --output "${KILN_GENERATED_DIR}" --platform ${KILN_PLATFORM}
    "--targets=${KILN_TARGETS}" "--operations=${KILN_OPERATIONS}" "--dtypes=${KILN_DTYPES}"
    "--instances=${KILN_INSTANCES}" ${sample_flags}
    --winners ${KILN_WINNERS} --tunings ${KILN_TUNING_FILES} ${shipped_tunings}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  RESULT_VARIABLE generator_status)
if(NOT generator_status EQUAL 0)
  message(FATAL_ERROR "The generator stopped; its message is above.")
endif()

function(kiln_add_instance path template)
  string(COMPARE NOTEQUAL "${template}" general is_tuned)
  target_sources(kiln PRIVATE "${KILN_GENERATED_DIR}/${path}")
  kiln_compile_kernels("${KILN_GENERATED_DIR}/${path}" ${is_tuned} ${ARGN})
endfunction()

include("${KILN_GENERATED_DIR}/manifest.cmake")
target_sources(kiln PRIVATE "${KILN_GENERATED_DIR}/functions.c")
foreach(operation IN LISTS KILN_ALL_OPERATIONS)
  target_sources(kiln PRIVATE "${KILN_GENERATED_DIR}/${operation}/${operation}_table.c")
endforeach()

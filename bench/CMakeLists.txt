# Everything but main() is a library, which the tests use too.
file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(FILTER sources EXCLUDE REGEX "/main[.]c$")
add_library(kiln_harness STATIC ${sources})
target_include_directories(kiln_harness PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(kiln_harness PUBLIC kiln::kiln kiln::reference)

list(TRANSFORM KILN_ALL_OPERATIONS REPLACE ".+" "OPERATION(\\0)" OUTPUT_VARIABLE operations)
list(JOIN operations " " operations)
set_source_files_properties(operations.c PROPERTIES
  COMPILE_DEFINITIONS "BENCH_EACH_OPERATION=${operations}")

add_executable(kiln-bench commands/main.c)
target_link_libraries(kiln-bench PRIVATE kiln_harness)

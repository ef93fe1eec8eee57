# Everything but main() is a library, which the tests use too.
file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(FILTER sources EXCLUDE REGEX "/main[.]c$")
add_library(kiln_harness STATIC ${sources})
target_include_directories(kiln_harness PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(kiln_harness PUBLIC kiln::kiln kiln::reference)

add_executable(kiln-bench main.c)
target_link_libraries(kiln-bench PRIVATE kiln_harness)

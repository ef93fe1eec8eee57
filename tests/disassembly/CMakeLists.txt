# The library as it is built, on a card that launches.c makes up.
add_executable(launches launches.c)
target_link_libraries(launches PRIVATE kiln_test_support)
target_link_options(launches PRIVATE
  LINKER:--wrap=kiln_platform_device,--wrap=kiln_platform_prepare,--wrap=kiln_platform_launch)
set_target_properties(launches PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

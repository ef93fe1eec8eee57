# libFuzzer targets for the readers that Kiln has of its own. See docs/building.md.
file(GLOB readers CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS readers)
  get_filename_component(reader "${source}" NAME_WE)
  add_executable(fuzz-${reader} "${source}")
  target_link_libraries(fuzz-${reader} PRIVATE kiln_harness)
  target_link_options(fuzz-${reader} PRIVATE -fsanitize=fuzzer)
endforeach()

# The device vocabulary's tests: NAME.c runs the kernels of NAME.hip, which compile as the library's
# do. They run on the host and on a GPU alike, which is what ties the model to the chip.

function(kiln_add_platform_test name)
  set(program test.platform.${name})
  add_executable(${program} ${name}.c ${name}.hip)
  kiln_compile_kernels("${CMAKE_CURRENT_SOURCE_DIR}/${name}.hip" FALSE ${ARGN})
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS
      CUDA_ARCHITECTURES CUDA_STANDARD HIP_ARCHITECTURES HIP_STANDARD)
    get_property(value TARGET kiln PROPERTY ${property})
    if(DEFINED value)
      set_property(TARGET ${program} PROPERTY ${property} ${value})
    endif()
  endforeach()
  target_link_libraries(${program} PRIVATE kiln_test_support)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
  kiln_add_test(platform.${name} ${program})
endfunction()

kiln_add_platform_test(async_copies ${KILN_TARGET_NAMES})
kiln_add_platform_test(clusters ${KILN_TARGET_NAMES})
kiln_add_platform_test(teams ${KILN_TARGET_NAMES})
if(sm_90 IN_LIST KILN_TARGET_NAMES)
  kiln_add_platform_test(tensor_copies sm_90)
  kiln_add_platform_test(wgmma sm_90)
  if(KILN_PLATFORM STREQUAL host)
    kiln_add_platform_test(mistakes sm_90)
  endif()
endif()

# The AMD platform: CMake's HIP language and the HIP runtime, from ROCm 6 or later.

set(CMAKE_HIP_ARCHITECTURES gfx90a) # only for CMake's check of the compiler
enable_language(HIP)
find_path(KILN_HIP_INCLUDE_DIR hip/hip_runtime_api.h
  HINTS "${CMAKE_HIP_COMPILER_ROCM_ROOT}/include" REQUIRED)
find_library(KILN_HIP_LIBRARY amdhip64 HINTS "${CMAKE_HIP_COMPILER_ROCM_ROOT}/lib" REQUIRED)

# One chip of each family that this compiler knows.
set(KILN_DEFAULT_TARGETS gfx90a gfx942 gfx1030 gfx1100)
if(CMAKE_HIP_COMPILER_VERSION VERSION_GREATER_EQUAL 18) # ROCm 6.2
  list(APPEND KILN_DEFAULT_TARGETS gfx1201)
endif()
if(CMAKE_HIP_COMPILER_VERSION VERSION_GREATER_EQUAL 20) # ROCm 7.0
  list(APPEND KILN_DEFAULT_TARGETS gfx950)
endif()

set(KILN_PLATFORM_LINK_FLAGS "${KILN_HIP_LIBRARY}") # for programs that link the static library

macro(kiln_set_up_platform)
  target_sources(kiln PRIVATE "${runtime}/platform/gpu.c")
  target_compile_definitions(kiln PRIVATE __HIP_PLATFORM_AMD__)
  target_compile_options(kiln PRIVATE $<$<COMPILE_LANGUAGE:HIP>:-nogpuinc>) # see hip_language.h
  target_include_directories(kiln SYSTEM PRIVATE "${KILN_HIP_INCLUDE_DIR}")
  target_link_libraries(kiln PRIVATE "${KILN_HIP_LIBRARY}")
  set_target_properties(kiln PROPERTIES
    HIP_ARCHITECTURES OFF HIP_STANDARD 17 HIP_VISIBILITY_PRESET hidden)
endmacro()

function(kiln_compile_kernels source is_tuned)
  list(TRANSFORM ARGN PREPEND --offload-arch= OUTPUT_VARIABLE options)
  if(is_tuned)
    list(APPEND options -Xarch_device -Wframe-larger-than=0) # any scratch memory, spills included
  endif()
  set_source_files_properties("${source}" PROPERTIES LANGUAGE HIP COMPILE_OPTIONS "${options}")
endfunction()

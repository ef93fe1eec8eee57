# The NVIDIA platform: the HIP sources under nvcc.

set(KILN_DEFAULT_TARGETS sm_90)
set(CMAKE_CUDA_ARCHITECTURES 80) # only for CMake's check of the compiler
enable_language(CUDA)
find_package(CUDAToolkit 12.4 REQUIRED)
set(CMAKE_CUDA_FLAGS_RELEASE "-O1") # host stubs only: device code is always optimised

# What a program that links the installed static library needs.
set(KILN_PLATFORM_DEPENDENCY "find_dependency(CUDAToolkit)")
set(KILN_PLATFORM_LINK_FLAGS "-L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lstdc++ -ldl -lrt")

# See prelude.h.
set(KILN_PRELUDE_FLAGS -D__CUDA_RUNTIME_H__ -Xcompiler=-D__COMMON_FUNCTIONS_H__
  "--pre-include=${runtime}/platform/nvidia/prelude.h")
block(PROPAGATE KILN_PRELUDE_FLAGS)
  include(CheckSourceCompiles)
  set(CMAKE_CUDA_STANDARD 14)
  set(CMAKE_REQUIRED_DEFINITIONS ${KILN_PRELUDE_FLAGS} -Werror=all-warnings)
  set(CMAKE_CUDA_ARCHITECTURES all-major) # each brings headers of its own
  check_source_compiles(CUDA [[
    __global__ void probe(float *x, unsigned *count) {
      memset(x + min(atomicAdd(count, 1), 8), 0, 8);
      x[threadIdx.x] = sqrtf(__shfl_xor_sync(~0U, *x, 1)) + erf(x[1]);
    }
    int main() { return 0; }
  ]] KILN_HAS_SHORT_PRELUDE)
  if(NOT KILN_HAS_SHORT_PRELUDE)
    set(KILN_PRELUDE_FLAGS "")
  endif()
endblock()

macro(kiln_set_up_platform)
  target_sources(kiln PRIVATE "${runtime}/platform/gpu.c" "${runtime}/platform/nvidia/hopper_host.c")
  target_link_libraries(kiln PRIVATE CUDA::cudart_static stdc++)
  # Kernels are C, and the headers that nvcc adds for C++17 would take a third of the build.
  set_target_properties(kiln PROPERTIES
    CUDA_ARCHITECTURES OFF CUDA_STANDARD 14 CUDA_STANDARD_REQUIRED ON CUDA_VISIBILITY_PRESET hidden)
endmacro()

function(kiln_compile_kernels source is_tuned)
  # A third of the size. The driver unpacks an instance when it first loads it.
  set(options -Xfatbin=-compress-all ${KILN_PRELUDE_FLAGS})
  foreach(target IN LISTS ARGN)
    # Hopper's own instructions, such as wgmma, need the "a" variant.
    string(REPLACE sm_90 sm_90a code "${target}")
    string(REPLACE sm_ compute_ architecture "${code}")
    list(APPEND options "-gencode=arch=${architecture},code=${code}")
  endforeach()
  if(is_tuned)
    list(APPEND options -Xptxas=-warn-spills)
    # Convolutions keep the sums of finished chains in local memory on purpose.
    if(NOT source MATCHES "/conv_[^/]*$")
      list(APPEND options -Xptxas=-warn-lmem-usage)
    endif()
  endif()
  if(KILN_STRICT)
    list(APPEND options -Werror=all-warnings)
  endif()
  set_source_files_properties("${source}" PROPERTIES LANGUAGE CUDA COMPILE_OPTIONS "${options}")
endfunction()

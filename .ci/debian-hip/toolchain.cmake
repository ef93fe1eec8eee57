# HIP on Debian 12, which has no ROCm 6: Debian's clang 19 and HIP headers, with the device libraries
# that .ci/install puts under /opt. An ordinary ROCm installation needs no toolchain file.
set(CMAKE_HIP_COMPILER clang++-19)
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_CURRENT_LIST_DIR}" CACHE PATH "")
set(CMAKE_HIP_FLAGS_INIT
  "--rocm-path=/usr --rocm-device-lib-path=/opt/kiln-ci/device-libs/lib/amdgcn/bitcode")

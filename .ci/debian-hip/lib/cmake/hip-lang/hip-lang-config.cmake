# CMake's HIP language insists on this package. Debian's own looks for clang 15's files, and Kiln
# needs nothing from it: cmake/amd.cmake finds the runtime itself.
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET "")

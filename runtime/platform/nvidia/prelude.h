/* Takes the place of cuda_runtime.h, which nvcc puts before every source, and whose C++ interface
 * would be a sixth of an instance's compile time. The build uses this only if the toolkit compiles
 * a kernel with it. */
#ifndef KILN_PLATFORM_NVIDIA_PRELUDE_H
#define KILN_PLATFORM_NVIDIA_PRELUDE_H

/* The guards of what no kernel uses. */
#define __CUDA_DEVICE_RUNTIME_API_H__
#define __SURFACE_INDIRECT_FUNCTIONS_H__
#define __TEXTURE_INDIRECT_FUNCTIONS_H__

#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <crt/host_config.h>

#include <builtin_types.h>
#include <vector_functions.h>

#include <crt/common_functions.h>
#include <crt/device_functions.h>
#include <device_launch_parameters.h>
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__

#endif

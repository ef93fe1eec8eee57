/* Takes the place of cuda_runtime.h, which nvcc puts before every source, and most of which no
 * kernel uses: it would be a quarter of an instance's compile time. The build uses this only if the
 * toolkit compiles a kernel with it. */
#ifndef KILN_PLATFORM_NVIDIA_PRELUDE_H
#define KILN_PLATFORM_NVIDIA_PRELUDE_H

/* With this, <math.h> declares each function for five more types. */
#undef _GNU_SOURCE

/* The guards of what is left out. */
#define __CUDA_DEVICE_RUNTIME_API_H__
#define __CUDA_RUNTIME_API_H__
#define __SM_32_ATOMIC_FUNCTIONS_H__
#define __SM_60_ATOMIC_FUNCTIONS_H__
#define __SM_61_INTRINSICS_H__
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

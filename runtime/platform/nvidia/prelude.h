/* Takes the place of cuda_runtime.h, which nvcc puts before every source, and most of which no
 * kernel uses: with the C and C++ libraries that it brings, it would be half of an instance's
 * compile time. The build uses this only if the toolkit compiles a kernel with it. */
#ifndef KILN_PLATFORM_NVIDIA_PRELUDE_H
#define KILN_PLATFORM_NVIDIA_PRELUDE_H

/* The guards of what is left out. The build defines that of crt/common_functions.h, since nvcc's
 * last step reads no prelude. */
#define __CUDA_DEVICE_RUNTIME_API_H__
#define __CUDA_RUNTIME_API_H__
#define __DEVICE_DOUBLE_FUNCTIONS_H__
#define __SM_20_ATOMIC_FUNCTIONS_H__
#define __SM_32_ATOMIC_FUNCTIONS_H__
#define __SM_32_INTRINSICS_H__
#define __SM_60_ATOMIC_FUNCTIONS_H__
#define __SM_61_INTRINSICS_H__
#define __SM_70_RT_H__
#define __SM_80_RT_H__
#define __SM_90_RT_H__
#define __SM_100_RT_H__
#define __SURFACE_INDIRECT_FUNCTIONS_H__
#define __TEXTURE_INDIRECT_FUNCTIONS_H__

#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <crt/host_config.h>

#include <builtin_types.h>

/* The compiler knows these by name. The maths is that of amd/hip_language.h. */
#define KILN_BUILTIN extern "C" __host__ __device__ __device_builtin__
#define KILN_MATH(name, count)                                                                     \
    KILN_BUILTIN float name##f(KILN_OF_##count(float)) throw();                                    \
    KILN_BUILTIN double name(KILN_OF_##count(double)) throw();
#define KILN_OF_1(type) type
#define KILN_OF_2(type) type, type
#define KILN_OF_3(type) type, type, type

KILN_MATH(sqrt, 1)
KILN_MATH(fabs, 1)
KILN_MATH(floor, 1)
KILN_MATH(ceil, 1)
KILN_MATH(trunc, 1)
KILN_MATH(rint, 1)
KILN_MATH(exp, 1)
KILN_MATH(exp2, 1)
KILN_MATH(expm1, 1)
KILN_MATH(log, 1)
KILN_MATH(log2, 1)
KILN_MATH(log1p, 1)
KILN_MATH(sin, 1)
KILN_MATH(cos, 1)
KILN_MATH(atan, 1)
KILN_MATH(tanh, 1)
KILN_MATH(erf, 1)
KILN_MATH(pow, 2)
KILN_MATH(fma, 3)
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

KILN_BUILTIN __cudart_builtin__ void *memcpy(void *, const void *, size_t) throw();
KILN_BUILTIN __cudart_builtin__ void *memset(void *, int, size_t) throw();
KILN_BUILTIN int min(int, int);
KILN_BUILTIN int max(int, int);
KILN_BUILTIN unsigned umin(unsigned, unsigned);

/* For the host code that nvcc writes. */
extern "C" int atexit(void (*)(void)) throw();
extern "C" void exit(int) throw();

#include <crt/device_functions.h>
#include <device_launch_parameters.h>
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__

#endif

/* The few parts of the HIP language that kernels use. hip_runtime.h and the C++ library that it
 * brings take a second to parse for each target of each instance, twice as long as the kernels to
 * compile. */
#ifndef KILN_PLATFORM_AMD_HIP_LANGUAGE_H
#define KILN_PLATFORM_AMD_HIP_LANGUAGE_H

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads, waves)                                                          \
    __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))

typedef struct dim3 {
    uint32_t x, y, z;
} dim3;

/* The compiler's stub for each kernel calls this. */
extern "C" int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, struct ihipStream_t *stream);

extern "C" __device__ __attribute__((const)) size_t __ockl_get_num_groups(uint32_t axis);

#define threadIdx (dim3{__builtin_amdgcn_workitem_id_x(), 0, 0})
#define blockIdx                                                                                   \
    (dim3{__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(),                    \
          __builtin_amdgcn_workgroup_id_z()})
#define gridDim                                                                                    \
    (dim3{(uint32_t)__ockl_get_num_groups(0), (uint32_t)__ockl_get_num_groups(1),                  \
          (uint32_t)__ockl_get_num_groups(2)})

#define memcpy __builtin_memcpy
#define memset __builtin_memset
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

/* <math.h>, from ROCm's device library. */
#define KILN_MATH_1(name)                                                                          \
    extern "C" __device__ __attribute__((const)) float __ocml_##name##_f32(float);                 \
    extern "C" __device__ __attribute__((const)) double __ocml_##name##_f64(double);               \
    static __device__ inline __attribute__((unused)) float name##f(float a) {                      \
        return __ocml_##name##_f32(a);                                                             \
    }                                                                                              \
    static __device__ inline __attribute__((unused)) double name(double a) {                       \
        return __ocml_##name##_f64(a);                                                             \
    }

KILN_MATH_1(sqrt)
KILN_MATH_1(fabs)
KILN_MATH_1(floor)
KILN_MATH_1(ceil)
KILN_MATH_1(trunc)
KILN_MATH_1(rint)
KILN_MATH_1(exp)
KILN_MATH_1(exp2)
KILN_MATH_1(expm1)
KILN_MATH_1(log)
KILN_MATH_1(log2)
KILN_MATH_1(log1p)
KILN_MATH_1(sin)
KILN_MATH_1(cos)
KILN_MATH_1(atan)
KILN_MATH_1(tanh)
KILN_MATH_1(erf)

extern "C" __device__ __attribute__((const)) float __ocml_pow_f32(float, float);
extern "C" __device__ __attribute__((const)) double __ocml_pow_f64(double, double);
#define powf __ocml_pow_f32
#define pow __ocml_pow_f64

#define fmaf __builtin_fmaf
#define fma __builtin_fma

#endif

/* The modelled chip's matrix instructions, for kernels that run on the CPU. */
#ifndef KILN_PLATFORM_HOST_MATRIX_MODEL_H
#define KILN_PLATFORM_HOST_MATRIX_MODEL_H

#include <kiln/tensor.h>

#if defined(KILN_HOST_GFX90A) || defined(KILN_HOST_GFX942)
#define KILN_MATRIX_MFMA
#elif defined(KILN_HOST_GFX1100)
#define KILN_MATRIX_WMMA_GFX11
#elif defined(KILN_HOST_GFX1201)
#define KILN_MATRIX_WMMA_GFX12
#elif !defined(KILN_HOST_GFX1030)
#define KILN_MATRIX_MMA
#endif

/* D = A B + D, on this lane's registers. */
void kiln_host_multiply(kiln_dtype dtype, float *d, const uint32_t *a, const uint32_t *b);

/* v_mfma_f32_16x16x4_f32 */
void kiln_host_multiply_f32(float *d, float a, float b);

/* ldmatrix.x4.trans */
void kiln_host_load_transposed(uint32_t *words, const void *address);

#endif

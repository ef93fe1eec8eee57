/* The modelled chip's matrix instructions, for kernels that run on the CPU. */
#ifndef KILN_PLATFORM_HOST_MATRIX_MODEL_H
#define KILN_PLATFORM_HOST_MATRIX_MODEL_H

#include <kiln/tensor.h>

#include <stdbool.h>

#if defined(KILN_HOST_CDNA4)
#define KILN_MATRIX_MFMA
#define KILN_MATRIX_CDNA4
#elif defined(KILN_HOST_CDNA2) || defined(KILN_HOST_CDNA3)
#define KILN_MATRIX_MFMA
#elif defined(KILN_HOST_RDNA3)
#define KILN_MATRIX_WMMA_GFX11
#elif defined(KILN_HOST_RDNA4)
#define KILN_MATRIX_WMMA_GFX12
#elif !defined(KILN_HOST_RDNA2)
#define KILN_MATRIX_MMA
#endif

/* D = A B + D, on this lane's registers. A and B have `words` each, for one instruction or for
 * several in a row. f32 is TF32 on NVIDIA's chips. */
void kiln_host_multiply(kiln_dtype dtype, float *d, const uint32_t *a, const uint32_t *b,
                        int words);

/* ldmatrix.x4 */
void kiln_host_load_matrices(uint32_t *words, const void *address, bool is_transposed);

/* ds_read_b64_tr_b16 */
void kiln_host_read_transposed(uint32_t *words, const void *address);

#endif

/* NumPy's .npy files, which hold tensors in logical shape. */
#ifndef BENCH_FILES_NPY_H
#define BENCH_FILES_NPY_H

#include "bench/message.h"

#include <kiln/tensor.h>
#include <stdio.h>

/* Reads into `data` with the tensor's type and strides. The file must have the tensor's shape, in
 * either order of axes, and real elements for a real tensor or integers for one of integers. */
bool bench_read_npy(const char *path, const kiln_tensor *tensor, void *data);

/* The same from an open file. */
bool bench_read_npy_file(FILE *file, const kiln_tensor *tensor, void *data);

/* bf16 is widened to f32. */
bool bench_write_npy(const char *path, const kiln_tensor *tensor, const void *data);

#endif

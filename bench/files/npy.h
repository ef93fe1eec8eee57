/* NumPy's .npy files, which hold tensors in logical shape. */
#ifndef BENCH_FILES_NPY_H
#define BENCH_FILES_NPY_H

#include "bench/message.h"

#include <kiln/tensor.h>
#include <stdio.h>

/* Reads FOLDER/NAME.npy, if it exists, into `data` with the tensor's type and strides. The file
 * must have the tensor's shape, and f16, f32 or f64 elements in either order of axes. */
bool bench_read_npy(const char *folder, const char *name, const kiln_tensor *tensor, void *data,
                    bool *is_found);

/* The same from an open file. */
bool bench_read_npy_file(FILE *file, const kiln_tensor *tensor, void *data);

/* Writes FOLDER/NAMESUFFIX.npy, with bf16 widened to f32. */
bool bench_write_npy(const char *folder, const char *name, const char *suffix,
                     const kiln_tensor *tensor, const void *data);

#endif

/* The catalog's functions, interpreted in double. Each value carries a bound on what rounding can
 * have done to it so far, which is 0 while the arithmetic is exact.
 *
 * `dtype` is that of the kernel's results: it computes in f64 for f64 and else in f32, and may use
 * fast maths for a 16-bit type. A call costs some microseconds to begin, so pass whole arrays. */
#ifndef KILN_REFERENCE_FUNCTION_H
#define KILN_REFERENCE_FUNCTION_H

#include <kiln/function.h>
#include <kiln/reference/base.h>

/* `inputs` has a row of `count` values for each input, and `outputs` for each output. They may be
 * the same array. A scalar that is not given by name has its default. */
KILN_API kiln_status kiln_reference_function(const kiln_function *function,
                                             const kiln_scalar *scalars, size_t scalar_count,
                                             kiln_dtype dtype, const kiln_reference_value *inputs,
                                             kiln_reference_value *outputs, int64_t count);

/* Replaces each value by its activation. NULL is the identity. */
KILN_API kiln_status kiln_reference_activate(const kiln_function *activation, kiln_dtype dtype,
                                             kiln_reference_value *values, int64_t count);

/* Multiplies each gradient by the activation's derivative at that value of its input. */
KILN_API kiln_status kiln_reference_activate_backward(const kiln_function *activation,
                                                      kiln_dtype dtype,
                                                      kiln_reference_value *gradients,
                                                      const kiln_reference_value *values,
                                                      int64_t count);

#endif

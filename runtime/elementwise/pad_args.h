/* What the pad template and its host logic agree on, besides elementwise/args.h. */
#ifndef KILN_ELEMENTWISE_PAD_ARGS_H
#define KILN_ELEMENTWISE_PAD_ARGS_H

#include "elementwise/args.h"

/* An instance's ability: to write zeros after each row of the output, up to the next. */
enum { KILN_EW_PADS = 1 };

enum { KILN_EW_PAD_VECTOR_BYTES = 16 };

/* The output is packed, in rows of whole vectors. */
typedef struct kiln_elementwise_pad_args {
    kiln_elementwise_operands operands;
    uint32_t vectors;
    kiln_divisor row_vectors;
    int32_t row_bytes;    /* of the input */
    uint32_t pitch_bytes; /* from each of those rows to the next */
    int64_t span_bytes;   /* from the input's pointer to its end */
} kiln_elementwise_pad_args;

#endif

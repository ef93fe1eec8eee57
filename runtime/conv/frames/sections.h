/* A layer cut across its outermost spatial axis, for a sample that is too large to copy whole. A
 * section is a layer of its own. The sections share out the rows of the result or, in a weight
 * gradient, those of dy, and each has the rows of the other image that these meet. */
#ifndef KILN_CONV_FRAMES_SECTIONS_H
#define KILN_CONV_FRAMES_SECTIONS_H

#include "conv/layer.h"

typedef struct kiln_conv_section {
    int64_t first[2], rows[2]; /* of parts X and Y */
    int64_t pad, pad_end;
    /* It stands for so many that differ only in their first rows, which are `steps` apart. */
    int32_t count;
    int64_t steps[2];
} kiln_conv_section;

/* The part whose rows are shared out. */
kiln_layer_part kiln_conv_cut_part(const kiln_conv_layer *layer);

/* The whole of a checked layer. */
kiln_conv_section kiln_conv_whole_section(const kiln_conv_layer *layer);

/* The section that has so many of those rows from `first` on, or the rest of them. It also stands
 * for those after it that are like it. */
kiln_conv_section kiln_conv_find_sections(const kiln_conv_layer *layer, int64_t first,
                                          int64_t rows);

/* No section of so many rows has more of this part. */
int64_t kiln_conv_most_rows(const kiln_conv_layer *layer, kiln_layer_part part, int64_t rows);

#endif

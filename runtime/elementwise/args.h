/* What the elementwise kernels and their host logic agree on. Operands are numbered inputs first,
 * then outputs. Axes are merged, and ordered from the first output's fastest. */
#ifndef KILN_ELEMENTWISE_ARGS_H
#define KILN_ELEMENTWISE_ARGS_H

#include "core/divisor.h"
#include "core/function.h"

#include <kiln/tensor.h>
#include <stdbool.h>

enum { KILN_EW_MAX_RANK = 6, KILN_EW_OPERANDS = KILN_MAX_INPUTS + KILN_MAX_OUTPUTS };

typedef struct kiln_elementwise_tuning {
    kiln_dtype dtype;       /* of every operand, or KILN_ANY_DTYPE */
    int32_t block_elements; /* that a block takes at a time */
    int32_t vector;         /* elements in an access along axis 0 */
    int32_t crossed_vector; /* and in one of an input whose fastest axis is another */
    int32_t tile_columns;
} kiln_elementwise_tuning;

/* Every kernel's arguments begin with these. */
typedef struct kiln_elementwise_operands {
    char *buffers[KILN_EW_OPERANDS];
    kiln_dtype dtypes[KILN_EW_OPERANDS];
    int32_t choice; /* of the function, where an instance has several */
    union {
        float f32[KILN_MAX_SCALARS];
        double f64[KILN_MAX_SCALARS];
    } scalars;
} kiln_elementwise_operands;

typedef struct kiln_elementwise_axes {
    int32_t count;
    int64_t lengths[KILN_EW_MAX_RANK];
    int64_t strides[KILN_EW_OPERANDS][KILN_EW_MAX_RANK];
} kiln_elementwise_axes;

typedef struct kiln_elementwise_general_args {
    kiln_elementwise_operands operands;
    int64_t elements;
    kiln_elementwise_axes axes;
} kiln_elementwise_general_args;

/* A position, counted through all the axes, has the offset
 *
 *     position * step + the sum over k of (position / periods[k]) * jumps[k]
 *
 * where periods[k] is the product of the lengths up to axis k, and jumps[k] is what wrapping around
 * that axis adds. The divisions do not wait for each other, and a dense operand needs none. */
typedef struct kiln_elementwise_walk {
    int32_t jump_count; /* the rest are 0 */
    uint64_t step;      /* these wrap around, so that they can stand for negative numbers */
    uint64_t jumps[KILN_EW_MAX_RANK - 1];
} kiln_elementwise_walk;

/* How a stream reads one vector's worth of an input. */
typedef enum kiln_elementwise_access {
    KILN_EW_VECTOR, /* the elements are neighbours, and aligned */
    KILN_EW_REPEAT, /* they are all the same one */
    KILN_EW_GATHER  /* each by itself */
} kiln_elementwise_access;

typedef struct kiln_elementwise_dense_args {
    kiln_elementwise_operands operands;
    int64_t elements;
} kiln_elementwise_dense_args;

/* Positions count elements. They and the offsets are below 2^31. */
typedef struct kiln_elementwise_strided_args {
    kiln_elementwise_operands operands;
    uint32_t elements;
    kiln_divisor periods[KILN_EW_MAX_RANK - 1];
    kiln_elementwise_access accesses[KILN_MAX_INPUTS];
    kiln_elementwise_walk walks[KILN_EW_OPERANDS];
} kiln_elementwise_strided_args;

enum { KILN_EW_PLACE_AXES = 4 };

/* A thread takes a vector along axis 0, and a wave's threads are neighbours along axis 1. */
typedef struct kiln_elementwise_places {
    kiln_elementwise_operands operands;
    int32_t length;                              /* of axis 0 */
    kiln_divisor counts[KILN_EW_PLACE_AXES - 1]; /* of the parts that each axis is cut into */
    uint32_t strides[KILN_EW_OPERANDS][KILN_EW_PLACE_AXES];
} kiln_elementwise_places;

typedef struct kiln_elementwise_direct_args {
    kiln_elementwise_places places;
    uint32_t threads;
    uint32_t vectors;  /* a bit for each operand in which a vector is contiguous and aligned */
    int32_t lane_bits; /* a part of axis 0 is 2^lane_bits vectors */
    bool is_small;     /* whether to fetch the inputs while the previous kernel ends */
} kiln_elementwise_direct_args;

typedef struct kiln_elementwise_joined_args {
    kiln_elementwise_places places;
    int32_t rows;     /* the length of axis 1 */
    int32_t row_bits; /* a block takes 2^row_bits whole rows */
} kiln_elementwise_joined_args;

/* Two axes cut into tiles, one for each block. Positions count tiles. */
typedef struct kiln_elementwise_tiling {
    int32_t axis_count; /* these two included */
    int32_t lengths[2];
    int32_t tile[2];
    kiln_divisor periods[KILN_EW_MAX_RANK - 1];
    kiln_elementwise_walk corners[2]; /* to the tile's first index along each of the two axes */
    kiln_elementwise_walk walks[KILN_EW_OPERANDS]; /* to the tile's first element, in bytes */
} kiln_elementwise_tiling;

/* Tile axis 0 counts columns, and axis 1 rows. A crossed input's elements are neighbours down a
 * column, and any other operand's along a row. */
typedef struct kiln_elementwise_tiled_args {
    kiln_elementwise_operands operands;
    int32_t column_bits;                  /* the tile's width is this power of two */
    uint32_t crossed;                     /* a bit for each input */
    int64_t line_bytes[KILN_EW_OPERANDS]; /* to its next column if crossed, else to its next row */
    kiln_elementwise_tiling tiling;
} kiln_elementwise_tiled_args;

/* How many times wider or narrower than the catalog's a tile may be made, at the same area. */
enum { KILN_EW_MOST_STRETCH = 4 };

/* An operand's part of a tile, as a set of lines that are contiguous in memory, and its image in
 * shared memory. A byte's two addresses are equal modulo KILN_CHUNK_BYTES, so aligned chunks
 * move between them whatever the lengths, the strides and the pointer. */
typedef struct kiln_elementwise_image {
    int32_t start;       /* in shared memory, aligned to a chunk */
    int32_t steps[2];    /* bytes in the image, along each axis of the tile */
    bool is_across[2];   /* whether lines follow each other along that axis; neither, if only one */
    int64_t line_bytes;  /* from one to the next in global memory */
    int64_t span_bytes;  /* from the operand's pointer to its end */
    kiln_divisor chunks; /* that a line may touch */
} kiln_elementwise_image;

typedef struct kiln_elementwise_staged_args {
    kiln_elementwise_operands operands;
    kiln_divisor threads_across; /* threads lie on the tile in rows this long, along axis 0 */
    int32_t threads_down;
    kiln_elementwise_image images[KILN_EW_OPERANDS];
    kiln_elementwise_tiling tiling;
} kiln_elementwise_staged_args;

#endif

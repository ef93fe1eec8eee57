/* The arguments of the norms' kernels.
 *
 * Every norm is a problem over four kinds of axis:
 *
 *              statistics differ along it    parameters do    group norm            layer norm
 *     batch    yes                           no               samples               rows
 *     outer    no                            no               positions             -
 *     group    yes                           yes              groups                -
 *     inner    no                            yes              a group's channels    a row
 *
 * A kernel sums each group over its outer and inner axes, turns the sums into a few terms, and
 * sweeps the group again to write results. The blocks that share a group are a *team*, and what one
 * of them has summed is its *part*. A team is one block, or a cluster, or else it meets between
 * kernels. */
#ifndef KILN_NORM_ARGS_H
#define KILN_NORM_ARGS_H

#include "core/divisor.h"

#include <kiln/tensor.h>
#include <stdbool.h>

/* Tuning files depend on this order. */
enum {
    KILN_NORM_X,
    KILN_NORM_DY,
    KILN_NORM_RESIDUAL,
    KILN_NORM_RESULT, /* y or dx */
    KILN_NORM_DRESIDUAL,
    KILN_NORM_SCALE,
    KILN_NORM_BIAS,
    KILN_NORM_DSCALE,
    KILN_NORM_DBIAS,
    KILN_NORM_MEAN,
    KILN_NORM_INV_STD,
    KILN_NORM_OPERANDS,
    KILN_NORM_LOADED = KILN_NORM_RESULT, /* the data that is read comes first */
    KILN_NORM_DATA = KILN_NORM_SCALE     /* those shaped like x do */
};

/* An axis's kind is the sum of the bits that hold for it. */
enum { KILN_NORM_REDUCED = 1, KILN_NORM_PARAMETERS = 2 };
enum { KILN_NORM_BATCH, KILN_NORM_OUTER, KILN_NORM_GROUP, KILN_NORM_INNER, KILN_NORM_KINDS };

typedef struct kiln_norm_axis {
    int64_t length;
    int64_t strides[KILN_NORM_OPERANDS]; /* in elements; 0 where an operand lacks the axis */
    int32_t kind;
} kiln_norm_axis;

enum { KILN_NORM_MAX_RANK = 5, KILN_NORM_MAX_AXES = KILN_NORM_MAX_RANK + 1 };

/* By rising stride in x, and joined where all operands allow. None has length 1. */
typedef struct kiln_norm_axes {
    int32_t count;
    kiln_norm_axis at[KILN_NORM_MAX_AXES];
    int64_t groups, values, parameters, uses; /* values in a group; uses of a parameter */
} kiln_norm_axes;

typedef struct kiln_norm_operands {
    void *buffers[KILN_NORM_OPERANDS];
    kiln_dtype dtypes[KILN_NORM_OPERANDS]; /* KILN_NO_DTYPE: absent */
    uint32_t spacings[KILN_NORM_OPERANDS]; /* bytes from one access of a thread to its next */
    int32_t activation;                    /* among the instance's */
    bool is_rms;
    bool is_lone;         /* a group is its own mean, so that dy has no direct way to dx */
    bool streams_results; /* through the L2, which has data to keep */
    double epsilon;
    double share; /* of one value in its group */
} kiln_norm_operands;

/* A backward pass's part. With g = scale * dz, the sums of g and of g * xhat. A forward pass's is
 * kiln_moments. */
typedef struct kiln_norm_gradient_sums {
    double plain, weighted;
} kiln_norm_gradient_sums;

enum { KILN_NORM_PART_BYTES = 24 }; /* the larger of the two */

/* What one launch of a kernel does. */
typedef enum kiln_norm_phase { KILN_NORM_WHOLE, KILN_NORM_SUMS, KILN_NORM_RESULTS } kiln_norm_phase;

typedef struct kiln_norm_team {
    kiln_divisor size;
    uint32_t first_blocks; /* so many start together, perhaps while the kernel before still runs */
    kiln_norm_phase phase;
    int32_t part_count; /* of each group in `parts` */
    void *parts;        /* [group][part], between the phases */
    /* For dscale and for dbias, where they are wanted: rows of sums, to be added up. */
    void *parameter_sums[2];
    bool publishes_tables; /* before it admits the next kernel */
} kiln_norm_team;

/* How a thread gets its elements. A *step* is one vector of them. */
typedef enum kiln_norm_walk {
    KILN_NORM_COLUMNS, /* one access along the channels, or along a row */
    KILN_NORM_RUNS,    /* one access along the positions of one channel */
    KILN_NORM_GATHER   /* an access for each element, at any stride and alignment */
} kiln_norm_walk;

typedef struct kiln_norm_tuning {
    kiln_norm_walk walk;
    int32_t vector;
    int32_t steps; /* rows: of a row that one thread has */
    int32_t ahead; /* steps, or rows, that a thread copies ahead into shared memory; 0 for none */
    int32_t depth; /* steps on their way into registers, without that */
    int32_t fixed_shared_bytes; /* that come before those copies */
    bool takes_channels_last;   /* rows: and only that */
    bool takes_residual;
    bool takes_any_types; /* but f64; else dx has x's type */
    bool takes_mean;
    bool takes_teams;
} kiln_norm_tuning;

enum { KILN_NORM_RING_ALIGNMENT = 128 }; /* of what is copied ahead, in shared memory */

/* A thread adds no more steps than this, since equal values round the same way each time. */
enum { KILN_NORM_MOST_STEPS = 128, KILN_NORM_MOST_ROWS = 256 };

/* Group norm. A *slab* is some whole groups of one sample, and has one team. The team cuts the
 * slab's positions into ranges and, if the slab is one group, perhaps its channels into pieces. A
 * block's threads are `columns` across its channels by `lanes` along its positions. The grid's x is
 * [slab][range][piece], and its z and y count samples. */
enum { KILN_NORM_MOST_CHANNELS = 512 }; /* in a block, which also needs a thread for each */
enum { KILN_NORM_LEAST_CREW = 4 };      /* lanes that serve each of its groups */
enum { KILN_NORM_MOST_PARTS = 256 };    /* that a cluster sends it, of all its groups */
enum { KILN_NORM_PART_BATCH = 5 };      /* that a lane loads at once from the workspace */

typedef struct kiln_norm_slab_args {
    kiln_norm_operands operands;
    kiln_norm_team team;
    int64_t sample_bytes[KILN_NORM_DATA];
    uint32_t channel_bytes[KILN_NORM_DATA], position_bytes[KILN_NORM_DATA];
    uint32_t samples;
    int32_t positions, channels, groups, ranges;
    int32_t slab_channels, block_channels, block_positions;
    kiln_divisor group_channels, pieces, columns, lanes;
    int32_t fold_bits, crew_bits; /* lanes that add up a column, and serve a group */
    bool has_channels_fastest;    /* among the threads */
    int32_t ring_offset, slots;   /* in shared memory */
    int32_t final_steps;          /* the last so many of the sums are not read again */
} kiln_norm_slab_args;

/* Rows: layer norm, or group norm with a group to a row. A block has `lanes` threads
 * for each of its rows: a power of two up to a wave, or whole waves. A team cuts a long row into
 * pieces of whole channels, along the grid's x. Its z and y count `blocks`. */
enum { KILN_NORM_MOST_ROW_PARTS = 16 }; /* that a block merges */

typedef struct kiln_norm_row_args {
    kiln_norm_operands operands;
    kiln_norm_team team;
    int64_t row_bytes[KILN_NORM_DATA];
    int64_t length;
    uint32_t rows, blocks;
    int32_t piece_length, block_rows;
    kiln_divisor lanes;
    kiln_divisor groups, positions; /* rows of a sample; columns of a channel */
    int32_t group_channels;
    /* In channels-last a row is a few accesses in each position, and a step takes so many
     * positions. `row_bytes` is then from one group of a sample to the next. */
    kiln_divisor position_accesses, step_positions;
    int64_t sample_bytes[KILN_NORM_DATA], position_bytes[KILN_NORM_DATA];
    int32_t fold_bits; /* lanes that add up a column of the block's sums for dscale or dbias */
    /* The blocks of a backward pass take `turn_rows` rows together, `whole_turns` times and then
     * once more for the `last_rows`. */
    int64_t turn_bytes[KILN_NORM_DATA];
    uint32_t turn_rows, last_rows;
    int32_t whole_turns;
    int32_t turn_nanoseconds; /* the least for each but the first, which was prefetched */
    /* A forward pass's rows up to `prefetching_rows` ask the L2 for the x that is so much further
     * on. */
    uint32_t prefetching_rows;
    int64_t prefetch_bytes;
} kiln_norm_row_args;

typedef struct kiln_norm_general_args {
    kiln_norm_operands operands;
    kiln_norm_axes axes;
} kiln_norm_general_args;

/* The merge's first blocks take a group to a wave. Each of the others adds up 2^column_bits columns
 * of one table of parameter sums. */
enum { KILN_NORM_MERGE_THREADS = 256, KILN_NORM_MERGE_DEPTH = 9 };

typedef struct kiln_norm_merge_args {
    bool is_backward;
    bool starts_early; /* the tables are ready while the kernel before still runs */
    int32_t group_blocks, part_count;
    int64_t groups;
    double share; /* of one value in its group */
    const void *parts;
    void *merged; /* one part for each group */

    bool is_f64; /* else the tables are f32 */
    int32_t table_blocks, column_bits;
    int64_t rows, columns;
    struct {
        const void *sums;
        void *gradient;
        kiln_dtype dtype;
    } tables[2];
} kiln_norm_merge_args;

#endif

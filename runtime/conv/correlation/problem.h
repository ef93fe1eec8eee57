/* The problem of a forward pass or a data gradient, with the facts that algorithms ask. */
#ifndef KILN_CONV_CORRELATION_PROBLEM_H
#define KILN_CONV_CORRELATION_PROBLEM_H

#include "conv/correlation/args.h"
#include "conv/layer.h"
#include "core/algorithm.h"

enum { KILN_CORRELATION_MOST_PHASES = 16, KILN_CORRELATION_MOST_ZONINGS = 3 };

/* What the phases of one axis come to, together. */
typedef struct kiln_correlation_reach {
    int64_t outputs;     /* of the longest */
    int64_t origin;      /* the least source that any output 0 meets */
    int64_t last_offset; /* from there to the furthest that one meets */
    int64_t most_taps, all_taps;
    int64_t busy_phases; /* that have taps */
    double inside;       /* the share of the outputs' taps that meet a source, not padding */
} kiln_correlation_reach;

/* The targets in a zone along each axis, or 0 where there are no zones. See zones.h. */
typedef struct kiln_correlation_zoning {
    int32_t lengths[KILN_CONV_AXES];
} kiln_correlation_zoning;

typedef struct kiln_correlation_problem {
    kiln_problem common;
    kiln_conv_layer layer; /* from which a frame describes another problem */
    kiln_conv_axis layer_axes[KILN_CONV_AXES];
    kiln_correlation_shape shape;
    kiln_dtype dtype, target_dtype;
    int32_t element_bytes; /* of the source and the weights */
    bool accumulates, allows_tf32;

    bool is_transposed; /* a data gradient */
    bool is_empty;      /* an operand has no elements */
    bool is_pointwise;  /* one tap, and target o meets source o */
    int spatial_rank;   /* the last so many of the shape's axes do something; at least 1 */
    int64_t phases;     /* of all axes together */
    /* Zero along a data gradient's axis whose stride is over KILN_CORRELATION_MOST_PHASES. */
    kiln_correlation_reach reaches[KILN_CONV_AXES];
    kiln_correlation_zoning zones;                                  /* that its phases are */
    kiln_correlation_zoning zonings[KILN_CORRELATION_MOST_ZONINGS]; /* that are worth a try */
    int zoning_count;
    /* That of the weights is w's own: channels-last means that C is its fast axis, which is the
     * channels of a forward pass and the filters of a data gradient. */
    kiln_conv_layout source, weights, target;
    double flops;
    double source_bytes; /* about those that the windows touch */
    double weights_bytes, target_bytes;
} kiln_correlation_problem;

static inline const kiln_correlation_problem *kiln_correlation_of(const kiln_request *request) {
    return (const kiln_correlation_problem *)request->problem;
}

/* Checks the layer and fills a zeroed problem, all but its frames. */
kiln_status kiln_correlation_describe(kiln_correlation_problem *problem,
                                      const kiln_conv_layer *layer);

/* For 0 <= index < shape.axes[axis].phases. It takes time in proportion to the stride. */
kiln_correlation_phase kiln_correlation_find_phase(const kiln_correlation_problem *problem,
                                                   int axis, int64_t index);

kiln_correlation_reach kiln_correlation_find_reach(const kiln_correlation_problem *problem,
                                                   int index);

#endif

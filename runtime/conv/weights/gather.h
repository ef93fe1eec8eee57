/* The host side of gemm_gather.h, for the algorithms that use it. */
#ifndef KILN_CONV_WEIGHTS_GATHER_H
#define KILN_CONV_WEIGHTS_GATHER_H

#include "conv/weights/gemm_args.h"
#include "conv/weights/split/split.h"
#include "matrix/schedule.h"

/* The problem as the engine gets it. With very few filters, x and dy change places: dy is then read
 * through the mirrored window, and x only once. */
typedef struct kiln_conv_product {
    kiln_conv_shape shape; /* whose x is the image, and whose dy is plain */
    int image, plain;      /* KILN_CONV_X and KILN_CONV_DY, in either order */
} kiln_conv_product;

kiln_conv_product kiln_conv_find_product(const kiln_request *request);

/* The longest vectors of an operand: of its positions if its depth is fast, else of its channels.
 */
int64_t kiln_conv_gather_vector(const kiln_request *request, const kiln_conv_product *product,
                                int operand, bool is_depth_fast);

/* Elements between neighbours along that axis. */
int64_t kiln_conv_gather_step(const kiln_conv_product *product, int operand, bool is_depth_fast);

/* Of the columns. Where copies do not run along the channels, it can be dw's own. */
kiln_conv_order kiln_conv_gather_order(const kiln_request *request,
                                       const kiln_conv_product *product,
                                       const kiln_matrix_tuning *tuning);

/* What the state of an algorithm with this gather begins with. */
typedef struct kiln_conv_gather_state {
    kiln_conv_state common;
    kiln_conv_gemm_args args;
    int image, plain;
    int64_t tiles; /* of all parts */
} kiln_conv_gather_state;

/* Fills that state and sets the split, or refuses. */
bool kiln_conv_gather_describe(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_conv_product *product, const kiln_matrix_tuning *tuning,
                               int64_t parts);

kiln_conv_gemm_args kiln_conv_gather_bind(const kiln_schedule *schedule, const kiln_call *call);

#endif

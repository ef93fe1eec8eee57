/* The host logic that all directions share on the portable matrix engine. */
#ifndef KILN_MATRIX_SCHEDULE_H
#define KILN_MATRIX_SCHEDULE_H

#include "conv/args.h"
#include "core/algorithm.h"
#include "core/arithmetic.h"
#include "matrix/args.h"

/* Places, depths and coordinates are 32-bit, with room to run past the end. */
#define KILN_MATRIX_MOST_COUNT (INT64_C(1) << 30)

/* Refuses a TF32 instance where it was not asked for. */
bool kiln_matrix_check_math(const kiln_request *request, const kiln_matrix_tuning *tuning,
                            bool allows_tf32);

/* The largest power of two up to 16 that divides all the numbers that were joined by `|`. */
static inline int64_t kiln_common_vector(int64_t bits) {
    return (bits | 16) & -(bits | 16);
}

/* The longest vectors, a power of two up to 16, into which one axis of a tensor falls, each
 * contiguous and aligned if the tensor's start is. The first is along a group's channels. The
 * second is along the pixels of a sample, where the spatial axes have those lengths. */
int64_t kiln_channel_vector(const kiln_conv_strides *strides, const int64_t lengths[KILN_CONV_AXES],
                            int64_t outer_length, int64_t channels);
int64_t kiln_pixel_vector(const kiln_conv_strides *strides, const int64_t lengths[KILN_CONV_AXES],
                          int64_t outer_length, int64_t channels);

/* Refuses an operand whose longest vectors are shorter than the instance's, and otherwise sets its
 * alignment. `axis` names what they run along. */
bool kiln_matrix_check_vector(const kiln_request *request, kiln_schedule *schedule, int operand,
                              const char *axis, int64_t longest, int32_t vector);

/* Lays out the bounds' fields, for axes whose `low_unit` is 1 if they have padding and 0 if not. */
bool kiln_matrix_place_fields(const kiln_request *request, kiln_window_axis axes[KILN_CONV_AXES],
                              uint32_t *guards);

/* A schedule's divisors hold only their values. */
static inline void kiln_finish_divisor(kiln_divisor *divisor) {
    *divisor = kiln_make_divisor(divisor->value);
}

/* An output that is not aligned for runs is stored an element at a time. */
static inline void kiln_matrix_bind_output(kiln_matrix_output *output, void *data) {
    output->data = data;
    output->has_runs &= (uintptr_t)data % (KILN_MATRIX_RUN * kiln_dtype_size(output->dtype)) == 0;
}

/* What the cost model knows of one operand. */
typedef struct kiln_matrix_side {
    int64_t places;    /* in a group */
    bool is_scattered; /* neighbouring copies are not neighbours in memory */
} kiln_matrix_side;

typedef struct kiln_matrix_product {
    kiln_matrix_side image, plain;
    int64_t groups;
    double depth; /* on average */
    int32_t element_bytes;
    double memory_bytes;
    bool stores_singly;
} kiln_matrix_product;

typedef struct kiln_matrix_work {
    const kiln_device_info *device;
    int64_t tiles, steps;
    int64_t resident;    /* blocks */
    double step_cycles;  /* what one block's step takes from its compute unit */
    double step_latency; /* how long that step lasts if the unit has nothing else to do */
    double block_cycles; /* what the rest of a block takes from its unit */
    double memory_microseconds;
} kiln_matrix_work;

kiln_matrix_work kiln_matrix_weigh(const kiln_device_info *device, const kiln_instance *instance,
                                   const kiln_matrix_product *product);

/* With each tile's steps shared among `split` blocks. */
double kiln_matrix_microseconds(const kiln_matrix_work *work, int64_t split);

/* No split's estimate is below this. */
double kiln_matrix_least_microseconds(const kiln_matrix_work *work);

#endif

/* The groups of a norm, and a way through their values. */
#ifndef KILN_REFERENCE_NORM_GROUPS_H
#define KILN_REFERENCE_NORM_GROUPS_H

#include <kiln/reference/function.h>
#include <kiln/reference/norm.h>

/* How many values of a group go through the activation at a time. */
enum { NORM_BATCH = 512 };

/* A tensor with a stride for each of x's axes, which is 0 where it lacks the axis. */
typedef struct norm_view {
    kiln_dtype dtype; /* KILN_NO_DTYPE: absent */
    void *data;
    int64_t strides[KILN_MAX_RANK];
} norm_view;

typedef struct norm_shape {
    kiln_tensor x;
    int64_t group_count; /* along axis 1; 0 in a layer norm */
    uint32_t parameter_axes;
    int64_t groups, values, parameters;
    int64_t box[KILN_MAX_RANK]; /* the lengths of one group */
    int order[KILN_MAX_RANK];   /* the axes by rising stride, for speed alone */
} norm_shape;

/* A value of a group, as an index of x. */
typedef struct norm_place {
    int64_t first[KILN_MAX_RANK], index[KILN_MAX_RANK];
} norm_place;

norm_shape kiln_reference_norm_shape(const kiln_tensor *x, int64_t groups, uint32_t reduce_axes);
norm_view kiln_reference_norm_data(const kiln_tensor *tensor, const void *data);
norm_view kiln_reference_norm_parameter(const norm_shape *shape, const kiln_tensor *tensor,
                                        const void *data);

/* Groups are numbered as the elements of a statistic, and parameters as their own, both row-major.
 */
norm_place kiln_reference_norm_first(const norm_shape *shape, int64_t group);
int64_t kiln_reference_norm_offset(const kiln_tensor *tensor, int64_t number);

static inline void norm_advance(const norm_shape *shape, norm_place *place) {
    for (int turn = 0; turn < shape->x.rank; turn++) {
        const int axis = shape->order[turn];
        if (++place->index[axis] < place->first[axis] + shape->box[axis]) {
            return;
        }
        place->index[axis] = place->first[axis];
    }
}

static inline int64_t norm_offset(const norm_shape *shape, const norm_view *view,
                                  const norm_place *place) {
    int64_t offset = 0;
    for (int axis = 0; axis < shape->x.rank; axis++) {
        offset += place->index[axis] * view->strides[axis];
    }
    return offset;
}

static inline double norm_read(const norm_shape *shape, const norm_view *view,
                               const norm_place *place, double if_absent) {
    return view->dtype == KILN_NO_DTYPE
               ? if_absent
               : kiln_reference_load(view->data, view->dtype, norm_offset(shape, view, place));
}

static inline void norm_write(const norm_shape *shape, const norm_view *view,
                              const norm_place *place, kiln_reference_value value) {
    if (view->dtype != KILN_NO_DTYPE) {
        ((kiln_reference_value *)view->data)[norm_offset(shape, view, place)] = value;
    }
}

/* One element of an optional statistic or of a parameter's gradient. */
void kiln_reference_norm_put(const kiln_tensor *tensor, void *data, int64_t number,
                             kiln_reference_value value);

/* What comes between xhat and the activation. */
typedef struct norm_affine {
    norm_view scale, bias, residual;
} norm_affine;

/* xhat * scale + bias + residual. */
kiln_reference_value kiln_reference_norm_z(const norm_shape *shape, const norm_affine *affine,
                                           const norm_place *place, kiln_reference_value xhat);

/* What one operation may lose where its result is subnormal. */
double kiln_reference_norm_underflow(const norm_shape *shape);

#endif

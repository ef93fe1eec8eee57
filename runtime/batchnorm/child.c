#include "batchnorm/child.h"

#include "batchnorm/describe.h"

/* Without a variance, `first` takes the totals instead of the mean. */
static kiln_status describe(kiln_batchnorm_problem *problem, const kiln_view *x, int axis,
                            const kiln_view *first, const kiln_view *variance) {
    kiln_problem *common = &problem->common;
    *problem = (kiln_batchnorm_problem){
        .common.operation = kiln_batchnorm_fwd_operation(),
        .stats = KILN_STATS_RECOMPUTE,
        .part = variance != NULL ? KILN_BN_ONLY_MOMENTS : KILN_BN_ONLY_TOTALS,
        .epsilon = 1, /* unused */
    };
    KILN_TRY(kiln_batchnorm_add_x(problem, &x->tensor));
    KILN_TRY(kiln_add_output(common, KILN_BN_MEAN, variance != NULL ? "mean" : "sums",
                             &first->tensor, 0));
    if (variance != NULL) {
        KILN_TRY(kiln_add_output(common, KILN_BN_VARIANCE, "variance", &variance->tensor, 0));
    }
    return kiln_batchnorm_complete(problem, ((1U << x->tensor.rank) - 1) & ~(1U << axis), 0);
}

bool kiln_add_channel_moments(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_view *x, int axis, const kiln_view *mean,
                              const kiln_view *variance) {
    const kiln_place places[KILN_BN_OPERANDS] = {
        [KILN_BN_X] = x->place, [KILN_BN_MEAN] = mean->place, [KILN_BN_VARIANCE] = variance->place};
    kiln_batchnorm_problem problem;
    return describe(&problem, x, axis, mean, variance) == KILN_OK &&
           kiln_add_child(request, schedule, &problem.common, places, 0);
}

bool kiln_add_channel_sums(const kiln_request *request, kiln_schedule *schedule, const kiln_view *x,
                           int axis, const kiln_view *sums) {
    const kiln_place places[KILN_BN_OPERANDS] = {
        [KILN_BN_X] = x->place, [KILN_BN_TOTAL] = sums->place};
    kiln_batchnorm_problem problem;
    return describe(&problem, x, axis, sums, NULL) == KILN_OK &&
           kiln_add_child(request, schedule, &problem.common, places, 0);
}

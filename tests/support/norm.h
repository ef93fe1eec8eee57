/* What the tests of group and layer norm share. */
#ifndef TESTS_SUPPORT_NORM_H
#define TESTS_SUPPORT_NORM_H

#include "tests/support/check.h"

#include <kiln/norm.h>

static inline bool build_has_norms(void) {
    return kiln_instance_count(kiln_groupnorm_fwd_operation()) > 0 &&
           kiln_instance_count(kiln_groupnorm_bwd_operation()) > 0 &&
           kiln_instance_count(kiln_layernorm_fwd_operation()) > 0 &&
           kiln_instance_count(kiln_layernorm_bwd_operation()) > 0;
}

static inline int64_t elements_of(const bench_trial *trial, const char *name) {
    return bench_element_count(trial_tensor(trial, name));
}

/* Of a group, which in these tests is a run of logical positions. */
static inline int64_t values_in_group(const bench_trial *trial) {
    return elements_of(trial, "x") / elements_of(trial, "inv_std");
}

static inline void fill_operand(bench_trial *trial, const char *name, double value) {
    for (int64_t at = 0; at < elements_of(trial, name); at++) {
        trial_set(trial, name, at, value);
    }
}

#endif

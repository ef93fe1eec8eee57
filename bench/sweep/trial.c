#include "bench/sweep/trial.h"

#include "bench/elements.h"
#include "bench/generate.h"
#include "bench/sweep/subnormals.h"

#include <stdlib.h>
#include <unistd.h>

enum { CACHE_MULTIPLE = 4, MOST_SETS = 1024 };

static bool starts_with_data(const bench_operand *operand) {
    return operand->name != NULL && (operand->role == BENCH_INPUT || operand->is_accumulated);
}

/* Enough that the inputs alone exceed the L2 several times, so that every call finds them cold. */
static int64_t count_sets(const bench_trial *trial) {
    double bytes = 1;
    for (int index = 0; index < trial->problem->operand_count; index++) {
        const kiln_tensor *tensor = &trial->problem->operands[index].tensor;
        if (trial->placements[index].is_sparse || !trial->settings->times) {
            return 1;
        }
        if (trial->problem->operands[index].role == BENCH_INPUT) {
            bytes += (double)bench_stored_count(tensor) * (double)kiln_dtype_size(tensor->dtype);
        }
    }
    double footprint = 0;
    for (int index = 0; index < trial->problem->operand_count; index++) {
        footprint += (double)trial->placements[index].pitch;
    }
    const double wanted = fmax(ceil(CACHE_MULTIPLE * (double)trial->device.l2_bytes / bytes), 2);
    const double fitting = (double)trial->device.memory_bytes / 8 / footprint;
    return (int64_t)fmax(fmin(fmin(wanted, fitting), MOST_SETS), 1);
}

static bool check_host_memory(const bench_trial *trial) {
    double needed = 0;
    for (int index = 0; index < trial->problem->operand_count; index++) {
        const bench_operand *operand = &trial->problem->operands[index];
        const bool is_expected =
            operand->role == BENCH_OUTPUT && bench_needs_reference(trial->settings);
        needed += (double)bench_stored_count(&operand->tensor) *
                  (double)(kiln_dtype_size(operand->tensor.dtype) +
                           (is_expected ? sizeof(kiln_reference_value) : 0));
    }
    /* Say so now, before the system ends the process. Some virtual machines grow to 16 GB and more
     * from a small reported size. */
    const double present = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return needed <= fmax(present, 16e9) ||
           bench_fail("the operands need %.3g GB of host memory, and there are %.3g", needed / 1e9,
                      present / 1e9);
}

static bool make_input(bench_trial *trial, int index) {
    const bench_operand *operand = &trial->dense.operands[index];
    const bench_settings *settings = trial->settings;
    const int64_t count = bench_stored_count(&operand->tensor);
    trial->inputs[index] = bench_allocate((size_t)count * kiln_dtype_size(operand->tensor.dtype));
    BENCH_TRY(trial->inputs[index] != NULL);
    bench_generate(trial->inputs[index], operand->tensor.dtype, count, settings->init,
                   bench_random((uint64_t)settings->seed, (uint64_t)index));
    return true;
}

static bool make_output(bench_trial *trial, int index) {
    const kiln_tensor *tensor = &trial->dense.operands[index].tensor;
    const size_t count = (size_t)bench_stored_count(tensor);
    if (bench_needs_outputs(trial->settings)) {
        trial->outputs[index] = bench_allocate(count * kiln_dtype_size(tensor->dtype));
        BENCH_TRY(trial->outputs[index] != NULL);
    }
    if (bench_needs_reference(trial->settings) && !trial->dense.operands[index].is_opaque) {
        trial->expected[index] = bench_allocate(count * sizeof(kiln_reference_value));
        BENCH_TRY(trial->expected[index] != NULL);
    }
    return true;
}

bool bench_trial_open(bench_trial *trial, const bench_problem *problem,
                      const bench_settings *settings) {
    *trial = (bench_trial){.problem = problem, .settings = settings, .dense = *problem};
    trial->device.size = sizeof trial->device;
    BENCH_TRY(bench_ok(kiln_device_get_info(&trial->device)));
    BENCH_TRY(check_host_memory(trial));
    for (int index = 0; index < problem->operand_count; index++) {
        trial->placements[index] = bench_lay_out(&problem->operands[index].tensor, settings->offset,
                                                 settings->guard_bytes);
        trial->dense.operands[index].tensor = trial->placements[index].dense;
    }
    trial->sets = count_sets(trial);
    for (int index = 0; index < problem->operand_count; index++) {
        const bench_operand *operand = &problem->operands[index];
        if (operand->name != NULL && operand->home == index) {
            BENCH_TRY(bench_place(&trial->placements[index], trial->sets));
        }
        BENCH_TRY(!starts_with_data(operand) || make_input(trial, index));
        BENCH_TRY(operand->role != BENCH_OUTPUT || make_output(trial, index));
    }
    return true;
}

static bool is_overwritten(const bench_problem *problem, int input) {
    for (int index = 0; index < problem->operand_count; index++) {
        if (problem->operands[index].role == BENCH_OUTPUT &&
            problem->operands[index].home == input) {
            return true;
        }
    }
    return false;
}

bool bench_trial_digest(const bench_trial *trial, bench_role role, uint64_t *digest) {
    *digest = 0;
    for (int index = 0; index < trial->problem->operand_count; index++) {
        if (trial->placements[index].memory != NULL &&
            is_overwritten(trial->problem, index) == (role == BENCH_OUTPUT)) {
            BENCH_TRY(bench_digest(&trial->placements[index], digest));
        }
    }
    return true;
}

bool bench_trial_upload(bench_trial *trial) {
    for (int index = 0; index < trial->problem->operand_count; index++) {
        if (trial->inputs[index] != NULL) {
            BENCH_TRY(bench_upload(&trial->placements[index], trial->inputs[index]));
            BENCH_TRY(bench_replicate(&trial->placements[index], trial->sets));
        }
    }
    return bench_trial_digest(trial, BENCH_INPUT, &trial->input_digest);
}

static bool compute_reference(bench_trial *trial) {
    void *data[BENCH_MOST_OPERANDS] = {NULL};
    for (int index = 0; index < trial->dense.operand_count; index++) {
        const bench_operand *operand = &trial->dense.operands[index];
        data[index] = operand->role == BENCH_OUTPUT ? trial->expected[index] : trial->inputs[index];
        const int64_t started = operand->is_accumulated ? bench_stored_count(&operand->tensor) : 0;
        for (int64_t at = 0; at < started; at++) {
            const double start =
                kiln_reference_load(trial->inputs[index], operand->tensor.dtype, at);
            trial->expected[index][at] = (kiln_reference_value){start, 0};
        }
    }
    const kiln_status status = trial->dense.operation->reference(&trial->dense, data);
    return status == KILN_OK || bench_fail("the reference failed: %s", kiln_status_name(status));
}

bool bench_trial_prepare(bench_trial *trial) {
    const bench_operation *operation = trial->problem->operation;
    /* Values do not matter to a run that is only timed, and deriving them is slow. */
    if (operation->derive_inputs != NULL && bench_needs_outputs(trial->settings) &&
        operation->derive_inputs(&trial->dense, trial->inputs, trial->given,
                                 trial->settings->init) != KILN_OK) {
        return bench_fail("no host memory to derive the inputs");
    }
    BENCH_TRY(bench_trial_upload(trial));
    return !bench_needs_reference(trial->settings) ||
           (compute_reference(trial) && bench_allow_for_flushing(trial, compute_reference));
}

bool bench_trial_fit_workspace(bench_trial *trial, const kiln_plan *plan) {
    const kiln_tensor bytes = {
        .dtype = KILN_U8,
        .rank = 1,
        .lengths = {(int64_t)kiln_plan_workspace_bytes(plan)},
        .strides = {1},
    };
    if (trial->workspace.memory == NULL || trial->workspace.tensor.lengths[0] != bytes.lengths[0]) {
        bench_unplace(&trial->workspace);
        trial->workspace = bench_lay_out(&bytes, 0, trial->settings->guard_bytes);
        BENCH_TRY(bench_place(&trial->workspace, 1));
    }
    return bench_upload(&trial->workspace, NULL);
}

kiln_status bench_trial_enqueue(const bench_trial *trial, const kiln_plan *plan, int64_t set,
                                kiln_stream stream) {
    const bench_problem *problem = trial->problem;
    void *buffers[BENCH_MOST_OPERANDS] = {NULL};
    for (int index = 0; index < problem->operand_count; index++) {
        if (problem->operands[index].name != NULL) {
            buffers[index] = bench_address(&trial->placements[problem->operands[index].home], set);
        }
    }
    return problem->operation->run(problem, plan, buffers, bench_address(&trial->workspace, 0),
                                   kiln_plan_workspace_bytes(plan), stream);
}

void bench_trial_close(bench_trial *trial) {
    for (int index = 0; index < BENCH_MOST_OPERANDS; index++) {
        bench_unplace(&trial->placements[index]);
        free(trial->inputs[index]);
        free(trial->outputs[index]);
        free(trial->expected[index]);
    }
    bench_unplace(&trial->workspace);
}

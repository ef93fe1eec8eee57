#include "norm/passes.h"

#include "core/arithmetic.h"
#include "core/costs.h"

#include <inttypes.h>
#include <string.h>

extern const kiln_kernel kiln_norm_merge_kernel;

enum { ACCESS_BYTES = 16 };

KILN_COEFFICIENT(MERGE_MICROSECONDS, 2.03);
KILN_COEFFICIENT(EARLY_MERGE_MICROSECONDS, 0.894);
KILN_COEFFICIENT(TABLE_FACTOR, 8.83); /* a table's time, over that of streaming it once */

static int64_t access_bytes(const kiln_norm_problem *problem, const kiln_norm_tuning *tuning,
                            int operand) {
    return kiln_min(tuning->vector * kiln_norm_element_bytes(problem, operand), ACCESS_BYTES);
}

bool kiln_norm_suits(const kiln_request *request, const kiln_norm_tuning *tuning) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    const kiln_operand *operands = problem->common.operands;
    if (tuning->walk != KILN_NORM_GATHER &&
        kiln_operand_alignment(request, KILN_NORM_X) < access_bytes(problem, tuning, KILN_NORM_X)) {
        return kiln_refuse(request, "it needs x aligned to whole vectors");
    }
    if (problem->axes.groups * problem->axes.values == 0) {
        return kiln_refuse(request, "x is empty");
    }
    if (!problem->is_simple) {
        return kiln_refuse(request,
                           "it needs packed parameters and statistics, and axes of one kind "
                           "to make one run in every operand");
    }
    if (tuning->takes_any_types && operands[KILN_NORM_X].tensor.dtype == KILN_F64) {
        return kiln_refuse(request, "it computes in f32");
    }
    if (!tuning->takes_residual && (kiln_norm_has(problem, KILN_NORM_RESIDUAL) ||
                                    kiln_norm_has(problem, KILN_NORM_DRESIDUAL))) {
        return kiln_refuse(request, "it takes no residual");
    }
    if (problem->settings.is_backward && !tuning->takes_any_types &&
        operands[KILN_NORM_RESULT].tensor.dtype != operands[KILN_NORM_X].tensor.dtype) {
        return kiln_refuse(request, "it needs dx in x's type");
    }
    if (!tuning->takes_mean &&
        (problem->settings.kind != KILN_NORM_RMS || kiln_norm_has(problem, KILN_NORM_DBIAS))) {
        return kiln_refuse(request, "it is for RMS norm without dbias");
    }
    return true;
}

bool kiln_norm_runs_in_vectors(const kiln_request *request, const kiln_norm_tuning *tuning,
                               const kiln_norm_axis *axis, const char *name) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    for (int operand = 0; operand < KILN_NORM_DATA; operand++) {
        if (kiln_norm_has(problem, operand) && axis->strides[operand] != 1) {
            return kiln_refuse(request, "%s's %s are not dense",
                               problem->common.operands[operand].name, name);
        }
    }
    return axis->length % tuning->vector == 0 ||
           kiln_refuse(request, "it needs %s in whole vectors of %d", name, tuning->vector);
}

bool kiln_norm_keeps_vectors(const kiln_request *request, const kiln_norm_tuning *tuning,
                             const kiln_norm_axis *axis) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    for (int operand = 0; operand < KILN_NORM_DATA; operand++) {
        const int64_t stride = axis->strides[operand];
        if (stride != 0 && (stride * kiln_norm_element_bytes(problem, operand) &
                            (access_bytes(problem, tuning, operand) - 1)) != 0) {
            return kiln_refuse(request,
                               "%s has a stride of %" PRId64 ", which is not whole vectors",
                               problem->common.operands[operand].name, stride);
        }
    }
    return true;
}

void kiln_norm_ask_alignment(const kiln_request *request, kiln_schedule *schedule, int operands) {
    for (int operand = 0; operand < operands; operand++) {
        schedule->alignments[operand] = (int32_t)access_bytes(kiln_norm_problem_of(request),
                                                              schedule->instance->tuning, operand);
    }
}

int64_t kiln_norm_slot_bytes(const kiln_norm_problem *problem, const kiln_norm_tuning *tuning,
                             int64_t threads) {
    int64_t bytes = 0;
    for (int operand = 0; operand < KILN_NORM_LOADED; operand++) {
        bytes +=
            kiln_round_up(tuning->vector * kiln_norm_element_bytes(problem, operand), ACCESS_BYTES);
    }
    return bytes * threads;
}

int32_t kiln_norm_lane_bits(const kiln_device_info *device, int64_t threads, int64_t jobs,
                            int64_t useful) {
    int32_t bits = 0;
    while (1 << bits < kiln_min(useful, device->wave_size) && jobs << (bits + 1) <= threads) {
        bits++;
    }
    return bits;
}

/* A cluster lies within one group of compute units. */
int64_t kiln_norm_resident_teams(const kiln_device_info *device, int64_t blocks_per_unit,
                                 kiln_norm_scope scope, int64_t members) {
    enum { GROUP_UNITS = 16 };
    if (scope != KILN_NORM_ON_CHIP || members <= 2) {
        return kiln_max(blocks_per_unit * device->compute_units / members, 1);
    }
    const int64_t in_group = blocks_per_unit * GROUP_UNITS / members;
    return kiln_max(in_group * (device->compute_units - GROUP_UNITS / 2) / GROUP_UNITS, 1);
}

kiln_grid kiln_norm_grid(int64_t x, int64_t count) {
    const int64_t z = kiln_ceil_div(count, KILN_MAX_GRID_YZ);
    return (kiln_grid){.x = x, .y = kiln_ceil_div(count, z), .z = z};
}

static int64_t real_bytes(const kiln_norm_problem *problem) {
    return kiln_max(kiln_norm_element_bytes(problem, KILN_NORM_X), sizeof(float));
}

static int64_t count_tables(const kiln_norm_problem *problem) {
    return kiln_norm_has(problem, KILN_NORM_DSCALE) + kiln_norm_has(problem, KILN_NORM_DBIAS);
}

int64_t kiln_norm_table_row_bytes(const kiln_norm_problem *problem) {
    return count_tables(problem) * problem->axes.parameters * real_bytes(problem);
}

/* A table of one row is the gradient itself, if that has the table's type. */
static bool needs_tables(const kiln_norm_problem *problem, int64_t table_rows) {
    bool converts = false;
    for (int operand = KILN_NORM_DSCALE; operand <= KILN_NORM_DBIAS; operand++) {
        converts |= kiln_norm_has(problem, operand) &&
                    kiln_norm_element_bytes(problem, operand) != real_bytes(problem);
    }
    return converts || (table_rows > 1 && count_tables(problem) > 0);
}

static int64_t table_bytes(const kiln_norm_problem *problem, int64_t table_rows) {
    return needs_tables(problem, table_rows) ? table_rows * kiln_norm_table_row_bytes(problem) : 0;
}

/* The workspace is the parts, the merged parts, and the tables, each aligned to 16 bytes. */
size_t kiln_norm_workspace_bytes(const kiln_norm_problem *problem, kiln_norm_scope scope,
                                 int64_t members, int64_t table_rows) {
    const int64_t parts = scope == KILN_NORM_ON_CHIP ? 0 : members + (scope == KILN_NORM_MERGED);
    return (size_t)(parts * kiln_round_up(problem->axes.groups * KILN_NORM_PART_BYTES, 16) +
                    table_bytes(problem, table_rows));
}

bool kiln_norm_has_costly_activation(const kiln_norm_problem *problem) {
    static const char calls[] =
        "atan cos erf exp2 expm1 log1p log2 normal_cdf pow rsqrt sigmoid sin tanh";
    const kiln_function *activation = problem->settings.activation;
    bool is_costly = false;
    for (size_t step = 0; activation != NULL && step < activation->step_count; step++) {
        is_costly |= strstr(calls, activation->steps[step].operation) != NULL;
    }
    return is_costly;
}

/* Whether the merge runs beside the kernel that writes the results. */
static bool merges_early(kiln_norm_scope scope, bool has_early_tables) {
    return scope == KILN_NORM_TWO_PASSES || (scope == KILN_NORM_ON_CHIP && has_early_tables);
}

double kiln_norm_merge_microseconds(const kiln_request *request, kiln_norm_scope scope,
                                    int64_t table_rows, bool has_early_tables) {
    const kiln_device_info *device = request->device;
    const int64_t bytes = table_bytes(kiln_norm_problem_of(request), table_rows);
    if (scope != KILN_NORM_MERGED && bytes == 0) {
        return 0;
    }
    return (merges_early(scope, has_early_tables) ? EARLY_MERGE_MICROSECONDS(device)
                                                  : MERGE_MICROSECONDS(device)) +
           kiln_memory_microseconds(device, TABLE_FACTOR(device) * (double)bytes);
}

/* As many columns to a block as leave each thread one batch of rows, or two where the blocks would
 * be very many, but a whole sector at least. */
static int32_t choose_column_bits(int64_t rows, int64_t columns) {
    const int64_t entries =
        (int64_t)KILN_NORM_MERGE_DEPTH * KILN_NORM_MERGE_THREADS * (columns > 2048 ? 2 : 1);
    int32_t bits = 3;
    while (2 << bits <= KILN_NORM_MERGE_THREADS && rows << (bits + 1) <= entries) {
        bits++;
    }
    return bits;
}

void kiln_norm_complete(const kiln_request *request, kiln_schedule *schedule,
                        kiln_norm_passes *passes) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    const int64_t waves = KILN_NORM_MERGE_THREADS / request->device->wave_size;
    const int64_t group_blocks = kiln_min(kiln_ceil_div(problem->axes.groups, waves), 1 << 16);
    const int32_t column_bits = choose_column_bits(passes->table_rows, problem->axes.parameters);
    passes->merge = (kiln_norm_merge_args){
        .is_backward = problem->settings.is_backward,
        .starts_early = merges_early(passes->scope, passes->has_early_tables),
        .group_blocks = passes->scope == KILN_NORM_MERGED ? (int32_t)group_blocks : 0,
        .part_count = (int32_t)passes->members,
        .groups = problem->axes.groups,
        .share = 1 / (double)problem->axes.values,
        .is_f64 = real_bytes(problem) == sizeof(double),
        .table_blocks = (int32_t)kiln_min(
            kiln_ceil_div(problem->axes.parameters, INT64_C(1) << column_bits), 1 << 20),
        .column_bits = column_bits,
        .rows = passes->table_rows,
        .columns = problem->axes.parameters,
    };
    for (int table = 0; table < 2; table++) {
        passes->merge.tables[table].dtype =
            problem->common.operands[KILN_NORM_DSCALE + table].tensor.dtype;
    }
    passes->has_tables = needs_tables(problem, passes->table_rows);
    passes->merged_offset =
        kiln_norm_workspace_bytes(problem, KILN_NORM_TWO_PASSES, passes->members, 0);
    passes->table_offsets[0] =
        kiln_norm_workspace_bytes(problem, passes->scope, passes->members, 0);
    passes->table_offsets[1] = passes->table_offsets[0];
    if (kiln_norm_has(problem, KILN_NORM_DSCALE)) {
        passes->table_offsets[1] +=
            (size_t)(passes->table_rows * problem->axes.parameters * real_bytes(problem));
    }
    schedule->workspace_bytes =
        kiln_norm_workspace_bytes(problem, passes->scope, passes->members, passes->table_rows);
    schedule->split = (int32_t)passes->members;
}

static kiln_status launch_merge(const kiln_norm_passes *passes, const kiln_norm_team *team,
                                const kiln_call *call) {
    kiln_norm_merge_args args = passes->merge;
    int tables = 0;
    if (passes->scope == KILN_NORM_MERGED) {
        args.parts = call->workspace;
        args.merged = (char *)call->workspace + passes->merged_offset;
    }
    for (int table = 0; table < 2 && passes->has_tables; table++) {
        if (team->parameter_sums[table] != NULL) {
            args.tables[tables].sums = team->parameter_sums[table];
            args.tables[tables].gradient = call->buffers[KILN_NORM_DSCALE + table];
            args.tables[tables++].dtype = passes->merge.tables[table].dtype;
        }
    }
    const kiln_grid grid = {.x = args.group_blocks + (int64_t)tables * args.table_blocks};
    return grid.x > 0 ? kiln_platform_launch_early(&kiln_norm_merge_kernel, grid, KILN_NO_CLUSTER,
                                                   &args, call->stream)
                      : KILN_OK;
}

kiln_status kiln_norm_launch_first(const kiln_norm_passes *passes, const void *args,
                                   kiln_norm_operands *operands, kiln_norm_team *team,
                                   const kiln_call *call) {
    const bool is_whole = passes->scope == KILN_NORM_ON_CHIP;
    const kiln_grid cluster = {.x = is_whole ? passes->members : 1, .y = 1, .z = 1};
    memcpy((void *)operands->buffers, (const void *)call->buffers, sizeof operands->buffers);
    team->phase = is_whole ? KILN_NORM_WHOLE : KILN_NORM_SUMS;
    team->part_count = (int32_t)passes->members;
    team->parts = call->workspace;
    team->publishes_tables = is_whole && passes->has_tables && passes->merge.starts_early;
    for (int table = 0; table < 2; table++) {
        if (operands->dtypes[KILN_NORM_DSCALE + table] != KILN_NO_DTYPE) {
            team->parameter_sums[table] =
                passes->has_tables ? (char *)call->workspace + passes->table_offsets[table]
                                   : operands->buffers[KILN_NORM_DSCALE + table];
        }
    }
    return kiln_platform_launch_early(&passes->kernel, passes->grid, cluster, args, call->stream);
}

kiln_status kiln_norm_launch_rest(const kiln_norm_passes *passes, kiln_grid grid, const void *args,
                                  kiln_norm_team *team, const kiln_call *call) {
    const bool is_merged = passes->scope == KILN_NORM_MERGED;
    if (is_merged) {
        KILN_TRY(launch_merge(passes, team, call));
        team->part_count = 1;
        team->parts = (char *)call->workspace + passes->merged_offset;
    }
    if (passes->scope != KILN_NORM_ON_CHIP) {
        team->phase = KILN_NORM_RESULTS;
        KILN_TRY(
            kiln_platform_launch_early(&passes->kernel, grid, KILN_NO_CLUSTER, args, call->stream));
    }
    return is_merged ? KILN_OK : launch_merge(passes, team, call);
}

/* Child plans, through an operation that is nothing but a frame: out = transpose(a) + b, in pieces
 * of rows, through an f32 copy in the workspace. */
#include "tests/support/check.h"

#include "core/plan.h"
#include "elementwise/child.h"
#include "elementwise/problem.h"

#include <kiln/kiln.h>

enum { A, B, OUT, ROWS = 11, COLUMNS = 8, PIECE = 4, COUNT = ROWS * COLUMNS };

static kiln_view rows_of(const kiln_request *request, int operand, int64_t first, int64_t rows) {
    kiln_view view = kiln_operand_view(request->problem, operand);
    const int64_t row_bytes = view.tensor.strides[0] * (int64_t)sizeof(float);
    view.tensor.lengths[0] = rows;
    view.place.offset = first * row_bytes;
    view.place.step = rows * row_bytes;
    return view;
}

static bool add_pieces(const kiln_request *request, kiln_schedule *schedule, kiln_view copy,
                       int64_t first, int64_t rows) {
    const kiln_view a = rows_of(request, A, first, rows);
    const kiln_view b = rows_of(request, B, first, rows);
    const kiln_view out = rows_of(request, OUT, first, rows);
    copy.tensor.lengths[0] = rows;
    const kiln_tensor inputs[] = {copy.tensor, b.tensor};
    const kiln_place places[] = {copy.place, b.place, out.place};
    const kiln_function *add = NULL;
    kiln_elementwise_problem inner = {0};
    CHECK_OK(kiln_function_find("add", &add));
    CHECK_OK(kiln_elementwise_describe(&inner, add, inputs, &out.tensor));
    kiln_begin_loop(schedule, (ROWS - first) / rows);
    return kiln_add_zeros(request, schedule, &copy) &&
           kiln_add_copy(request, schedule, &a, &copy) &&
           kiln_add_main(request, schedule, &inner.common, places);
}

static bool in_pieces(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_tensor piece = {KILN_F32, 2, {PIECE, COLUMNS}, {COLUMNS, 1}};
    const kiln_view copy = kiln_hold_view(schedule, &piece);
    return add_pieces(request, schedule, copy, 0, PIECE) &&
           add_pieces(request, schedule, copy, ROWS - ROWS % PIECE, ROWS % PIECE);
}

static const kiln_operation only_a_frame = {.name = "only_a_frame"};

static kiln_status make_plan(size_t workspace_limit, kiln_plan **plan) {
    static kiln_frame *const frames[] = {in_pieces, NULL};
    const kiln_tensor by_rows = {KILN_F32, 2, {ROWS, COLUMNS}, {COLUMNS, 1}};
    const kiln_tensor by_columns = {KILN_F32, 2, {ROWS, COLUMNS}, {1, ROWS}};
    const kiln_plan_options options = {.size = sizeof options, .workspace_limit = workspace_limit};
    kiln_problem problem = {.operation = &only_a_frame, .frames = frames};
    CHECK_OK(kiln_add_input(&problem, A, "a", &by_columns));
    CHECK_OK(kiln_add_input(&problem, B, "b", &by_rows));
    CHECK_OK(kiln_add_output(&problem, OUT, "out", &by_rows, 0));
    return kiln_plan_create(&problem, &options, plan);
}

/* The estimate of a kernel that does all but nothing. */
static double launch_microseconds(void) {
    const kiln_tensor one = {KILN_F32, 1, {1}, {1}};
    const kiln_plan_options options = {.size = sizeof options};
    const kiln_function *copy = NULL;
    kiln_elementwise_problem problem = {0};
    kiln_plan *plan = NULL;
    kiln_plan_info info = {.size = sizeof info};
    CHECK_OK(kiln_function_find("copy", &copy));
    CHECK_OK(kiln_elementwise_describe(&problem, copy, &one, &one));
    CHECK_OK(kiln_plan_create(&problem.common, &options, &plan));
    CHECK_OK(kiln_plan_get_info(plan, &info));
    kiln_plan_destroy(plan);
    return info.estimated_microseconds;
}

/* With an offset, the buffers are too poorly aligned for the children that were chosen first. */
static void check_run(const kiln_plan *plan, int offset) {
    float values[3][COUNT];
    for (int index = 0; index < COUNT; index++) {
        values[A][index] = (float)index;
        values[B][index] = 1000.0F * (float)index;
        values[OUT][index] = -1;
    }
    float *data = NULL;
    kiln_call call = {.workspace_bytes = kiln_plan_workspace_bytes(plan)};
    CHECK_OK(kiln_device_allocate((void **)&data, sizeof values + sizeof(float)));
    CHECK_OK(kiln_device_allocate(&call.workspace, call.workspace_bytes));
    CHECK_OK(kiln_device_copy(data + offset, values, sizeof values));
    for (ptrdiff_t operand = A; operand <= OUT; operand++) {
        call.buffers[operand] = data + offset + operand * COUNT;
    }
    CHECK_OK(kiln_plan_run(plan, &only_a_frame, &call));
    CHECK_OK(kiln_device_copy(values, data + offset, sizeof values));
    for (int index = 0; index < COUNT; index++) {
        const int transposed = index % COLUMNS * ROWS + index / COLUMNS;
        CHECK(values[OUT][index] == (float)(transposed + 1000 * index));
    }
    CHECK_OK(kiln_device_free(data));
    CHECK_OK(kiln_device_free(call.workspace));
}

int main(void) {
    if (kiln_instance_count(kiln_elementwise_operation()) == 0) {
        return TEST_SKIPPED;
    }
    kiln_plan *plan = NULL;
    kiln_plan_info info = {.size = sizeof info};
    CHECK_FAILS(make_plan(KILN_NO_WORKSPACE, &plan), KILN_UNSUPPORTED,
                "workspace_limit is 1, too little");
    if (CHECK_OK(make_plan(0, &plan))) {
        CHECK_OK(kiln_plan_get_info(plan, &info));
        CHECK(info.workspace_bytes >= sizeof(float[PIECE][COLUMNS]) &&
              info.workspace_bytes < sizeof(float[COUNT]));
        CHECK(info.estimated_microseconds > 9 * launch_microseconds());
        CHECK(strstr(info.reason, "copy by elementwise_") != NULL);
        check_run(plan, 0);
        check_run(plan, 1);
    }
    kiln_plan_destroy(plan);
    return test_status();
}

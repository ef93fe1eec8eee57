/* Calling a function by name from C: listing, scalars, and what is refused. */
#include "tests/support/check.h"

#include <kiln/kiln.h>

enum { COUNT = 3 };

static const kiln_tensor vectors[] = {{KILN_F32, 1, {COUNT}, {1}}, {KILN_F32, 1, {COUNT}, {1}}};

static void test_listing(void) {
    const kiln_function *function = NULL;
    if (!CHECK_OK(kiln_function_find("Scaled_Squares", &function))) {
        return;
    }
    CHECK(function->size == sizeof *function && strcmp(function->name, "scaled_squares") == 0);
    CHECK(function->input_count == 2 && strcmp(function->inputs[1], "b") == 0);
    CHECK(function->output_count == 1 && strcmp(function->outputs[0], "out") == 0);
    CHECK(function->scalar_count == 2 && strcmp(function->scalars[1].name, "beta") == 0);
    int listed = 0;
    for (size_t index = 0; index < kiln_function_count(); index++) {
        listed += kiln_function_at(index) == function;
    }
    CHECK(listed == 1 && kiln_function_at(kiln_function_count()) == NULL);
    CHECK_FAILS(kiln_function_find("sqaures", &function), KILN_INVALID_ARGUMENT, "copy, scale");
    CHECK(function == NULL);
}

/* `data` holds a, b and out. */
static kiln_status run_with(const kiln_plan *plan, float *data, const kiln_scalar *scalars,
                            size_t count) {
    const void *inputs[] = {data, data + COUNT};
    void *output = data + COUNT + COUNT;
    const kiln_elementwise_buffers buffers = {sizeof buffers, inputs, &output, scalars, count};
    return kiln_elementwise_run(plan, &buffers, NULL, 0, NULL);
}

static float last_output(const float *data) {
    float value = 0;
    CHECK_OK(kiln_device_copy(&value, data + COUNT + COUNT + COUNT - 1, sizeof value));
    return value;
}

static void test_runs(const kiln_plan *plan, float *data) {
    CHECK_OK(run_with(plan, data, NULL, 0));
    CHECK(last_output(data) == 9 + 36);
    CHECK_OK(run_with(plan, data, (kiln_scalar[]){{"beta", 2}, {"ALPHA", -1}}, 2));
    CHECK(last_output(data) == -9 + 72);
    CHECK_OK(run_with(plan, data, (kiln_scalar[]){{"beta", 0.5}}, 1));

    const kiln_status invalid = KILN_INVALID_ARGUMENT;
    const kiln_scalar twice[] = {{"beta", 1}, {"beta", 2}};
    const kiln_scalar unknown = {"gamma", 1};
    const kiln_scalar nameless = {NULL, 1};
    const kiln_elementwise_buffers empty = {.size = sizeof empty};
    CHECK_FAILS(run_with(plan, data, twice, 2), invalid, "beta a second time");
    CHECK_FAILS(run_with(plan, data, &unknown, 1), invalid, "are: alpha, beta");
    CHECK_FAILS(run_with(plan, data, &nameless, 1), invalid, "scalars[0].name is NULL");
    CHECK_FAILS(run_with(plan, data, NULL, 1), invalid, "scalar_count is 1");
    CHECK_FAILS(run_with(NULL, data, NULL, 0), invalid, "plan is NULL");
    CHECK_FAILS(kiln_elementwise_run(plan, &empty, NULL, 0, NULL), invalid, "inputs is NULL");
    CHECK(last_output(data) == 9 + 18);
}

static void test_scalars(void) {
    const float start[3 * COUNT] = {1, 2, 3, 4, 5, 6};
    const kiln_elementwise_desc desc = {sizeof desc, "scaled_squares", vectors, 2, vectors, 1};
    void *data = NULL;
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_device_allocate(&data, sizeof start));
    CHECK_OK(kiln_device_copy(data, start, sizeof start));
    CHECK_OK(kiln_elementwise_plan(&desc, NULL, &plan));
    CHECK(kiln_plan_workspace_bytes(plan) == 0);
    test_runs(plan, data);
    kiln_plan_destroy(plan);
    CHECK_OK(kiln_device_free(data));
}

static void check_refused(kiln_elementwise_desc desc, const char *words) {
    kiln_plan *plan = NULL;
    desc.size = sizeof desc;
    CHECK_FAILS(kiln_elementwise_plan(&desc, NULL, &plan), KILN_INVALID_ARGUMENT, words);
    CHECK(plan == NULL);
}

static void test_invalid_problems(void) {
    const kiln_tensor longer = {KILN_F32, 1, {COUNT + 1}, {1}};
    const kiln_tensor square = {KILN_F32, 2, {COUNT, COUNT}, {COUNT, 1}};
    const kiln_tensor single = {.dtype = KILN_F32};
    check_refused((kiln_elementwise_desc){0, NULL, vectors, 1, vectors, 1}, "name is NULL");
    check_refused((kiln_elementwise_desc){0, "add", vectors, 1, vectors, 1}, "input_count is 1");
    check_refused((kiln_elementwise_desc){0, "add", vectors, 2, vectors, 2}, "output_count is 2");
    check_refused((kiln_elementwise_desc){0, "copy", NULL, 1, vectors, 1}, "inputs is NULL");
    check_refused((kiln_elementwise_desc){0, "copy", &longer, 1, vectors, 1}, "a.lengths[0] is 4");
    check_refused((kiln_elementwise_desc){0, "copy", &square, 1, vectors, 1}, "a.rank is 2");
    check_refused((kiln_elementwise_desc){0, "copy", &single, 1, &single, 1}, "out.rank is 0");

    check_line_is_invalid("out.rank is 7", "elementwise --fn copy --shape 1,1,1,1,1,1,2");
    check_line_is_invalid("b.dtype is i32", "elementwise --fn add --shape 4 --type b=i32");
    check_line_is_invalid("out overlaps itself", "elementwise --fn add --shape 4 --strides out=0");
    check_line_is_invalid("\"cube\"", "elementwise --fn cube --shape 4");
    check_line_is_invalid("--fn", "elementwise --shape 4");
    check_line_is_invalid("--set", "elementwise --fn scale --shape 4 --set beta=2");
    check_line_is_invalid("not a number", "elementwise --fn scale --shape 4 --set alpha=two");
}

int main(void) {
    test_listing();
    test_scalars();
    test_invalid_problems();
    return test_status();
}

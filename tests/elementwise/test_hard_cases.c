/* Kinds of problem that other libraries got wrong. Those over 2^31 elements are in test_huge.c. */
#include "tests/support/check.h"

#include <kiln/kiln.h>

static void test_grid_limit(void) {
    /* The host platform takes seconds over each of the slower instances. */
    check_line(NULL,
               "elementwise --fn copy --dtype f16 --shape 1,3,1440,2560 --out-layout nhwc "
               "--instance %s",
               is_host_platform() ? "auto" : "all");
    check_line(NULL, "elementwise --fn add --dtype f16 --shape 140000,1");
}

static void test_offsets_past_32_bits(void) {
    static const char *const strides[] = {
        "--strides a=1100000000,0,1 --strides out=1100000000,16,1",
        "--strides b=0,150000000,0 --strides out=16,150000000,1",
        "--strides a=1100000000,1,16 --strides out=1100000000,16,1",
        "--strides a=16,1,150000000 --strides b=-1100000000,16,1",
        "--strides a=16,1,150000000 --strides out=16,150000000,1",
    };
    for (size_t index = 0; index < sizeof strides / sizeof *strides; index++) {
        check_line(NULL, "elementwise --fn add --dtype f16 --shape 3,16,16 %s", strides[index]);
    }
}

static void test_alignment(void) {
    for (int offset = 1; offset <= 7; offset++) {
        check_line(NULL, "elementwise --fn add --dtype f16 --shape 3,1000 --offset %d", offset);
        check_line(NULL,
                   "elementwise --fn scale --dtype f16 --shape 2,16,8,8 --out-layout nhwc "
                   "--offset %d",
                   offset);
    }
}

static void test_overlap(void) {
    enum { SIDE = 8 };
    const kiln_tensor plain = {KILN_F32, 2, {SIDE, SIDE}, {SIDE, 1}};
    const kiln_tensor inputs[] = {plain, {KILN_F32, 2, {SIDE, SIDE}, {1, SIDE}}};
    const kiln_elementwise_desc desc = {sizeof desc, "add", inputs, 2, &plain, 1};
    kiln_plan *plan = NULL;
    void *a = NULL;
    CHECK_OK(kiln_device_allocate(&a, sizeof(float) * SIDE * SIDE));
    CHECK_OK(kiln_elementwise_plan(&desc, NULL, &plan));
    const void *twice[] = {a, a};
    const kiln_elementwise_buffers buffers = {sizeof buffers, twice, &a, NULL, 0};
    CHECK_FAILS(kiln_elementwise_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "overlaps b");
    kiln_plan_destroy(plan);
    CHECK_OK(kiln_device_free(a));

    check_line(NULL, "elementwise --fn add --shape 72,72 --in-place");
    check_line(NULL, "elementwise --fn add --shape 72,72 --in-place --strides b=1,72");
    check_line(NULL, "elementwise --fn copy --dtype f16 --type out=bf16 --shape 999 --in-place");
}

static kiln_plan_info plan_scale(kiln_tensor input) {
    const kiln_tensor output = {KILN_F16, 4, {63, 1, 3, 3}, {9, 9, 3, 1}};
    const kiln_elementwise_desc desc = {sizeof desc, "scale", &input, 1, &output, 1};
    kiln_plan *plan = NULL;
    kiln_plan_info info = {.size = sizeof info, .instance = ""};
    CHECK_OK(kiln_elementwise_plan(&desc, NULL, &plan));
    CHECK_OK(kiln_plan_get_info(plan, &info));
    kiln_plan_destroy(plan);
    return info;
}

static void test_trivial_axes(void) {
    const kiln_plan_info usual =
        plan_scale((kiln_tensor){KILN_F16, 4, {63, 1, 3, 3}, {9, 9, 3, 1}});
    const kiln_plan_info odd = plan_scale((kiln_tensor){KILN_F16, 4, {63, 1, 3, 3}, {9, -5, 3, 1}});
    CHECK(strcmp(usual.instance, odd.instance) == 0);
    CHECK(usual.estimated_microseconds == odd.estimated_microseconds);
    check_line(NULL, "elementwise --fn scale --dtype f16 --shape 63,1,3,3 --strides a=9,1,3,1");
    check_line(NULL, "elementwise --fn add --shape 1,1,1");
    check_line(NULL, "elementwise --fn add --shape 4,0,3 --out-layout nwc");
}

/* The first elements of a, and what the output must have there. */
typedef struct values {
    int count;
    double given[6], expected[6];
} values;

static void set_values(bench_trial *trial, void *context) {
    const values *own = context;
    for (int index = 0; index < own->count; index++) {
        trial_set(trial, "a", index, own->given[index]);
    }
}

static void expect_values(const bench_trial *trial, const bench_result *result, void *context) {
    const values *own = context;
    for (int index = 0; index < own->count; index++) {
        const double got = trial_get(trial, "out", index);
        CHECK_THAT(isnan(own->expected[index]) ? isnan(got) : got == own->expected[index],
                   "%s turns %a into %a", result->instance, own->given[index], got);
    }
}

static void check_values(values own, const char *flags) {
    const bench_hooks hooks = {set_values, expect_values, &own};
    check_line(&hooks, "elementwise --shape 1,8,8 --init ones %s", flags);
    check_line(&hooks, "elementwise --shape 1,8,8 --init ones --out-layout nwc %s", flags);
}

static void test_special_values(void) {
    check_values((values){4, {NAN, INFINITY, -INFINITY, -3}, {NAN, INFINITY, 0, 0}},
                 "--fn add_relu --dtype f16");
    /* The square overflows f16, but not the arithmetic. */
    check_values((values){2, {1024, 32768}, {1024, INFINITY}},
                 "--fn scaled_squares --dtype f16 --set alpha=0.0009765625 --set beta=0");
    /* By way of the nearest f32, the first two would fall on a tie and round to even. */
    check_values(
        (values){6,
                 {1 + 0x1p-11 + 0x1p-40, -1 - 0x3p-11 + 0x1p-40, 1 + 0x1p-11, 1e300, 1e-300, NAN},
                 {1 + 0x1p-10, -1 - 0x1p-10, 1, INFINITY, 0, NAN}},
        "--fn copy --dtype f64 --type out=f16");
}

int main(void) {
    test_grid_limit();
    test_offsets_past_32_bits();
    test_alignment();
    test_overlap();
    test_trivial_axes();
    test_special_values();
    return test_status();
}

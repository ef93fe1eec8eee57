/* Over 2^31 elements, on a GPU: a column plus a row, and then that result scaled in place. Copying
 * 4 GB back would take long, so this looks at rows spread over all of it, and at the last ones. */
#include "tests/support/check.h"

#include <kiln/kiln.h>

enum { ROWS = 65536, COLUMNS = 32769, ROW_STEP = 257, LAST_ROWS = 4, POISON = 0xff };

/* Primes that keep every sum exact in f16. */
enum { ROW_PERIOD = 1021, COLUMN_PERIOD = 1019 };

static const size_t ROW_BYTES = COLUMNS * sizeof(uint16_t);
static const kiln_tensor matrix = {KILN_F16, 2, {ROWS, COLUMNS}, {COLUMNS, 1}};

static void *upload_ramp(int count, int period) {
    static uint16_t ramp[ROWS];
    for (int index = 0; index < count; index++) {
        kiln_reference_store(ramp, KILN_F16, index, index % period);
    }
    void *memory = NULL;
    CHECK_OK(kiln_device_allocate(&memory, sizeof ramp));
    CHECK_OK(kiln_device_copy(memory, ramp, sizeof ramp));
    return memory;
}

/* Row ROWS lies past the end, and must still be poison. */
static void check_rows(const char *out, double factor, const char *instance) {
    static uint16_t row_data[COLUMNS];
    int64_t wrong = 0;
    for (int row = 0; row <= ROWS; row++) {
        if (row % ROW_STEP != 0 && row < ROWS - LAST_ROWS) {
            continue;
        }
        CHECK_OK(kiln_device_copy(row_data, out + (size_t)row * ROW_BYTES, ROW_BYTES));
        for (int column = 0; column < COLUMNS; column++) {
            const double expected = factor * (row % ROW_PERIOD + column % COLUMN_PERIOD);
            wrong += row < ROWS ? kiln_reference_from_f16(row_data[column]) != expected
                                : row_data[column] != (POISON << 8 | POISON);
        }
    }
    CHECK_THAT(wrong == 0, "%s left %lld elements wrong", instance, (long long)wrong);
}

/* False if the instance refuses. */
static bool run_instance(const char *instance, const kiln_elementwise_desc *desc,
                         const kiln_elementwise_buffers *buffers) {
    const kiln_plan_options options = {.size = sizeof options, .instance = instance};
    kiln_plan *plan = NULL;
    if (kiln_elementwise_plan(desc, &options, &plan) == KILN_UNSUPPORTED) {
        return false;
    }
    CHECK_OK(kiln_elementwise_run(plan, buffers, NULL, 0, NULL));
    CHECK_OK(kiln_stream_wait(NULL));
    kiln_plan_destroy(plan);
    return true;
}

static void test_broadcast(void *out) {
    const kiln_tensor inputs[] = {{KILN_F16, 2, {ROWS, COLUMNS}, {1, 0}},
                                  {KILN_F16, 2, {ROWS, COLUMNS}, {0, 1}}};
    const void *ramps[] = {upload_ramp(ROWS, ROW_PERIOD), upload_ramp(COLUMNS, COLUMN_PERIOD)};
    const kiln_elementwise_desc desc = {sizeof desc, "add", inputs, 2, &matrix, 1};
    const kiln_elementwise_buffers buffers = {sizeof buffers, ramps, &out, NULL, 0};
    const kiln_operation *operation = kiln_elementwise_operation();
    /* The name past the last is NULL, which is the library's own choice. */
    for (size_t index = 0; index <= kiln_instance_count(operation); index++) {
        const char *instance = kiln_instance_name(operation, index);
        CHECK_OK(kiln_device_fill(out, POISON, (ROWS + 1) * ROW_BYTES));
        if (run_instance(instance, &desc, &buffers) || instance == NULL) {
            check_rows(out, 1, instance != NULL ? instance : "the library's choice");
        }
    }
    CHECK_OK(kiln_device_free((void *)ramps[0]));
    CHECK_OK(kiln_device_free((void *)ramps[1]));
}

static void test_dense(void *out) {
    const kiln_scalar alpha = {"alpha", -1};
    const void *input = out;
    const kiln_elementwise_desc desc = {sizeof desc, "scale", &matrix, 1, &matrix, 1};
    const kiln_elementwise_buffers buffers = {sizeof buffers, &input, &out, &alpha, 1};
    const kiln_operation *operation = kiln_elementwise_operation();
    double factor = 1;
    int runs = 0;
    for (size_t index = 0; index < kiln_instance_count(operation); index++) {
        if (run_instance(kiln_instance_name(operation, index), &desc, &buffers)) {
            factor = -factor;
            runs++;
            check_rows(out, factor, kiln_instance_name(operation, index));
        }
    }
    CHECK(runs > 0);
}

int main(void) {
    void *out = NULL;
    if (is_host_platform()) {
        return TEST_SKIPPED;
    }
    if (CHECK_OK(kiln_device_allocate(&out, (ROWS + 1) * ROW_BYTES))) {
        test_broadcast(out);
        test_dense(out);
        CHECK_OK(kiln_device_free(out));
    }
    return test_status();
}

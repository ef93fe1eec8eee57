#include "expression.h"

#include <float.h>

typedef kiln_reference_value value;

/* The bound of a result that rounding errors leave wide open, such as a quotient by nearly 0. */
static const double UNBOUNDED = DBL_MAX / 4;

typedef enum kind {
    NEGATE,
    ABSOLUTE,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    COMPARE,
    MINIMUM,
    MAXIMUM,
    SELECT,
    POWER,
    MONOTONIC,
    WAVE /* its slope is at most 1 */
} kind;

enum { BELOW = 1, EQUAL = 2, ABOVE = 4, UNORDERED = 8 };

struct kiln_reference_operation {
    const char *name;
    kind kind;
    /* The error that a kernel may add, in roundings. One unit in the last place is up to two. The
     * maths functions get a little more than the vendors' libraries promise. */
    int roundings;
    double (*function)(double);
    int outcomes; /* for which a comparison holds */
};

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double normal_cdf(double x) {
    return erfc(-x / sqrt(2)) / 2;
}

static const kiln_reference_operation operations[] = {
    {.name = "negate", .kind = NEGATE},
    {.name = "abs", .kind = ABSOLUTE},
    {.name = "add", .kind = ADD, .roundings = 1},
    {.name = "subtract", .kind = SUBTRACT, .roundings = 1},
    {.name = "multiply", .kind = MULTIPLY, .roundings = 1},
    {.name = "divide", .kind = DIVIDE, .roundings = 1},
    {.name = "less", .kind = COMPARE, .outcomes = BELOW},
    {.name = "less_equal", .kind = COMPARE, .outcomes = BELOW | EQUAL},
    {.name = "greater", .kind = COMPARE, .outcomes = ABOVE},
    {.name = "greater_equal", .kind = COMPARE, .outcomes = ABOVE | EQUAL},
    {.name = "equal", .kind = COMPARE, .outcomes = EQUAL},
    {.name = "not_equal", .kind = COMPARE, .outcomes = BELOW | ABOVE | UNORDERED},
    {.name = "min", .kind = MINIMUM},
    {.name = "max", .kind = MAXIMUM},
    {.name = "select", .kind = SELECT},
    {.name = "pow", .kind = POWER, .roundings = 10},
    {"floor", MONOTONIC, 0, floor, 0},
    {"ceil", MONOTONIC, 0, ceil, 0},
    {"trunc", MONOTONIC, 0, trunc, 0},
    {"rint", MONOTONIC, 0, rint, 0},
    {"sqrt", MONOTONIC, 2, sqrt, 0},
    {"rsqrt", MONOTONIC, 4, reciprocal_root, 0},
    {"exp", MONOTONIC, 6, exp, 0},
    {"exp2", MONOTONIC, 6, exp2, 0},
    {"expm1", MONOTONIC, 6, expm1, 0},
    {"log", MONOTONIC, 6, log, 0},
    {"log2", MONOTONIC, 6, log2, 0},
    {"log1p", MONOTONIC, 6, log1p, 0},
    {"atan", MONOTONIC, 6, atan, 0},
    {"tanh", MONOTONIC, 6, tanh, 0},
    {"erf", MONOTONIC, 8, erf, 0},
    {"normal_cdf", MONOTONIC, 8, normal_cdf, 0},
    {"sigmoid", MONOTONIC, 8, sigmoid, 0},
    {"sin", WAVE, 6, sin, 0},
    {"cos", WAVE, 6, cos, 0},
};

const kiln_reference_operation *kiln_reference_find_operation(const char *name) {
    for (size_t index = 0; index < sizeof operations / sizeof *operations; index++) {
        if (strcmp(operations[index].name, name) == 0) {
            return &operations[index];
        }
    }
    return NULL;
}

/* The functions down to carry() give the result, with the part of its bound that the arguments'
 * errors cause. */

static value multiply(value a, value b) {
    const double through_a = a.bound > 0 ? a.bound * (fabs(b.value) + b.bound) : 0;
    return (value){a.value * b.value, through_a + (b.bound > 0 ? b.bound * fabs(a.value) : 0)};
}

static value divide(value a, value b) {
    const double quotient = a.value / b.value;
    const double least = fabs(b.value) - b.bound;
    return (value){quotient, least > 0 ? (a.bound + fabs(quotient) * b.bound) / least : UNBOUNDED};
}

static bool may_cross(value a, value b) {
    return a.bound + b.bound > 0 && fabs(a.value - b.value) <= a.bound + b.bound;
}

static value compare(int outcomes, value a, value b) {
    const int outcome = (a.value < b.value ? BELOW : 0) | (a.value == b.value ? EQUAL : 0) |
                        (a.value > b.value ? ABOVE : 0);
    return (value){(outcomes & (outcome != 0 ? outcome : UNORDERED)) != 0, may_cross(a, b)};
}

static value extreme(bool a_wins, value a, value b) {
    const value winner = a_wins || isnan(a.value) ? a : b;
    return (value){winner.value, may_cross(a, b) ? fmax(a.bound, b.bound) : winner.bound};
}

static value choose(value condition, value a, value b) {
    const value chosen = condition.value != 0 ? a : b;
    const double either = fabs(a.value - b.value) + fmax(a.bound, b.bound);
    return (value){chosen.value, may_cross(condition, (value){0, 0}) ? either : chosen.bound};
}

/* Widens the bound to reach another possible result. One outside the domain leaves it open. */
static value reach(value result, double other) {
    const double distance = isnan(other) ? UNBOUNDED : fabs(other - result.value);
    return (value){result.value, fmax(result.bound, distance)};
}

static value power(value a, value b) {
    value result = {pow(a.value, b.value), 0};
    for (int corner = 0; corner < 4 && a.bound + b.bound > 0; corner++) {
        result = reach(result, pow(a.value + (corner % 2 == 0 ? a.bound : -a.bound),
                                   b.value + (corner / 2 == 0 ? b.bound : -b.bound)));
    }
    return may_cross(a, (value){0, 0}) ? reach(result, pow(0, b.value)) : result;
}

static value monotonic(double (*function)(double), value a) {
    const value result = {function(a.value), 0};
    if (a.bound == 0) {
        return result;
    }
    return reach(reach(result, function(a.value - a.bound)), function(a.value + a.bound));
}

static inline value carry(const kiln_reference_operation *operation, value a, value b, value c) {
    switch (operation->kind) {
    case NEGATE:
        return (value){-a.value, a.bound};
    case ABSOLUTE:
        return (value){fabs(a.value), a.bound};
    case ADD:
        return (value){a.value + b.value, a.bound + b.bound};
    case SUBTRACT:
        return (value){a.value - b.value, a.bound + b.bound};
    case MULTIPLY:
        return multiply(a, b);
    case DIVIDE:
        return divide(a, b);
    case COMPARE:
        return compare(operation->outcomes, a, b);
    case MINIMUM:
        return extreme(a.value < b.value, a, b);
    case MAXIMUM:
        return extreme(a.value > b.value, a, b);
    case SELECT:
        return choose(a, b, c);
    case POWER:
        return power(a, b);
    case MONOTONIC:
        return monotonic(operation->function, a);
    default:
        return (value){operation->function(a.value), a.bound};
    }
}

static bool fits_f32(double number) {
    return (float)number == number;
}

/* What some functions may err by besides their roundings. The normal distribution comes from erf,
 * whose error is absolute. For 16-bit results, an exponential may round its argument's product with
 * log2(e), and the distribution's nearer tail is good to 16 bits. */
static double further_error(double (*function)(double), kiln_dtype dtype, double x, double y) {
    const bool is_fast = dtype == KILN_F16 || dtype == KILN_BF16;
    const double roundoff = kiln_reference_roundoff(dtype);
    if (function == normal_cdf) {
        return 6 * roundoff + (is_fast ? 0x1p-16 * fmin(y, 1 - y) : 0);
    }
    if (is_fast && y != 0 && isfinite(x) && (function == exp || function == sigmoid)) {
        return 2 * roundoff * fabs(x) * (function == exp ? y : y * (1 - y));
    }
    return 0;
}

void kiln_reference_apply(const kiln_reference_operation *operation, kiln_dtype dtype,
                          const value *const arguments[3], int count, value *results) {
    const kiln_reference_operation own = *operation;
    const bool is_f64 = dtype == KILN_F64;
    /* In f64 the reference errs as much as the kernel. */
    const double relative = own.roundings * kiln_reference_roundoff(dtype) * (is_f64 ? 2 : 1);
    /* Arithmetic underflows gradually, but a maths function may give 0 instead. */
    const double least_normal = is_f64 ? DBL_MIN : FLT_MIN;
    const double absolute = own.roundings > 1 || is_f64 ? least_normal : FLT_TRUE_MIN;
    for (int index = 0; index < count; index++) {
        const value a = arguments[0][index];
        const value b = arguments[1][index];
        value result = carry(&own, a, b, arguments[2][index]);
        /* Arithmetic that takes f32 numbers to one is exact, fused with the next step or not. */
        const bool is_exact = own.roundings == 1 && result.bound == 0 && fits_f32(result.value) &&
                              fits_f32(a.value) && fits_f32(b.value);
        if (own.roundings > 0 && !is_exact) {
            result.bound += (fabs(result.value) + result.bound) * relative + absolute;
        }
        if (own.function != NULL) {
            result.bound += further_error(own.function, dtype, a.value, result.value);
        }
        const double stored = is_f64 ? result.value : (float)result.value;
        results[index] =
            isfinite(stored)
                ? (value){result.value, result.bound < UNBOUNDED ? result.bound : UNBOUNDED}
                : (value){stored, 0};
    }
}

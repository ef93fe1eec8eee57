/* What cost models are made of: coefficients that `kiln-bench fit` can refit, and one way to
 * combine times. docs/costs.md has the method.
 *
 *     KILN_COEFFICIENT(BLOCK_MICROSECONDS, 2.4);
 *     KILN_COEFFICIENT(UNIT_RATE, 100e3, {"sm_8", 60e3}, {"gfx9", 80e3});
 *
 *     microseconds = BLOCK_MICROSECONDS(device) + KILN_OVERLAP(4, bytes / UNIT_RATE(device), ...);
 *
 * A chip takes the first value in braces whose name its target begins with, or else the plain one.
 * The fit multiplies a coefficient by a positive factor, so one that is 0 stays 0. */
#ifndef KILN_CORE_COSTS_H
#define KILN_CORE_COSTS_H

#include <kiln/measure.h>
#include <math.h>

typedef struct kiln_chip_value {
    const char *targets; /* the beginning of their names; NULL ends a list */
    double value;
} kiln_chip_value;

typedef struct kiln_supposition {
    kiln_device_info device;
    kiln_coefficient_function *value_of;
    void *context;
} kiln_supposition;

/* NULL, except after kiln_measure_suppose. */
extern const kiln_supposition *kiln_supposed;

double kiln_look_up_coefficient(const kiln_device_info *device, kiln_coefficient coefficient,
                                const kiln_chip_value *chips);

/* Defines a function of the device. With one value for all chips it is a load and a branch. */
#define KILN_COEFFICIENT(name, ...) KILN_COEFFICIENT_OF_CHIPS(name, __VA_ARGS__, {NULL, 0})
#define KILN_COEFFICIENT_OF_CHIPS(name, usual, ...)                                                \
    static inline double name(const kiln_device_info *device) {                                    \
        static const kiln_chip_value chips[] = {__VA_ARGS__};                                      \
        if (kiln_supposed == NULL && chips[0].targets == NULL) {                                   \
            return (usual);                                                                        \
        }                                                                                          \
        const kiln_coefficient coefficient = {#name, __FILE__, __LINE__, (usual)};                 \
        return kiln_look_up_coefficient(device, coefficient, chips);                               \
    }                                                                                              \
    _Static_assert(1, "takes the semicolon")

/* The time of work that overlaps: the longest, and more where others come close to it. `sharpness`
 * is a constant 2, 4, 8 or 16, under which two equal times take 41%, 19%, 9% or 4% more than one.
 */
#define KILN_OVERLAP(sharpness, ...)                                                               \
    kiln_overlap(sharpness, (const double[]){__VA_ARGS__},                                         \
                 sizeof((const double[]){__VA_ARGS__}) / sizeof(double))

static inline double kiln_overlap(int sharpness, const double *times, size_t count) {
    double total = 0;
    for (size_t index = 0; index < count; index++) {
        double raised = times[index];
        for (int power = 1; power < sharpness; power *= 2) {
            raised *= raised;
        }
        total += raised;
    }
    for (int power = 1; power < sharpness; power *= 2) {
        total = sqrt(total);
    }
    return total;
}

#endif

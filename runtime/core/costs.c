#include "core/costs.h"

#include "core/error.h"

#include <stdbool.h>

const kiln_supposition *kiln_supposed;

static bool begins_with(const char *text, const char *start) {
    while (*start != '\0' && *start == *text) {
        start++;
        text++;
    }
    return *start == '\0';
}

double kiln_look_up_coefficient(const kiln_device_info *device, kiln_coefficient coefficient,
                                const kiln_chip_value *chips) {
    for (; chips->targets != NULL; chips++) {
        if (begins_with(device->target, chips->targets)) {
            coefficient.value = chips->value;
            break;
        }
    }
    return kiln_supposed != NULL ? kiln_supposed->value_of(kiln_supposed->context, &coefficient)
                                 : coefficient.value;
}

kiln_status kiln_measure_suppose(const kiln_device_info *device,
                                 kiln_coefficient_function *value_of, void *context) {
    static kiln_supposition current;
    kiln_supposed = NULL;
    if (device == NULL) {
        return KILN_OK;
    }
    if (value_of == NULL) {
        return kiln_invalid("value_of is NULL");
    }
    kiln_device_info *known = &current.device;
    KILN_TRY(kiln_read_struct("device", device,
                              KILN_SIZE_THROUGH(kiln_device_info, peak_bytes_per_second), known,
                              sizeof *known));
    if (known->compute_units < 1 || known->wave_size < 1 || known->threads_per_unit < 1 ||
        known->clock_megahertz < 1 || known->shared_bytes_per_block < 1 ||
        known->shared_bytes_per_unit < known->shared_bytes_per_block || known->l2_bytes < 1 ||
        !(known->peak_bytes_per_second >= 1)) {
        return kiln_invalid("device has a count, a size or a rate that is too small");
    }
    current.value_of = value_of;
    current.context = context;
    kiln_supposed = &current;
    return KILN_OK;
}

/* The HIP runtime, as gpu.c uses it. */
#ifndef KILN_PLATFORM_AMD_HIP_API_H
#define KILN_PLATFORM_AMD_HIP_API_H

#include "chips.h"

#include <hip/hip_runtime_api.h>
#include <kiln/device.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define KILN_PLATFORM_NAME "amd"

static inline bool kiln_hip_means_no_device(hipError_t error) {
    return error == hipErrorNoDevice || error == hipErrorInvalidDevice ||
           error == hipErrorInsufficientDriver;
}

static inline void kiln_hip_describe_chip(const hipDeviceProp_t *properties,
                                          kiln_device_info *info) {
    const char *name = properties->gcnArchName; /* as in "gfx90a:sramecc+:xnack-" */
    snprintf(info->target, sizeof info->target, "%.*s", (int)strcspn(name, ":"), name);
    info->shared_bytes_per_block = (int64_t)properties->sharedMemPerBlock;
    kiln_amd_correct_figures(info);
}

#endif

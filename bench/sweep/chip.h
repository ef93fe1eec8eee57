/* All that planning needs to know of a device, as one word, so that a CSV file can be fitted on
 * another machine: the target, then the numbers of kiln_device_info in order, between colons. */
#ifndef BENCH_SWEEP_CHIP_H
#define BENCH_SWEEP_CHIP_H

#include "bench/message.h"

#include <kiln/device.h>
#include <stdio.h>

void bench_write_chip(FILE *file, const kiln_device_info *device);
bool bench_parse_chip(const char *text, kiln_device_info *device);

#endif

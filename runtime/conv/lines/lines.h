/* Host logic that the three directions of `depthwise_matrix` share. */
#ifndef KILN_CONV_LINES_LINES_H
#define KILN_CONV_LINES_LINES_H

#include "conv/depthwise.h"
#include "conv/lines/args.h"

/* Fills in all but the pointers and the parts, or refuses. */
bool kiln_lay_lines(const kiln_request *request, kiln_schedule *schedule,
                    const kiln_depthwise_layer *layer, kiln_lines *lines);

/* The blocks that work on one part. */
int64_t kiln_count_part_blocks(const kiln_lines *lines);

/* As many parts as fill the device. */
int64_t kiln_count_line_parts(const kiln_request *request, const kiln_schedule *schedule,
                              const kiln_lines *lines);

/* Cuts the tall image into so many parts, of which the last may be empty, and estimates the
 * schedule's time; or refuses. */
bool kiln_cut_lines(const kiln_request *request, kiln_schedule *schedule, kiln_lines *lines,
                    int64_t parts, double step_microseconds, double bytes);

#endif

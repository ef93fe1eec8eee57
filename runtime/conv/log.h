/* A convolution as a line of KILN_LOG. */
#ifndef KILN_CONV_LOG_H
#define KILN_CONV_LOG_H

#include "conv/layer.h"

kiln_status kiln_log_conv(const kiln_problem *problem, const kiln_conv_layer *layer);

#endif

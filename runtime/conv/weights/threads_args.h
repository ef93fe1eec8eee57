/* What the weight gradient's `hopper_threads` and its host logic both see. */
#ifndef KILN_CONV_WEIGHTS_THREADS_ARGS_H
#define KILN_CONV_WEIGHTS_THREADS_ARGS_H

#include "conv/weights/gemm_args.h"
#include "matrix/hopper_args.h"

typedef struct kiln_conv_threads_args {
    kiln_conv_gemm_args gather;
    kiln_matrix_hopper_args engine;
} kiln_conv_threads_args;

#endif

/* Kiln's whole public interface. Usable from C11 and C++, without HIP's or CUDA's headers. */
#ifndef KILN_KILN_H
#define KILN_KILN_H

#include <kiln/batchnorm.h>
#include <kiln/conv.h>
#include <kiln/device.h>
#include <kiln/elementwise.h>
#include <kiln/function.h>
#include <kiln/norm.h>
#include <kiln/operands.h>
#include <kiln/plan.h>
#include <kiln/pool.h>
#include <kiln/status.h>
#include <kiln/tensor.h>
#include <kiln/tunings.h>

#endif

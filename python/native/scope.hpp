/* Tells a converted network's operators from all the others in the process. */
#pragma once

#include <Python.h>

namespace kiln {

/* `call_code` is the code of the method through which every nn.Module is called, and `mark` the
 * key that convert() leaves in a module's __dict__. */
void watch_modules(PyObject *call_code, PyObject *mark);

/* Whether the operator now running belongs to a converted network: to its forward pass, to its
 * backward pass, or to a checkpoint's repeat of the first within the second. `is_gradient` is for
 * the operators that autograd's own nodes call, which then never wait for the GIL. */
bool in_converted_network(bool is_gradient);

} // namespace kiln

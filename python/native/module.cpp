/* The Python module kiln_torch._native. kiln_torch/_native.pyi describes it. */
#include "operators.hpp"
#include "plans.hpp"
#include "scope.hpp"
#include "tally.hpp"

namespace kiln::module {
namespace {

PyObject *start(PyObject *, PyObject *arguments) {
    PyObject *call_code = nullptr, *mark = nullptr;
    if (!PyArg_ParseTuple(arguments, "OU", &call_code, &mark)) {
        return nullptr;
    }
    watch_modules(call_code, mark);
    try {
        batchnorm::register_operators();
        convolution::register_operators();
        elementwise::register_operators();
        norms::register_operators();
        pooling::register_operators();
    } catch (const c10::Error &error) {
        return PyErr_Format(PyExc_ImportError, "%s", error.what_without_backtrace());
    }
    Py_RETURN_NONE;
}

/* Takes over `item`. If either is null or memory runs out, `list` becomes null. */
void append(PyObject *&list, PyObject *item) {
    if (list != nullptr && (item == nullptr || PyList_Append(list, item) != 0)) {
        Py_CLEAR(list);
    }
    Py_XDECREF(item);
}

PyObject *take_calls(PyObject *, PyObject *) {
    PyObject *rows = PyList_New(0);
    for (const auto &[key, count] : take_tally()) {
        const auto &[operation, place, reason] = key;
        PyObject *row = Py_BuildValue(
            "ssLss", operation.c_str(), place == Place::kiln ? "Kiln" : "PyTorch",
            static_cast<long long>(count.calls), reason.c_str(), count.example.c_str());
        append(rows, row);
    }
    return rows;
}

PyObject *plan_counts(PyObject *, PyObject *) {
    const PlanCounts counts = count_plans();
    return Py_BuildValue("nn", counts.kept, counts.made);
}

PyObject *run_slow_instances(PyObject *, PyObject *runs) {
    runs_slow_instances = runs == Py_True;
    Py_RETURN_NONE;
}

PyObject *take_estimate(PyObject *, PyObject *) {
    return PyFloat_FromDouble(std::exchange(planned_microseconds, 0));
}

PyObject *list_of(const char *const *names, size_t count) {
    PyObject *list = PyList_New(0);
    for (size_t index = 0; index < count; index++) {
        append(list, PyUnicode_FromString(names[index]));
    }
    return list;
}

PyObject *operands_of(PyObject *, PyObject *name) {
    const char *text = PyUnicode_AsUTF8(name);
    const kiln_function *function = nullptr;
    if (text == nullptr) {
        return nullptr;
    }
    if (kiln_function_find(text, &function) != KILN_OK) {
        return PyErr_Format(PyExc_ValueError, "%s", kiln_last_error());
    }
    return Py_BuildValue("NN", list_of(function->inputs, function->input_count),
                         list_of(function->outputs, function->output_count));
}

PyObject *device(PyObject *, PyObject *) {
    return PyUnicode_FromString(KILN_TORCH_GPU ? "cuda" : "cpu");
}

PyMethodDef functions[] = {
    {"start", start, METH_VARARGS},
    {"take_calls", take_calls, METH_NOARGS},
    {"plan_counts", plan_counts, METH_NOARGS},
    {"run_slow_instances", run_slow_instances, METH_O},
    {"take_estimate", take_estimate, METH_NOARGS},
    {"operands_of", operands_of, METH_O},
    {"device", device, METH_NOARGS},
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, functions};

} // namespace
} // namespace kiln::module

PyMODINIT_FUNC PyInit__native() {
    return PyModule_Create(&kiln::module::definition);
}

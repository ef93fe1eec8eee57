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

PyObject *take_calls(PyObject *, PyObject *) {
    PyObject *rows = PyList_New(0);
    for (const auto &[key, count] : take_tally()) {
        const auto &[operation, place, reason] = key;
        PyObject *row = Py_BuildValue(
            "ssLss", operation.c_str(), place == Place::kiln ? "Kiln" : "PyTorch",
            static_cast<long long>(count.calls), reason.c_str(), count.example.c_str());
        if (rows != nullptr && (row == nullptr || PyList_Append(rows, row) != 0)) {
            Py_CLEAR(rows);
        }
        Py_XDECREF(row);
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

PyObject *is_too_slow(PyObject *, PyObject *instance) {
    const char *name = PyUnicode_AsUTF8(instance);
    return name != nullptr ? PyBool_FromLong(why_too_slow(name, false) != nullptr) : nullptr;
}

PyObject *device(PyObject *, PyObject *) {
    return PyUnicode_FromString(KILN_TORCH_GPU ? "cuda" : "cpu");
}

PyMethodDef functions[] = {
    {"start", start, METH_VARARGS},
    {"take_calls", take_calls, METH_NOARGS},
    {"plan_counts", plan_counts, METH_NOARGS},
    {"run_slow_instances", run_slow_instances, METH_O},
    {"is_too_slow", is_too_slow, METH_O},
    {"device", device, METH_NOARGS},
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, functions};

} // namespace
} // namespace kiln::module

PyMODINIT_FUNC PyInit__native() {
    return PyModule_Create(&kiln::module::definition);
}

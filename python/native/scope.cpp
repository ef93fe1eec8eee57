/* A forward pass is known by a marked module on the Python stack. Hooks would say the same, but
 * they cost each layer microseconds, stop TorchScript and the transformers' fast path, and are left
 * half done by Ctrl-C. A backward pass is known by its autograd node, which the forward pass has
 * claimed. */
#include "scope.hpp"

#include <deque>
#include <frameobject.h>
#include <map>
#include <mutex>
#include <torch/csrc/autograd/function.h>

namespace kiln {
namespace {

PyObject *module_call_code, *module_mark;

struct Release {
    void operator()(void *object) const {
        Py_DECREF(static_cast<PyObject *>(object));
    }
};
template <class Object = PyObject> using Owned = std::unique_ptr<Object, Release>;

bool calls_marked_module(PyFrameObject *frame) {
    const Owned<PyCodeObject> code(PyFrame_GetCode(frame));
    if (reinterpret_cast<PyObject *>(code.get()) != module_call_code) {
        return false;
    }
    const Owned<> locals(PyObject_GetAttrString(reinterpret_cast<PyObject *>(frame), "f_locals"));
    const Owned<> module(locals ? PyMapping_GetItemString(locals.get(), "self") : nullptr);
    const Owned<> attributes(module ? PyObject_GenericGetDict(module.get(), nullptr) : nullptr);
    PyErr_Clear();
    return attributes && PyDict_Contains(attributes.get(), module_mark) == 1;
}

bool below_marked_module() {
    if (PyGILState_GetThisThreadState() == nullptr) {
        return false;
    }
    const PyGILState_STATE lock = PyGILState_Ensure();
    Owned<PyFrameObject> frame(PyThreadState_GetFrame(PyThreadState_Get()));
    while (frame && !calls_marked_module(frame.get())) {
        frame.reset(PyFrame_GetBack(frame.get()));
    }
    const bool found = frame != nullptr;
    frame.reset();
    PyGILState_Release(lock);
    return found;
}

/* Autograd numbers each thread's nodes in order, and makes an operator's node just before it runs
 * the operator. So each operator claims the newest node, for Kiln or for PyTorch, and a node that
 * nobody claimed goes with the claim before it. */
class Claims {
  public:
    void claim_newest(bool converted) {
        const uint64_t made = at::sequence_number::peek();
        if (made == 0) {
            return;
        }
        const Node node = {at::RecordFunction::currentThreadId(), made - 1};
        const std::lock_guard guard(mutex);
        /* A later operator that finds the same node has made none, and has no say. */
        if (claims.emplace(node, converted).second) {
            by_age.push_back(node);
        }
        if (by_age.size() > most_claims) {
            claims.erase(by_age.front());
            by_age.pop_front();
        }
    }

    bool is_converted(const torch::autograd::Node &node) {
        const std::lock_guard guard(mutex);
        auto claim = claims.upper_bound({node.thread_id(), node.sequence_nr()});
        if (claim == claims.begin()) {
            return false;
        }
        --claim;
        return claim->first.first == node.thread_id() && claim->second;
    }

  private:
    using Node = std::pair<uint64_t, uint64_t>; /* its thread and its number */
    /* The backward pass of an older node than these is PyTorch's. */
    static constexpr size_t most_claims = 1 << 15;

    std::mutex mutex;
    std::map<Node, bool> claims;
    std::deque<Node> by_age;
};

} // namespace

void watch_modules(PyObject *call_code, PyObject *mark) {
    module_call_code = Py_NewRef(call_code);
    module_mark = Py_NewRef(mark);
}

bool in_converted_network(bool is_gradient) {
    static Claims &claims = *new Claims; /* Other threads may outlive a static's destructor. */
    const auto node = torch::autograd::get_current_node();
    const bool converted =
        (node && claims.is_converted(*node)) || (!(node && is_gradient) && below_marked_module());
    claims.claim_newest(converted);
    return converted;
}

} // namespace kiln

#include "core/instance.h"

size_t kiln_instance_count(const kiln_operation *operation) {
    size_t count = 0;
    for (size_t row = 0; operation != NULL && row < operation->row_count; row++) {
        count += operation->rows[row].count;
    }
    return count;
}

const char *kiln_instance_name(const kiln_operation *operation, size_t index) {
    for (size_t row = 0; operation != NULL && row < operation->row_count; row++) {
        if (index < operation->rows[row].count) {
            return operation->rows[row].instances[index]->name;
        }
        index -= operation->rows[row].count;
    }
    return NULL;
}

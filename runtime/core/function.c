#include "core/function.h"

#include "core/error.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct name_list {
    char text[KILN_MESSAGE_BYTES * 3 / 4];
} name_list;

static void append_name(name_list *list, const char *name) {
    const size_t length = strlen(list->text);
    snprintf(list->text + length, sizeof list->text - length, "%s%s", length > 0 ? ", " : "", name);
}

size_t kiln_function_count(void) {
    size_t count = 0;
    while (kiln_defined_functions[count] != NULL) {
        count++;
    }
    return count;
}

const kiln_function *kiln_function_at(size_t index) {
    return index < kiln_function_count() ? kiln_defined_functions[index] : NULL;
}

kiln_status kiln_function_find(const char *name, const kiln_function **function) {
    if (name == NULL || function == NULL) {
        return kiln_invalid("%s is NULL", name == NULL ? "the function's name" : "function");
    }
    for (size_t index = 0; (*function = kiln_defined_functions[index]) != NULL; index++) {
        if (strcasecmp((*function)->name, name) == 0) {
            return KILN_OK;
        }
    }
    name_list known = {""};
    for (size_t index = 0; kiln_defined_functions[index] != NULL; index++) {
        if (strchr(kiln_defined_functions[index]->name, '.') == NULL) {
            append_name(&known, kiln_defined_functions[index]->name);
        }
    }
    return kiln_invalid("function is \"%.80s\", but this build's catalog defines only: %s", name,
                        known.text);
}

kiln_status kiln_find_activation(const char *name, const kiln_function **function) {
    *function = NULL;
    if (name == NULL) {
        return KILN_OK;
    }
    KILN_TRY(kiln_function_find(name, function));
    if ((*function)->backward == NULL) {
        return kiln_invalid("activation is %s, which has %zu input(s) and %zu output(s); an "
                            "activation has one of each",
                            (*function)->name, (*function)->input_count, (*function)->output_count);
    }
    return KILN_OK;
}

static kiln_status find_scalar(const kiln_function *function, const kiln_scalar *given, size_t at,
                               size_t *index) {
    if (given[at].name == NULL) {
        return kiln_invalid("scalars[%zu].name is NULL", at);
    }
    for (*index = 0; *index < function->scalar_count; ++*index) {
        if (strcasecmp(function->scalars[*index].name, given[at].name) == 0) {
            return KILN_OK;
        }
    }
    name_list known = {""};
    for (size_t other = 0; other < function->scalar_count; other++) {
        append_name(&known, function->scalars[other].name);
    }
    return kiln_invalid("scalars[%zu].name is \"%.80s\", but the scalars of %s are: %s", at,
                        given[at].name, function->name,
                        function->scalar_count > 0 ? known.text : "none");
}

kiln_status kiln_bind_scalars(const kiln_function *function, const kiln_scalar *given, size_t count,
                              double values[KILN_MAX_SCALARS]) {
    if (given == NULL && count > 0) {
        return kiln_invalid("scalars is NULL, but scalar_count is %zu", count);
    }
    for (size_t index = 0; index < function->scalar_count; index++) {
        values[index] = function->scalars[index].value;
    }
    uint32_t bound = 0;
    for (size_t at = 0; at < count; at++) {
        size_t index = 0;
        KILN_TRY(find_scalar(function, given, at, &index));
        if ((bound >> index & 1) != 0) {
            return kiln_invalid("scalars[%zu] sets %s a second time", at, given[at].name);
        }
        bound |= 1U << index;
        values[index] = given[at].value;
    }
    return KILN_OK;
}

#include "bench/operations/conv_fusion.h"

#include <stdio.h>
#include <strings.h>

enum { RESULT = 2, MOST_NAMES = 32, NAME_BYTES = 64 };

/* The names in a flag's value, and which of them some function has. */
typedef struct name_list {
    const char *flag, *text;
    uint32_t matched;
} name_list;

typedef struct parser {
    bench_flags *flags;
    bench_problem *problem;
    int weights;
    name_list per_channel, channel_sums;
} parser;

/* The place of `name` in the list, or with NULL that of the first which nothing has matched. */
static const char *find_name(name_list *list, const char *name) {
    const char *word = list->text;
    for (int place = 0; word != NULL && place < MOST_NAMES; place++) {
        const size_t length = strcspn(word, ",");
        if (name == NULL ? (list->matched >> place & 1) == 0
                         : strlen(name) == length && strncasecmp(word, name, length) == 0) {
            list->matched |= 1U << place;
            return word;
        }
        word = word[length] == ',' ? word + length + 1 : NULL;
    }
    return name == NULL ? word : NULL;
}

static bool check_all_matched(name_list *list, const char *expected) {
    const char *word = find_name(list, NULL);
    return word == NULL || bench_fail("%s has '%.*s', which is repeated or is not %s", list->flag,
                                      (int)strcspn(word, ","), word, expected);
}

static int find_operand(const bench_problem *problem, const char *name) {
    for (int index = 0; index < problem->operand_count; index++) {
        if (strcasecmp(problem->operands[index].name, name) == 0) {
            return index;
        }
    }
    return -1;
}

/* A name that is taken gets its function's place before it, as in x.scale. Problems are copied and
 * never freed, so such names are kept here, once each. */
static const char *own_name(const bench_problem *problem, const char *place, const char *name) {
    static char names[8 * MOST_NAMES][NAME_BYTES];
    if (find_operand(problem, name) < 0) {
        return name;
    }
    char wanted[NAME_BYTES];
    snprintf(wanted, sizeof wanted, "%s.%s", place, name);
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        if (names[index][0] == '\0' || strcmp(names[index], wanted) == 0) {
            return memcpy(names[index], wanted, sizeof wanted);
        }
    }
    return name;
}

/* Like operand `anchor`, or with a value for each of its channels. */
static bool add_operand(parser *own, int anchor, const char *name, bench_role role,
                        bool has_channels) {
    bench_problem *problem = own->problem;
    kiln_tensor tensor = problem->operands[anchor].tensor;
    if (has_channels) {
        tensor = (kiln_tensor){KILN_F32, 1, {tensor.lengths[anchor == own->weights ? 0 : 1]}, {1}};
    }
    const char *place = anchor == RESULT ? "after" : problem->operands[anchor].name;
    return bench_add_operand(own->flags, problem, problem->operand_count,
                             own_name(problem, place, name), role, tensor);
}

static bool take_scalars(bench_flags *flags, bench_fused *fused) {
    for (size_t index = 0; index < fused->function->scalar_count; index++) {
        kiln_scalar scalar = fused->function->scalars[index];
        const char *text = NULL;
        BENCH_TRY(bench_take_keyed(flags, "--set", scalar.name, &text));
        if (text != NULL) {
            BENCH_TRY(bench_parse_real("--set", text, &scalar.value));
            fused->scalars[fused->scalar_count++] = scalar;
        }
    }
    return true;
}

static bool add_function(parser *own, int anchor, const char *name, bench_fused *fused) {
    if (name == NULL) {
        return true;
    }
    const char *flag = anchor == RESULT ? "--after" : "--before";
    if (kiln_function_find(name, &fused->function) != KILN_OK) {
        return bench_fail("%s: %s", flag, kiln_last_error());
    }
    const kiln_function *function = fused->function;
    if (anchor != RESULT && function->output_count > 1) {
        return bench_fail("--before: %s has %zu outputs; a function before a convolution is never "
                          "stored, so it must have one",
                          function->name, function->output_count);
    }
    fused->first = own->problem->operand_count;
    for (size_t index = 1; index < function->input_count; index++) {
        const char *input = function->inputs[index];
        BENCH_TRY(add_operand(own, anchor, input, BENCH_INPUT,
                              find_name(&own->per_channel, input) != NULL));
    }
    for (size_t index = 1; index < function->output_count; index++) {
        const char *output = function->outputs[index];
        BENCH_TRY(add_operand(own, anchor, output, BENCH_OUTPUT,
                              find_name(&own->channel_sums, output) != NULL));
    }
    return take_scalars(own->flags, fused);
}

/* --before OPERAND=FN for either input, and a bare --before FN for the first. */
static bool take_before(bench_flags *flags, const bench_problem *problem, const char *names[2]) {
    const char *first = problem->operands[0].name;
    const char *second = problem->operands[1].name;
    BENCH_TRY(bench_take_keyed(flags, "--before", first, &names[0]));
    BENCH_TRY(bench_take_keyed(flags, "--before", second, &names[1]));
    for (int at = 0; at + 1 < flags->count; at++) {
        if (flags->is_taken[at] || strcasecmp(flags->words[at], "--before") != 0) {
            continue;
        }
        if (strchr(flags->words[at + 1], '=') != NULL) {
            return bench_fail("--before is '%.80s', but the inputs are %s and %s",
                              flags->words[at + 1], first, second);
        }
        BENCH_TRY(names[0] == NULL || bench_fail("--before %s is given twice", first));
        names[0] = flags->words[at + 1];
        flags->is_taken[at] = flags->is_taken[at + 1] = true;
    }
    return true;
}

static bool take_in_place(bench_flags *flags, bench_problem *problem, const bench_fused *after) {
    const char *name = NULL;
    BENCH_TRY(bench_take_text(flags, "--in-place", &name));
    if (name == NULL) {
        return true;
    }
    const int home = find_operand(problem, name);
    if (after->function == NULL || home < after->first ||
        home >= after->first + (int)after->function->input_count - 1) {
        return bench_fail("--in-place is '%.80s', which is no input of the function after", name);
    }
    BENCH_TRY(!problem->operands[RESULT].is_accumulated ||
              bench_fail("--in-place and --accumulate both say what the result starts as"));
    problem->operands[RESULT].home = home;
    return true;
}

bool bench_take_fusion(bench_flags *flags, bench_problem *problem, int weights,
                       bench_fusion *fusion) {
    parser own = {flags, problem, weights, {.flag = "--per-channel"}, {.flag = "--channel-sum"}};
    const char *after = NULL;
    const char *before[2] = {NULL, NULL};
    BENCH_TRY(bench_take_text(flags, own.per_channel.flag, &own.per_channel.text));
    BENCH_TRY(bench_take_text(flags, own.channel_sums.flag, &own.channel_sums.text));
    BENCH_TRY(bench_take_text(flags, "--after", &after) && take_before(flags, problem, before));
    if (bench_take_switch(flags, "--statistics")) {
        fusion->mean = problem->operand_count;
        BENCH_TRY(add_operand(&own, RESULT, "mean", BENCH_OUTPUT, true));
        BENCH_TRY(add_operand(&own, RESULT, "variance", BENCH_OUTPUT, true));
    }
    BENCH_TRY(add_function(&own, RESULT, after, &fusion->after));
    BENCH_TRY(add_function(&own, 0, before[0], &fusion->before[0]));
    BENCH_TRY(add_function(&own, 1, before[1], &fusion->before[1]));
    return check_all_matched(&own.per_channel, "an input of a function, other than its first") &&
           check_all_matched(&own.channel_sums,
                             "an output of the function after, other than its first") &&
           take_in_place(flags, problem, &fusion->after);
}

static kiln_fused_function describe(const bench_fused *fused, const kiln_tensor *tensors) {
    if (fused->function == NULL) {
        return (kiln_fused_function){0};
    }
    const size_t inputs = fused->function->input_count - 1;
    return (kiln_fused_function){fused->function->name, tensors + fused->first, inputs,
                                 tensors + fused->first + inputs,
                                 fused->function->output_count - 1};
}

kiln_fusion bench_describe_fusion(const bench_problem *problem, const bench_fusion *fusion,
                                  kiln_tensor tensors[BENCH_MOST_OPERANDS]) {
    for (int index = 0; index < problem->operand_count; index++) {
        tensors[index] = problem->operands[index].tensor;
    }
    kiln_fusion described = {
        .size = sizeof described,
        .before = {describe(&fusion->before[0], tensors), describe(&fusion->before[1], tensors)},
        .after = describe(&fusion->after, tensors),
    };
    if (fusion->mean != 0) {
        described.mean = tensors[fusion->mean];
        described.variance = tensors[fusion->mean + 1];
    }
    return described;
}

static kiln_fused_buffers name_buffers(const bench_fused *fused, void *const *data) {
    if (fused->function == NULL) {
        return (kiln_fused_buffers){0};
    }
    return (kiln_fused_buffers){(const void *const *)data + fused->first,
                                data + fused->first + fused->function->input_count - 1,
                                fused->scalars, fused->scalar_count};
}

kiln_fusion_buffers bench_name_fusion_buffers(const bench_fusion *fusion, void *const *data) {
    return (kiln_fusion_buffers){
        .size = sizeof(kiln_fusion_buffers),
        .before = {name_buffers(&fusion->before[0], data), name_buffers(&fusion->before[1], data)},
        .after = name_buffers(&fusion->after, data),
        .mean = fusion->mean != 0 ? data[fusion->mean] : NULL,
        .variance = fusion->mean != 0 ? data[fusion->mean + 1] : NULL,
    };
}

kiln_reference_functions bench_fused_functions(const bench_fusion *fusion) {
    return (kiln_reference_functions){{fusion->before[0].function, fusion->before[1].function},
                                      fusion->after.function};
}

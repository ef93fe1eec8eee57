/* ckProfiler's batch, group and layer norms. */
#include "bench/import/ck.h"

#include <string.h>

typedef struct batchnorm_arguments {
    const char *lengths, *axes;
    import_numbers numbers;
} batchnorm_arguments;

/* As getopt_long reads them: in any order, abbreviated, and with values attached or apart. */
static bool take_batchnorm_option(const import_command *command, int *index,
                                  batchnorm_arguments *taken) {
    static const char letters[] = "DRvo";
    static const char *const names[] = {"inOutLengths", "reduceDims", "verify", "dumpout"};
    const char *word = command->words[*index];
    const bool is_long = word[1] == '-';
    const size_t length = is_long ? strcspn(word, "=") : 2;
    for (int option = 0; letters[option] != '\0'; option++) {
        if (is_long ? length > 2 && strncmp(word + 2, names[option], length - 2) == 0
                    : word[1] == letters[option]) {
            const bool is_apart = word[length] == '\0';
            BENCH_TRY(!is_apart || ++*index < command->count ||
                      bench_fail("%.40s without a value", word));
            const char *value = is_apart ? command->words[*index] : word + length + is_long;
            taken->lengths = option == 0 ? value : taken->lengths;
            taken->axes = option == 1 ? value : taken->axes;
            return true;
        }
    }
    return bench_fail("the unknown flag %.40s", word);
}

static bool take_batchnorm_arguments(const import_command *command, batchnorm_arguments *taken) {
    for (int index = 1; index < command->count; index++) {
        index = import_ck_take_numbers(command, index, &taken->numbers);
        if (index >= command->count || command->words[index][0] != '-') {
            break;
        }
        BENCH_TRY(take_batchnorm_option(command, &index, taken));
    }
    return (taken->lengths != NULL && taken->axes != NULL) || bench_fail("no -D or no -R");
}

/* The lengths are in memory order, and the axis that is not reduced is the channels. */
static bool spell_batchnorm_shape(const batchnorm_arguments *taken, const char *verb,
                                  kiln_dtype dtype, import_line *line) {
    kiln_tensor x = {.dtype = dtype};
    int64_t axes[KILN_MAX_RANK];
    int count = 0;
    unsigned kept = 0xf;
    BENCH_TRY(bench_parse_list("-D", taken->lengths, KILN_MAX_RANK, x.lengths, &x.rank));
    BENCH_TRY(bench_parse_list("-R", taken->axes, KILN_MAX_RANK, axes, &count));
    for (int index = 0; index < count; index++) {
        kept &= axes[index] >= 0 && axes[index] < 4 ? ~(1U << axes[index]) : ~0U;
    }
    if (x.rank != 4 || count != 3 || __builtin_popcount(kept) != 1) {
        return bench_fail("other than 4 lengths with 3 of them reduced, which it does not run");
    }
    const int channel_axis = __builtin_ctz(kept);
    if (channel_axis == 3) {
        const int64_t channels = x.lengths[3];
        memmove(x.lengths + 2, x.lengths + 1, 2 * sizeof *x.lengths);
        x.lengths[1] = channels;
    }
    import_spell_start(line, verb, &x,
                       channel_axis == 3 ? KILN_CHANNELS_LAST : KILN_CHANNELS_FIRST);
    if (channel_axis % 2 == 0) {
        import_append(line, " --reduce-dims %s", channel_axis == 0 ? "1,2,3" : "0,1,3");
    }
    return true;
}

/* The numbers are the type, the direction's own switches, the data and whether to time. */
bool import_ck_batchnorm(const import_form *form, const import_command *command,
                         import_line *line) {
    enum { DTYPE, USES_SAVED = 1, UPDATES_RUNNING = 1, SAVES, MOST_NUMBERS = 5 };
    static const struct {
        const char *verb;
        int numbers;
    } directions[] = {{"batchnorm-bwd", 4}, {"batchnorm-fwd", 5}, {"batchnorm-infer", 3}};
    batchnorm_arguments taken = {0};
    int64_t values[MOST_NUMBERS] = {0};
    kiln_dtype dtype;
    BENCH_TRY(take_batchnorm_arguments(command, &taken));
    BENCH_TRY(import_ck_sizes(&taken.numbers, 0, directions[form->variant].numbers, values));
    BENCH_TRY(import_ck_dtype("hs---bd", values[DTYPE], &dtype));
    BENCH_TRY(spell_batchnorm_shape(&taken, directions[form->variant].verb, dtype, line));
    if (form->variant == IMPORT_CK_TRAINING) {
        import_spell_statistics(line, values[SAVES] != 0, values[UPDATES_RUNNING] != 0);
    } else if (form->variant == IMPORT_CK_BACKWARD && values[USES_SAVED] == 0) {
        import_append(line, " --stats recompute");
    }
    if (dtype == KILN_F16 || dtype == KILN_BF16) {
        import_spell_narrow_parameters(line, dtype, form->variant == IMPORT_CK_BACKWARD);
    }
    return true;
}

/* Five numbers, the type first, and then the lengths after --length. */
static bool get_norm(const import_form *form, const import_command *command, import_norm *norm) {
    enum { NUMBERS = 5, MOST_LENGTHS = 5 };
    import_numbers numbers = {0};
    import_numbers lengths = {0};
    int64_t code = 0;
    const int flag = import_ck_take_numbers(command, 1, &numbers);
    BENCH_TRY(import_ck_require_count(&numbers, NUMBERS) && import_ck_sizes(&numbers, 0, 1, &code));
    BENCH_TRY((flag < command->count && strcmp(command->words[flag], "--length") == 0) ||
              bench_fail("no --length"));
    import_ck_take_numbers(command, flag + 1, &lengths);
    BENCH_TRY(lengths.count <= MOST_LENGTHS || bench_fail("%d lengths", lengths.count));
    *norm = (import_norm){.x.rank = lengths.count,
                          .is_backward = form->variant == IMPORT_CK_BACKWARD,
                          .has_parameters = true};
    return import_ck_dtype("hs", code, &norm->x.dtype) &&
           import_ck_sizes(&lengths, 0, lengths.count, norm->x.lengths);
}

bool import_ck_groupnorm(const import_form *form, const import_command *command,
                         import_line *line) {
    enum { N, H, W, GROUPS, GROUP_CHANNELS, COUNT };
    import_norm norm;
    BENCH_TRY(get_norm(form, command, &norm));
    const kiln_tensor given = norm.x;
    const int64_t *lengths = given.lengths;
    BENCH_TRY(given.rank == COUNT || bench_fail("other lengths than N H W G C"));
    norm.x = (kiln_tensor){
        .dtype = given.dtype,
        .rank = 4,
        .lengths = {lengths[N], lengths[GROUPS] * lengths[GROUP_CHANNELS], lengths[H], lengths[W]},
    };
    norm.layout = KILN_CHANNELS_LAST;
    norm.groups = lengths[GROUPS];
    norm.epsilon = 1e-6;
    return import_spell_groupnorm(line, &norm);
}

bool import_ck_layernorm(const import_form *form, const import_command *command,
                         import_line *line) {
    import_norm norm;
    BENCH_TRY(get_norm(form, command, &norm));
    BENCH_TRY(norm.x.rank == 2 || norm.x.rank == 4 || bench_fail("other than 2 or 4 lengths"));
    norm.first_axis = 1;
    norm.epsilon = 1e-4;
    return import_spell_layernorm(line, &norm);
}

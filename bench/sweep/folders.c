#include "bench/sweep/folders.h"

#include "bench/files/npy.h"
#include "bench/files/output.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

typedef enum part { VALUE, START, REFERENCE, PART_COUNT } part;

static const char *const suffixes[PART_COUNT] = {".npy", ".start.npy", ".ref.npy"};

typedef struct listing {
    const char *folder;
    int count;
    struct dirent **files; /* its .npy files */
} listing;

static bool has_part(const bench_operand *operand, part wanted) {
    const bool is_checked = operand->role == BENCH_OUTPUT && !operand->is_opaque;
    return operand->name != NULL &&
           (wanted == VALUE || (wanted == START ? operand->is_accumulated : is_checked));
}

static int is_array(const struct dirent *file) {
    const char *suffix = strrchr(file->d_name, '.');
    return suffix != NULL && strcasecmp(suffix, ".npy") == 0;
}

static bool is_part(const char *file, const bench_operand *operand, part wanted) {
    return has_part(operand, wanted) &&
           strncasecmp(file, operand->name, strlen(operand->name)) == 0 &&
           strcasecmp(file + strlen(operand->name), suffixes[wanted]) == 0;
}

/* Leaves `found` as it is if there is no such file. */
static bool find_file(const listing *all, const bench_operand *operand, part wanted,
                      const char **found) {
    const char *first = NULL;
    for (int index = 0; index < all->count; index++) {
        const char *file = all->files[index]->d_name;
        if (is_part(file, operand, wanted)) {
            BENCH_TRY(first == NULL || bench_fail("--inputs %s has both %s and %s; keep one",
                                                  all->folder, first, file));
            *found = first = file;
        }
    }
    return true;
}

static bool read_input(bench_trial *trial, const listing *all, int index) {
    const bench_operand *operand = &trial->dense.operands[index];
    const char *file = NULL;
    /* In a dump, an accumulated output's own name is for its result. */
    BENCH_TRY(find_file(all, operand, VALUE, &file) && find_file(all, operand, START, &file));
    if (file == NULL) {
        return true;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", all->folder, file);
    trial->given |= 1U << index;
    return bench_read_npy(path, &operand->tensor, trial->inputs[index]);
}

typedef struct word_list {
    char text[BENCH_MESSAGE_BYTES / 2];
} word_list;

static void add_word(word_list *list, const char *word, const char *suffix) {
    const size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%.64s%s", used > 0 ? ", " : "", word,
             suffix);
}

static word_list list_inputs(const bench_trial *trial, bool is_given, const char *suffix) {
    word_list list = {""};
    for (int index = 0; index < trial->dense.operand_count; index++) {
        if (trial->inputs[index] != NULL && (trial->given >> index & 1) == is_given) {
            add_word(&list, trial->dense.operands[index].name, suffix);
        }
    }
    return list;
}

/* The files that are named after no operand, such as an input under a wrong name. */
static word_list list_strangers(const bench_problem *problem, const listing *all) {
    word_list list = {""};
    for (int index = 0; index < all->count; index++) {
        const char *file = all->files[index]->d_name;
        bool is_known = false;
        for (int at = 0; at < problem->operand_count * PART_COUNT; at++) {
            is_known |= is_part(file, &problem->operands[at / PART_COUNT], (part)(at % PART_COUNT));
        }
        if (!is_known) {
            add_word(&list, file, "");
        }
    }
    return list;
}

static bool read_listed(bench_trial *trial, const listing *all) {
    for (int index = 0; index < trial->dense.operand_count; index++) {
        BENCH_TRY(trial->inputs[index] == NULL || read_input(trial, all, index));
    }
    if (trial->given == 0) {
        return bench_fail("--inputs %s has none of %s", all->folder,
                          list_inputs(trial, false, ".npy").text);
    }
    const word_list made_up = list_inputs(trial, false, "");
    const word_list strangers = list_strangers(trial->problem, all);
    fprintf(stderr, "--inputs %s: read %s; made up %s%s%s\n", all->folder,
            list_inputs(trial, true, "").text, made_up.text[0] != '\0' ? made_up.text : "nothing",
            strangers.text[0] != '\0' ? "; no operand is named as " : "", strangers.text);
    return true;
}

static bool read_inputs(bench_trial *trial) {
    listing all = {.folder = trial->settings->inputs_folder};
    all.count = scandir(all.folder, &all.files, is_array, alphasort);
    BENCH_TRY(all.count >= 0 || bench_fail("--inputs %s: %s", all.folder, strerror(errno)));
    const bool succeeded = read_listed(trial, &all);
    for (int index = 0; index < all.count; index++) {
        free(all.files[index]);
    }
    free((void *)all.files);
    return succeeded;
}

static bool make_folders(const char *folder) {
    char path[PATH_MAX];
    for (size_t length = 1; length <= strlen(folder); length++) {
        if (folder[length] == '/' || folder[length] == '\0') {
            snprintf(path, sizeof path, "%.*s", (int)length, folder);
            if (mkdir(path, 0777) != 0 && errno != EEXIST) {
                return bench_fail("%s: %s", path, strerror(errno));
            }
        }
    }
    return true;
}

typedef bool part_visitor(const bench_trial *trial, int index, part own, const char *path);

static bool visit_dump(const bench_trial *trial, part_visitor *visit) {
    for (int index = 0; index < trial->dense.operand_count; index++) {
        const bench_operand *operand = &trial->dense.operands[index];
        for (part own = VALUE; own < PART_COUNT; own++) {
            char path[PATH_MAX];
            if (has_part(operand, own)) {
                snprintf(path, sizeof path, "%s/%s%s", trial->settings->dump_folder, operand->name,
                         suffixes[own]);
                BENCH_TRY(visit(trial, index, own, path));
            }
        }
    }
    return true;
}

static bool check_part(const bench_trial *trial, int index, part own, const char *path) {
    (void)trial, (void)index, (void)own;
    return bench_check_output(path, BENCH_ARRAY);
}

static bool write_part(const bench_trial *trial, int index, part own, const char *path) {
    const bench_operand *operand = &trial->dense.operands[index];
    if (own != REFERENCE) {
        const bool is_result = own == VALUE && operand->role == BENCH_OUTPUT;
        return bench_write_npy(path, &operand->tensor,
                               is_result ? trial->outputs[index] : trial->inputs[index]);
    }
    kiln_tensor values = operand->tensor;
    values.dtype = KILN_F64;
    for (int axis = 0; axis < values.rank; axis++) {
        values.strides[axis] *= (int64_t)(sizeof(kiln_reference_value) / sizeof(double));
    }
    return bench_write_npy(path, &values, trial->expected[index]);
}

bool bench_open_folders(bench_trial *trial) {
    const char *inputs = trial->settings->inputs_folder;
    const char *dump = trial->settings->dump_folder;
    BENCH_TRY(inputs == NULL || read_inputs(trial));
    if (dump == NULL) {
        return true;
    }
    BENCH_TRY((*dump != '\0' || bench_fail("--dump is empty")) && make_folders(dump));
    if (inputs != NULL && bench_is_same_file(inputs, dump)) {
        return bench_fail("--dump %s would overwrite the inputs; name another folder", dump);
    }
    return visit_dump(trial, check_part);
}

bool bench_dump(const bench_trial *trial) {
    return visit_dump(trial, write_part);
}

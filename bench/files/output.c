#include "bench/files/output.h"

#include "bench/names.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, MOST_DRAFTS = 1000, SIGNATURE_BYTES = 512 };

/* A file of each kind has the signature near its start. */
static const struct {
    const char *name, *signature;
} kinds[] = {
    [BENCH_RESULTS] = {"a CSV file of kiln-bench's", "problem,instance,chosen,"},
    [BENCH_PAGE] = {"a page of Kiln's results", "<title>Kiln results</title>"},
    [BENCH_CHART] = {"a chart of Kiln's results", "<title>Speed-up of Kiln"},
    [BENCH_ARRAY] = {"a .npy file", "\x93NUMPY"},
    [BENCH_TUNINGS] = {"a tuning file", ""},
};

static bench_names inputs; /* by their identities */
static bench_output *volatile innermost;

typedef struct identity {
    char text[40];
} identity;

static identity identify(const struct stat *facts) {
    identity own;
    snprintf(own.text, sizeof own.text, "%jx %jx", (uintmax_t)facts->st_dev,
             (uintmax_t)facts->st_ino);
    return own;
}

static bool are_one(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool fail_on(const char *path) {
    return bench_fail("%s: %s", path, strerror(errno));
}

static bool protect(FILE *file) {
    struct stat facts;
    return (fstat(fileno(file), &facts) == 0 || bench_fail("%s", strerror(errno))) &&
           bench_add_name(&inputs, identify(&facts).text) != NULL;
}

FILE *bench_open_input(const char *path) {
    if (strcmp(path, "-") == 0) {
        return protect(stdin) ? stdin : NULL;
    }
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        bench_set_message("%s", strerror(errno));
    } else if (!protect(file)) {
        fclose(file);
        return NULL;
    }
    return file;
}

bool bench_is_same_file(const char *first, const char *second) {
    struct stat a;
    struct stat b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && are_one(&a, &b);
}

bool bench_find_target(const char *path, char target[PATH_MAX]) {
    bool fits = snprintf(target, PATH_MAX, "%s", path) < PATH_MAX;
    for (int links = 0; fits && links < MOST_LINKS; links++) {
        char next[PATH_MAX] = "";
        if (readlink(target, next, sizeof next - 1) < 0) {
            return true;
        }
        const char *slash = strrchr(target, '/');
        const int kept = next[0] == '/' || slash == NULL ? 0 : (int)(slash + 1 - target);
        fits = snprintf(target + kept, (size_t)(PATH_MAX - kept), "%s", next) < PATH_MAX - kept;
    }
    errno = fits ? ELOOP : ENAMETOOLONG;
    return fail_on(path);
}

/* A device, a pipe, or wherever standard output goes: there is nothing to keep or to replace. */
static bool is_stream(const struct stat *facts) {
    struct stat standard;
    return !S_ISREG(facts->st_mode) ||
           (fstat(STDOUT_FILENO, &standard) == 0 && are_one(facts, &standard));
}

static bool check_kind(const char *path, bench_file_kind kind) {
    char start[SIGNATURE_BYTES] = "";
    FILE *file = fopen(path, "rb");
    BENCH_TRY(file != NULL || fail_on(path));
    const size_t bytes = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return bytes == 0 || strstr(start, kinds[kind].signature) != NULL ||
           bench_fail("the output would overwrite %s, which is not %s; name another, or remove it",
                      path, kinds[kind].name);
}

bool bench_check_output(const char *path, bench_file_kind kind) {
    struct stat facts;
    char target[PATH_MAX];
    if (stat(path, &facts) != 0) {
        BENCH_TRY((errno == ENOENT && *path != '\0') || fail_on(path));
    } else if (S_ISDIR(facts.st_mode)) {
        return bench_fail("%s: %s", path, strerror(EISDIR));
    } else if (S_ISREG(facts.st_mode) && bench_find_name(&inputs, identify(&facts).text) != NULL) {
        return bench_fail("the output would overwrite %s, which is an input", path);
    } else if (is_stream(&facts)) {
        return true;
    } else {
        BENCH_TRY((access(path, W_OK) == 0 || fail_on(path)) && check_kind(path, kind));
    }
    return bench_find_target(path, target) && (access(dirname(target), W_OK) == 0 || fail_on(path));
}

/* Safe in a signal handler. */
static void leave_draft(const bench_output *output, bool keeps_draft) {
    const char *const words[] = {"kiln-bench: ", output->path,
                                 " is as it was; this run's rows are in ", output->draft, "\n"};
    if (output->draft[0] == '\0') {
        return;
    }
    if (!keeps_draft) {
        unlink(output->draft);
    }
    for (size_t index = 0; keeps_draft && index < sizeof words / sizeof *words; index++) {
        keeps_draft = write(STDERR_FILENO, words[index], strlen(words[index])) >= 0;
    }
}

static void stop(int number) {
    for (const bench_output *output = innermost; output != NULL; output = output->outer) {
        leave_draft(output, output->kind == BENCH_RESULTS);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++) {
        if (signal(numbers[index], stop) == SIG_IGN) {
            signal(numbers[index], SIG_IGN);
        }
    }
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails instead */
}

/* A draft that is there already has an interrupted run's rows, and stays. */
static FILE *open_draft(bench_output *output, const struct stat *old) {
    FILE *file = NULL;
    errno = EEXIST;
    for (int number = 0; file == NULL && errno == EEXIST && number < MOST_DRAFTS; number++) {
        if (snprintf(output->draft, PATH_MAX, "%s.partial%.0d", output->target, number) >=
            PATH_MAX) {
            errno = ENAMETOOLONG;
            return NULL;
        }
        file = fopen(output->draft, "wbx");
    }
    if (file != NULL && old != NULL) {
        /* Only root may give a file away, but a member of its group may keep that. */
        (void)!fchown(fileno(file), geteuid() == 0 ? old->st_uid : (uid_t)-1, old->st_gid);
        (void)fchmod(fileno(file), old->st_mode & ~(mode_t)S_IFMT);
    }
    return file;
}

bool bench_open_output(bench_output *output, const char *path, bench_file_kind kind) {
    struct stat old;
    *output = (bench_output){.path = path, .kind = kind, .outer = innermost};
    BENCH_TRY(bench_check_output(path, kind) && bench_find_target(path, output->target));
    catch_signals();
    const bool exists = stat(path, &old) == 0;
    const bool has_nothing_to_lose = kind == BENCH_RESULTS && (!exists || old.st_size == 0);
    output->file = has_nothing_to_lose || (exists && is_stream(&old))
                       ? fopen(path, "ab")
                       : open_draft(output, exists ? &old : NULL);
    BENCH_TRY(output->file != NULL || fail_on(path));
    innermost = output;
    return true;
}

bool bench_finish_output(bench_output *output) {
    const bool has_draft = output->draft[0] != '\0';
    if (fflush(output->file) != 0 || ferror(output->file) ||
        (has_draft &&
         (fsync(fileno(output->file)) != 0 || rename(output->draft, output->target) != 0))) {
        (void)fail_on(output->path);
        bench_abandon_output(output, output->kind == BENCH_RESULTS);
        return false;
    }
    innermost = output->outer;
    return fclose(output->file) == 0 || fail_on(output->path);
}

void bench_abandon_output(bench_output *output, bool keeps_draft) {
    innermost = output->outer;
    fclose(output->file);
    leave_draft(output, keeps_draft);
}

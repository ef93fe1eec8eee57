/* A tuning file is edited, not written anew, so that whatever people put in it stays. */
#include "bench/tune/store.h"

#include "bench/files/output.h"
#include "bench/names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The entry that the file is to have for one problem on one device. */
typedef struct slot {
    kiln_tuning_entry entry;
    bool is_old;     /* the file has a line for it */
    bool is_pending; /* the entry is new, and not written yet */
} slot;

typedef struct editor {
    bench_names slots;
    slot **additions; /* those without a line: by device, then by the problem's text */
    size_t addition_count, next_addition;
    FILE *file;
    const char *line_end;
    char device[BENCH_MESSAGE_BYTES]; /* of the section that is being written */
} editor;

static bool has_content(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_size > 0 : errno != ENOENT;
}

bool bench_load_tunings(const char *path, kiln_tunings **tunings) {
    *tunings = NULL;
    return !has_content(path) || bench_ok(kiln_tunings_load(path, tunings));
}

kiln_tuning_entry bench_tuning_at(const kiln_tunings *tunings, size_t index) {
    kiln_tuning_entry entry = {.size = sizeof entry};
    (void)kiln_tunings_get(tunings, index, &entry);
    return entry;
}

static slot *slot_for(editor *self, uint64_t key, const char *device) {
    char name[sizeof self->device];
    snprintf(name, sizeof name, "%016" PRIx64 " %.*s", key, (int)sizeof name - 20, device);
    return bench_add_name(&self->slots, name);
}

/* So that a diff shows an addition beside its neighbours. */
static int compare_for_reading(const void *first, const void *second) {
    const kiln_tuning_entry *a = &(*(slot *const *)first)->entry;
    const kiln_tuning_entry *b = &(*(slot *const *)second)->entry;
    const int by_device = strcmp(a->device, b->device);
    const int by_text = by_device != 0 ? by_device : strcmp(a->problem, b->problem);
    return by_text != 0 ? by_text
                        : (a->problem_key > b->problem_key) - (a->problem_key < b->problem_key);
}

static bool add_old(editor *self, const kiln_tunings *old) {
    for (size_t index = 0; index < kiln_tunings_count(old); index++) {
        const kiln_tuning_entry entry = bench_tuning_at(old, index);
        slot *own = slot_for(self, entry.problem_key, entry.device);
        BENCH_TRY(own != NULL);
        *own = (slot){.entry = entry, .is_old = true};
    }
    return true;
}

static bool add_new(editor *self, const kiln_tuning_entry *entries, size_t count,
                    bench_precedence precedence) {
    self->additions = (slot **)bench_allocate(count * sizeof(slot *));
    BENCH_TRY(self->additions != NULL);
    for (size_t index = 0; index < count; index++) {
        const kiln_tuning_entry *entry = &entries[index];
        slot *own = slot_for(self, entry->problem_key, entry->device);
        BENCH_TRY(own != NULL);
        const bool is_free = own->entry.instance == NULL;
        if (is_free) {
            self->additions[self->addition_count++] = own;
        }
        if (is_free || precedence == BENCH_KEEP_NEWER ||
            entry->microseconds < own->entry.microseconds) {
            const char *comment = own->is_old ? own->entry.problem : "";
            own->entry = *entry;
            own->entry.problem = *comment != '\0' ? comment : entry->problem;
            own->is_pending = true;
        }
    }
    qsort((void *)self->additions, self->addition_count, sizeof(slot *), compare_for_reading);
    return true;
}

static void write_entry(const editor *self, slot *own) {
    const kiln_tuning_entry *entry = &own->entry;
    fprintf(self->file, "%016" PRIx64 " %s %d %.2f  # %s%s", entry->problem_key, entry->instance,
            entry->split, entry->microseconds, entry->problem, self->line_end);
    own->is_pending = false;
}

/* This section's additions that sort before a problem; all of them if it is NULL. */
static void write_additions(editor *self, const char *before) {
    for (; self->next_addition < self->addition_count; self->next_addition++) {
        slot *own = self->additions[self->next_addition];
        if (own->is_pending && strcmp(own->entry.device, self->device) == 0) {
            if (before != NULL && strcmp(own->entry.problem, before) >= 0) {
                return;
            }
            write_entry(self, own);
        }
    }
}

static void begin_section(editor *self, const char *device, size_t length) {
    write_additions(self, NULL);
    snprintf(self->device, sizeof self->device, "%.*s", (int)length, device);
    self->next_addition = 0;
}

static void copy_lines(const editor *self, const char *first, const char *end) {
    fwrite(first, 1, (size_t)(end - first), self->file);
    if (end > first && strchr("\r\n", end[-1]) == NULL) {
        fputs(self->line_end, self->file);
    }
}

/* The library has read the text, so each line is known to be one of four kinds. Comments and blank
 * lines are held back, so that no addition comes between them and the line that they are about. */
static bool edit_lines(editor *self, const char *text) {
    const char *held = text;
    for (const char *line = text, *end = text; *line != '\0'; line = end) {
        const char *word = line + strspn(line, " \t");
        size_t length = strcspn(word, "\r\n");
        end = word + length;
        end += strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0';
        slot *own = NULL;
        if (length == 0 || *word == '#') {
            continue;
        }
        if (*word == '[') {
            while (word[--length] != ']') {
            }
            begin_section(self, word + 1, length - 1);
        } else if (self->device[0] != '\0') {
            own = slot_for(self, strtoull(word, NULL, 16), self->device);
            BENCH_TRY(own != NULL);
            write_additions(self, own->entry.problem);
        }
        const bool is_replaced = own != NULL && own->is_pending;
        copy_lines(self, held, is_replaced ? line : end);
        if (is_replaced) {
            write_entry(self, own);
        }
        held = end;
    }
    write_additions(self, NULL);
    copy_lines(self, held, held + strlen(held));
    return true;
}

static void write_new_sections(editor *self) {
    for (size_t index = 0; index < self->addition_count; index++) {
        const char *device = self->additions[index]->entry.device;
        if (self->additions[index]->is_pending) {
            fprintf(self->file, "%s[%s]%s", self->line_end, device, self->line_end);
            begin_section(self, device, strlen(device));
            write_additions(self, NULL);
        }
    }
}

static bool rewrite(editor *self, const char *path, const char *text) {
    bench_output output;
    BENCH_TRY(bench_open_output(&output, path, BENCH_TUNINGS));
    self->file = output.file;
    self->line_end = strstr(text, "\r\n") != NULL ? "\r\n" : "\n";
    if (*text == '\0') {
        fprintf(self->file,
                "kiln-tunings %d\n# key, instance, split (0: its own), microseconds, problem\n",
                KILN_TUNINGS_VERSION);
    }
    if (!edit_lines(self, text)) {
        bench_abandon_output(&output, false);
        return false;
    }
    write_new_sections(self);
    return bench_finish_output(&output);
}

/* `text` is NULL where there is no file yet. */
static bool read_text(const char *path, char **text) {
    size_t capacity = 0;
    if (!has_content(path)) {
        return true;
    }
    FILE *file = fopen(path, "rb");
    const bool is_read = file != NULL && getdelim(text, &capacity, '\0', file) > 0 && feof(file);
    if (!is_read) {
        bench_set_message("%s: %s", path, strerror(errno));
    }
    if (file != NULL) {
        fclose(file);
    }
    return is_read;
}

static bool merge_into(const char *path, const kiln_tuning_entry *entries, size_t count,
                       bench_precedence precedence) {
    editor self = {.slots.record_bytes = sizeof(slot)};
    kiln_tunings *old = NULL;
    char *text = NULL;
    const bool succeeded =
        bench_load_tunings(path, &old) && add_old(&self, old) &&
        add_new(&self, entries, count, precedence) && read_text(path, &text) &&
        ((count == 0 && text != NULL) || rewrite(&self, path, text != NULL ? text : ""));
    free(text);
    free((void *)self.additions);
    bench_free_names(&self.slots);
    kiln_tunings_destroy(old);
    return succeeded;
}

bool bench_store_tunings(const char *path, const kiln_tuning_entry *entries, size_t count,
                         bench_precedence precedence) {
    char target[PATH_MAX];
    /* The lock is on the folder, because the file itself is replaced. */
    BENCH_TRY(bench_find_target(path, target));
    const int folder = open(dirname(target), O_RDONLY | O_DIRECTORY);
    BENCH_TRY(folder >= 0 || bench_fail("%s: %s", path, strerror(errno)));
    (void)flock(folder, LOCK_EX); /* some network file systems have no locks */
    const bool succeeded = merge_into(path, entries, count, precedence);
    close(folder);
    return succeeded;
}

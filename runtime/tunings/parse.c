/* The reader of tuning files. codegen/tunings.py reads the same format at build time. */
#include "tunings/tunings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_DIGITS = 16, ENTRY_WORDS = 4 };

static const char blanks[] = " \t";

/* Entries point into `text`. */
typedef struct loaded_tunings {
    kiln_tunings tunings;
    kiln_tuning_entry *entries;
    char *text;
    char name[256];
} loaded_tunings;

typedef struct reader {
    loaded_tunings *loaded;
    size_t line_number;
    bool has_version;
    const char *device;
} reader;

#define damaged(self, format, ...)                                                                 \
    kiln_invalid("%s:%zu: " format, (self)->loaded->name, (self)->line_number, __VA_ARGS__)

static char *trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]) != NULL) {
        text[--length] = '\0';
    }
    return text + strspn(text, blanks);
}

static bool consists_of(const char *word, const char *characters, size_t least, size_t most) {
    const size_t length = strspn(word, characters);
    return word[length] == '\0' && length >= least && length <= most;
}

/* Digits with at most one point. strtod would follow the program's locale. */
static bool read_decimal(const char *word, double *value) {
    const char *point = strchr(word, '.');
    *value = 0;
    for (const char *next = word; *next != '\0'; next++) {
        *value = next == point ? *value : *value * 10 + (*next - '0');
    }
    double scale = 1;
    for (size_t place = 1; point != NULL && point[place] != '\0'; place++) {
        scale *= 10;
    }
    *value /= scale;
    return consists_of(word, "0123456789.", 1, 18) && point == strrchr(word, '.') && *word != '.';
}

static kiln_status read_entry(reader *self, char *const *words, const char *comment) {
    kiln_tuning_entry entry = {.device = self->device, .instance = words[1], .problem = comment};
    if (self->device == NULL) {
        return damaged(self, "%s", "an entry comes before any [device] line");
    }
    if (!consists_of(words[0], "0123456789abcdef", KEY_DIGITS, KEY_DIGITS)) {
        return damaged(self, "the key '%.40s' is not 16 hexadecimal digits", words[0]);
    }
    if (!consists_of(words[1], "abcdefghijklmnopqrstuvwxyz0123456789_", 1, 200)) {
        return damaged(self, "'%.80s' is not an instance's name", words[1]);
    }
    if (!consists_of(words[2], "0123456789", 1, 9)) {
        return damaged(self, "the split '%.40s' is not a whole number", words[2]);
    }
    if (!read_decimal(words[3], &entry.microseconds)) {
        return damaged(self, "the time '%.40s' is not a number like 12.5", words[3]);
    }
    entry.size = self->line_number; /* for check_repeats */
    entry.problem_key = strtoull(words[0], NULL, 16);
    entry.split = (int32_t)strtol(words[2], NULL, 10);
    self->loaded->entries[self->loaded->tunings.count++] = entry;
    return KILN_OK;
}

static kiln_status read_version(reader *self, char *const *words, int count) {
    if (count != 2 || strcmp(words[0], "kiln-tunings") != 0) {
        return damaged(self, "a tuning file begins with 'kiln-tunings %d'", KILN_TUNINGS_VERSION);
    }
    if (strcmp(words[1], "1") != 0) {
        return damaged(self, "version %.20s is not one that this release reads; it reads %d",
                       words[1], KILN_TUNINGS_VERSION);
    }
    self->has_version = true;
    return KILN_OK;
}

static kiln_status read_line(reader *self, char *line) {
    if (*line == '[' && self->has_version) {
        char *end = strrchr(line, ']');
        if (end == NULL || end == line + 1 || strchr("#", *trim(end + 1)) == NULL) {
            return damaged(self, "'%.80s' is not a device's name in brackets", line);
        }
        *end = '\0';
        self->device = line + 1;
        return KILN_OK;
    }
    char *comment = line + strcspn(line, "#");
    for (char *letter = line; letter < comment; letter++) {
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    }
    if (*comment == '#') {
        *comment++ = '\0';
    }
    char *words[ENTRY_WORDS + 1];
    char *rest = NULL;
    int count = 0;
    while (count <= ENTRY_WORDS &&
           (words[count] = strtok_r(count == 0 ? line : NULL, blanks, &rest))) {
        count++;
    }
    if (count == 0) {
        return KILN_OK;
    }
    if (!self->has_version) {
        return read_version(self, words, count);
    }
    return count == ENTRY_WORDS
               ? read_entry(self, words, trim(comment))
               : damaged(self, "%s", "an entry has four words: key, instance, split and time");
}

static kiln_status check_repeats(reader *self) {
    const kiln_tuning_entry *entries = self->loaded->entries;
    for (size_t index = 1; index < self->loaded->tunings.count; index++) {
        const kiln_tuning_entry *a = &entries[index - 1];
        const kiln_tuning_entry *b = &entries[index];
        if (kiln_compare_entries(a, b) == 0) {
            self->line_number = a->size > b->size ? a->size : b->size;
            return damaged(self, "key %016" PRIx64 " repeats line %zu for this device; keep one",
                           a->problem_key, a->size + b->size - self->line_number);
        }
    }
    return KILN_OK;
}

static kiln_status read_lines(loaded_tunings *loaded, size_t bytes) {
    reader self = {.loaded = loaded};
    char *line = loaded->text + (strncmp(loaded->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    do {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
        self.line_number++;
        if (*end == '\0' && end < loaded->text + bytes) {
            return damaged(&self, "%s", "this is not UTF-8 text; save the file as that");
        }
        *end = '\0';
        KILN_TRY(read_line(&self, trim(line)));
        line = next;
    } while (line < loaded->text + bytes);
    if (!self.has_version) {
        return read_version(&self, NULL, 0);
    }
    qsort(loaded->entries, loaded->tunings.count, sizeof *loaded->entries, kiln_compare_entries);
    return check_repeats(&self);
}

static kiln_status fail_as_too_large(const char *name) {
    return kiln_invalid("%.200s:1: the file is past the limit of %d bytes", name,
                        KILN_MAX_TUNINGS_BYTES);
}

kiln_status kiln_tunings_parse(const char *text, size_t bytes, const char *name,
                               kiln_tunings **tunings) {
    if (text == NULL || name == NULL || tunings == NULL) {
        return kiln_invalid("%s is NULL", text == NULL   ? "text"
                                          : name == NULL ? "name"
                                                         : "tunings");
    }
    *tunings = NULL;
    if (bytes > KILN_MAX_TUNINGS_BYTES) {
        return fail_as_too_large(name);
    }
    loaded_tunings *loaded = calloc(1, sizeof *loaded);
    if (loaded != NULL) {
        loaded->text = calloc(bytes + 1, 1);
        loaded->entries = calloc(bytes / KEY_DIGITS + 1, sizeof *loaded->entries);
    }
    kiln_status status = KILN_OK;
    if (loaded == NULL || loaded->text == NULL || loaded->entries == NULL) {
        status = kiln_fail(KILN_OUT_OF_MEMORY, "no memory for %.200s", name);
    } else {
        memcpy(loaded->text, text, bytes);
        snprintf(loaded->name, sizeof loaded->name, "%s", name);
        loaded->tunings = (kiln_tunings){.name = loaded->name, .entries = loaded->entries};
        status = read_lines(loaded, bytes);
    }
    if (status != KILN_OK) {
        kiln_tunings_destroy((kiln_tunings *)loaded);
        return status;
    }
    *tunings = &loaded->tunings;
    return KILN_OK;
}

kiln_status kiln_tunings_load(const char *path, kiln_tunings **tunings) {
    if (path == NULL || tunings == NULL) {
        return kiln_invalid("%s is NULL", path == NULL ? "path" : "tunings");
    }
    *tunings = NULL;
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return kiln_invalid("%.200s: %s", path, strerror(errno));
    }
    char *text = malloc(KILN_MAX_TUNINGS_BYTES + 1); /* only what is read becomes real memory */
    kiln_status status = KILN_OK;
    if (text == NULL) {
        status = kiln_fail(KILN_OUT_OF_MEMORY, "no memory for %.200s", path);
    } else {
        const size_t bytes = fread(text, 1, KILN_MAX_TUNINGS_BYTES + 1, file);
        status = ferror(file) ? kiln_invalid("%.200s: it cannot be read as a file", path)
                              : kiln_tunings_parse(text, bytes, path, tunings);
    }
    free(text);
    fclose(file);
    return status;
}

void kiln_tunings_destroy(kiln_tunings *tunings) {
    loaded_tunings *loaded = (loaded_tunings *)tunings;
    if (loaded != NULL) {
        free(loaded->entries);
        free(loaded->text);
        free(loaded);
    }
}

size_t kiln_tunings_count(const kiln_tunings *tunings) {
    return tunings != NULL ? tunings->count : 0;
}

kiln_status kiln_tunings_get(const kiln_tunings *tunings, size_t index, kiln_tuning_entry *entry) {
    if (index >= kiln_tunings_count(tunings)) {
        return kiln_invalid("index is %zu, but there are %zu entries", index,
                            kiln_tunings_count(tunings));
    }
    return kiln_write_struct("entry", entry, KILN_SIZE_THROUGH(kiln_tuning_entry, split),
                             &tunings->entries[index], sizeof *entry);
}

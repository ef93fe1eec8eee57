#include "bench/import/import.h"

#include "bench/commands/commands.h"
#include "bench/files/lines.h"
#include "bench/import/forms.h"
#include "bench/problem.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum { MOST_DISTINCT = 100000 };

typedef struct tally {
    size_t count;
    const char *path; /* with `line`, where the first was */
    long line;
} tally;

bench_import bench_start_import(void) {
    return (bench_import){.problems.record_bytes = sizeof(tally),
                          .remarks.record_bytes = sizeof(tally)};
}

static bool count(bench_names *names, const char *name, const char *path, long line) {
    tally *found = bench_add_name(names, name);
    BENCH_TRY(found != NULL);
    if (found->count++ == 0) {
        found->path = path;
        found->line = line;
    }
    return names->count <= MOST_DISTINCT ||
           bench_fail("there are more than %d distinct commands", MOST_DISTINCT);
}

static bool remark(bench_import *import, const import_command *command, const char *verdict,
                   const char *cause) {
    char text[BENCH_LINE_BYTES];
    snprintf(text, sizeof text, "%s %s %.40s: %s", verdict,
             command->program == IMPORT_MIOPEN ? "MIOpenDriver" : "ckProfiler", command->words[0],
             cause);
    return count(&import->remarks, text, import->path, command->line);
}

/* The bench's own parser has the last word, so every line that is printed can be read back. */
static bool is_valid(import_line line) {
    bench_flags flags;
    bench_problem problem;
    return bench_flags_from_line(&flags, line.text) && bench_parse_problem(&flags, &problem) &&
           bench_flags_finish(&flags);
}

static int count_lines(const import_line lines[IMPORT_MOST_LINES]) {
    int used = 1;
    while (used < IMPORT_MOST_LINES && lines[used].text[0] != '\0') {
        used++;
    }
    return used;
}

static bool are_valid(const bench_import *import, const import_line lines[IMPORT_MOST_LINES]) {
    for (int index = 0; index < count_lines(lines); index++) {
        BENCH_TRY(bench_find_name(&import->problems, lines[index].text) != NULL ||
                  is_valid(lines[index]));
    }
    return true;
}

/* Tells a command from a sentence that mentions the program. */
static bool has_arguments(const import_command *command) {
    const char *first = command->count > 1 ? command->words[1] : "";
    return command->is_logged || (first[0] == '-' && first[1] != '\0') ||
           (command->program == IMPORT_CK && isdigit((unsigned char)first[0]));
}

static bool add_command(const import_command *command, void *context) {
    bench_import *import = context;
    const import_form *form =
        command->program == IMPORT_MIOPEN ? import_miopen_forms : import_ck_forms;
    while (form->name != NULL && strcmp(form->name, command->words[0]) != 0) {
        form++;
    }
    if (form->name == NULL && !has_arguments(command)) {
        return true;
    }
    import_line lines[IMPORT_MOST_LINES] = {0};
    const bool is_imported =
        (form->name != NULL || bench_fail("an operation or a type that Kiln does not have")) &&
        form->translate(form, command, lines) && are_valid(import, lines);
    if (!is_imported) {
        import->skipped++;
        return remark(import, command, "skipped", bench_message());
    }
    import->imported++;
    for (int index = 0; index < count_lines(lines); index++) {
        const import_line *line = &lines[index];
        BENCH_TRY(count(&import->problems, line->text, import->path, command->line));
        BENCH_TRY(line->caveat == NULL || remark(import, command, "check", line->caveat));
    }
    return true;
}

bool bench_import_file(bench_import *import, FILE *file, const char *path) {
    import->path = path;
    return import_scan(file, add_command, import);
}

static const char *plural(size_t number) {
    return number == 1 ? "" : "s";
}

void bench_write_import(const bench_import *import, FILE *problems, FILE *remarks) {
    for (size_t index = 0; index < import->problems.count; index++) {
        const tally *seen = import->problems.records[index];
        fprintf(problems, "%s  # %zu time%s\n", bench_name_of(&import->problems, seen), seen->count,
                plural(seen->count));
    }
    fflush(problems);
    for (size_t index = 0; index < import->remarks.count; index++) {
        const tally *seen = import->remarks.records[index];
        fprintf(remarks, "%s:%ld: %s (%zu time%s)\n", seen->path, seen->line,
                bench_name_of(&import->remarks, seen), seen->count, plural(seen->count));
    }
    fprintf(remarks, "%zu problem%s from %zu command%s; %zu skipped\n", import->problems.count,
            plural(import->problems.count), import->imported, plural(import->imported),
            import->skipped);
}

void bench_free_import(bench_import *import) {
    bench_free_names(&import->problems);
    bench_free_names(&import->remarks);
}

static bool import_path(bench_import *import, const char *path) {
    bench_lines lines;
    const bool succeeded = bench_open_lines(&lines, path, IMPORT_MOST_BYTES) &&
                           bench_import_file(import, lines.file, path);
    bench_close_lines(&lines);
    return succeeded || bench_fail("%s: %s", path, bench_message());
}

static bool import_and_print(bench_flags *flags, bench_import *import) {
    const char *paths[BENCH_MOST_WORDS + 1];
    BENCH_TRY(bench_take_files(flags, paths));
    for (const char **path = paths; *path != NULL; path++) {
        BENCH_TRY(import_path(import, *path));
    }
    bench_write_import(import, stdout, stderr);
    return !ferror(stdout) || bench_fail("standard output: %s", strerror(errno));
}

bench_exit bench_command_import(bench_flags *flags) {
    bench_import import = bench_start_import();
    bench_exit outcome = BENCH_PASSED;
    if (!import_and_print(flags, &import)) {
        outcome = bench_complain(BENCH_WRONG_CALL);
    } else if (import.imported == 0) {
        bench_set_message("found no command that Kiln can run%s",
                          import.skipped > 0 ? "" : "; log with MIOPEN_ENABLE_LOGGING_CMD=1");
        outcome = bench_complain(BENCH_FAILED);
    }
    bench_free_import(&import);
    return outcome;
}

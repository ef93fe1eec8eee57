#include "bench/import/scan.h"

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

enum { ESCAPE = 0x1b, NO_BYTE = -2, EN_DASH = 0xe28093, MINUS_SIGN = 0xe28892 };

typedef struct scanner {
    FILE *file;
    import_visitor *visit;
    void *context;
    size_t bytes_read;
    int held;        /* a byte that was looked at and put back */
    uint32_t recent; /* the last three bytes, to know a character of UTF-8 by */
    long line;
    bool has_quote;  /* on this line, which may then be a string with \n in it */
    bool is_waiting; /* the command's line has ended, but the next may go on with its flags */
    char function[IMPORT_WORD_BYTES];
    char word[IMPORT_WORD_BYTES];
    size_t length;
    import_command command;
} scanner;

/* Dropping NULs mends the logs of crashed jobs, and reads the UTF-16 that PowerShell writes. */
static int next_byte(scanner *scan) {
    int byte = scan->held != NO_BYTE ? scan->held : '\0';
    scan->held = NO_BYTE;
    while (byte == '\0') {
        byte = getc_unlocked(scan->file);
        byte = byte != EOF && ++scan->bytes_read > IMPORT_MOST_BYTES ? EOF : byte;
    }
    return byte;
}

static bool take_byte(scanner *scan, const char *choices) {
    const int byte = next_byte(scan);
    const bool is_taken = byte != EOF && strchr(choices, byte) != NULL;
    scan->held = is_taken ? NO_BYTE : byte;
    return is_taken;
}

/* Colours and cursor moves are ESC [ numbers letter; a few others are ESC ( letter. */
static void skip_escape(scanner *scan) {
    if (take_byte(scan, "[(")) {
        while (take_byte(scan, "0123456789;:?")) {
        }
        const int last = next_byte(scan);
        scan->held = isalpha(last) ? NO_BYTE : last;
    }
}

static bool take_line_end(scanner *scan) {
    const bool has_return = take_byte(scan, "\r");
    const bool is_end = take_byte(scan, "\n") || has_return;
    scan->line += is_end;
    return is_end;
}

static bool has_suffix(const char *word, size_t length, const char *suffix) {
    const size_t suffix_length = strlen(suffix);
    return length >= suffix_length &&
           memcmp(word + length - suffix_length, suffix, suffix_length) == 0;
}

static import_program find_program(const char *word, size_t length) {
    length -= has_suffix(word, length, ".exe") ? strlen(".exe") : 0;
    if (has_suffix(word, length, "MIOpenDriver")) {
        return IMPORT_MIOPEN;
    }
    return has_suffix(word, length, "ckProfiler") ? IMPORT_CK : IMPORT_NO_PROGRAM;
}

static bool names_logging_function(const char *word) {
    return strstr(word, "LogCmd") != NULL || strstr(word, "_logging_cmd") != NULL ||
           (strstr(word, "miopen") != NULL &&
            (strstr(word, "Convolution") != NULL || strstr(word, "Pooling") != NULL ||
             strstr(word, "BatchNormalization") != NULL));
}

static bool end_command(scanner *scan) {
    import_command *command = &scan->command;
    const bool succeeded = command->count == 0 || scan->visit(command, scan->context);
    command->program = IMPORT_NO_PROGRAM;
    command->count = 0;
    scan->is_waiting = false;
    return succeeded;
}

static void begin_command(scanner *scan, import_program program) {
    import_command *command = &scan->command;
    command->program = program;
    command->line = scan->line;
    command->is_cut = false;
    command->is_logged = scan->function[0] != '\0';
    memcpy(command->function, scan->function, sizeof command->function);
    scan->function[0] = '\0';
}

/* Leaves off the punctuation of a sentence or a list, but not an ellipsis. */
static size_t trim(const char *word, size_t length) {
    while (length > 0 && strchr(".,:)]}*", word[length - 1]) != NULL &&
           !has_suffix(word, length, "..")) {
        length--;
    }
    return length;
}

static bool is_plain_flag(const char *word, size_t length) {
    return word[0] == '-' && length > 1 &&
           (word[1] == '-' ? isalpha((unsigned char)word[2]) : length == 2);
}

static bool end_word(scanner *scan) {
    import_command *command = &scan->command;
    const size_t length = trim(scan->word, scan->length);
    scan->length = 0;
    if (length == 0) {
        return true;
    }
    scan->word[length] = '\0';
    const import_program program = find_program(scan->word, length);
    if (program != IMPORT_NO_PROGRAM || (scan->is_waiting && !is_plain_flag(scan->word, length))) {
        BENCH_TRY(end_command(scan));
    }
    scan->is_waiting = false;
    if (program != IMPORT_NO_PROGRAM) {
        begin_command(scan, program);
    } else if (names_logging_function(scan->word)) {
        memcpy(scan->function, scan->word, length + 1);
    } else if (command->program != IMPORT_NO_PROGRAM && command->count == IMPORT_MOST_WORDS) {
        command->is_cut = true;
    } else if (command->program != IMPORT_NO_PROGRAM) {
        memcpy(command->words[command->count++], scan->word, length + 1);
    }
    return true;
}

/* A word that is too long loses its middle: a path's end names the program. */
static void extend_word(scanner *scan, int byte) {
    enum { KEPT = IMPORT_WORD_BYTES / 4 };
    if (scan->length + 1 == sizeof scan->word) {
        memmove(scan->word + KEPT, scan->word + scan->length - KEPT, KEPT);
        scan->length = (size_t)2 * KEPT;
    }
    scan->word[scan->length++] = (char)byte;
}

/* Pasted commands get wrapped. The logger's are whole. */
static bool end_line(scanner *scan) {
    BENCH_TRY(end_word(scan));
    scan->function[0] = '\0';
    if (scan->is_waiting || scan->command.is_logged || scan->command.count == 0) {
        return end_command(scan);
    }
    scan->is_waiting = true;
    return true;
}

static bool scan_backslash(scanner *scan) {
    if (scan->has_quote && take_byte(scan, "nr")) {
        return end_line(scan);
    }
    bool is_break = false;
    while (take_byte(scan, " \t")) {
        is_break = true;
    }
    is_break |= take_line_end(scan);
    return !is_break || end_word(scan);
}

/* What ends a command in a shell, but for the flags -& and -#. */
static bool is_operator(const scanner *scan, int byte) {
    const bool is_flag = scan->length == 1 && scan->word[0] == '-';
    return strchr(";|<>", byte) != NULL || (byte == '&' && !is_flag) ||
           (byte == '#' && scan->length == 0);
}

static bool scan_punctuation(scanner *scan, int byte) {
    if (byte == '\\') {
        return scan_backslash(scan);
    }
    if (strchr("\"'`", byte) != NULL) {
        scan->has_quote = true;
        return end_word(scan);
    }
    if (!is_operator(scan, byte)) {
        extend_word(scan, byte);
        return true;
    }
    if (byte == '>' && scan->length == 0 && scan->command.line != scan->line && !scan->is_waiting) {
        return true; /* the shell's prompt for a continued line */
    }
    if (byte == '>' && scan->length == 1 && strchr("12", scan->word[0]) != NULL) {
        scan->length = 0; /* 2>log */
    }
    return end_word(scan) && end_command(scan);
}

static bool scan_byte(scanner *scan, int byte) {
    scan->recent = (scan->recent << 8 | (uint32_t)byte) & 0xffffff;
    if (isalnum(byte)) {
        extend_word(scan, byte);
    } else if (scan->recent == EN_DASH || scan->recent == MINUS_SIGN) {
        extend_word(scan, '-');
    } else if (byte == ESCAPE) {
        skip_escape(scan);
    } else if (byte == '\n' || byte == '\r') {
        /* A progress bar's lone \r ends a line too, but editors do not number it. */
        BENCH_TRY(end_line(scan));
        scan->line += byte == '\n' || take_byte(scan, "\n");
        scan->has_quote = false;
    } else {
        return ispunct(byte) ? scan_punctuation(scan, byte) : end_word(scan);
    }
    return true;
}

bool import_scan(FILE *file, import_visitor *visit, void *context) {
    scanner scan = {.file = file, .visit = visit, .context = context, .held = NO_BYTE, .line = 1};
    for (int byte = next_byte(&scan); byte != EOF; byte = next_byte(&scan)) {
        BENCH_TRY(scan_byte(&scan, byte));
    }
    if (ferror(file)) {
        return bench_fail("%s", strerror(errno));
    }
    if (scan.bytes_read > IMPORT_MOST_BYTES) {
        return bench_fail("the text is past the limit of %d bytes", IMPORT_MOST_BYTES);
    }
    return end_word(&scan) && end_command(&scan);
}

#ifndef TESTS_FUZZ_INPUT_H
#define TESTS_FUZZ_INPUT_H

#include <stdint.h>
#include <stdio.h>

/* The entry point that libFuzzer calls. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

static inline FILE *open_input(const uint8_t *data, size_t bytes) {
    return fmemopen((void *)data, bytes, "rb");
}

#endif

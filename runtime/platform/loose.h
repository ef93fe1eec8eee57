/* kiln_load_loose(words, address, bytes), kiln_store_loose(address, words, bytes)
 *     As kiln_load and kiln_store with KILN_KEEP, but where KILN_IS_LOOSE, at any address.
 *
 * AMD's driver lets global accesses be misaligned, so each is still one instruction, which LLVM
 * rates above several narrow ones. Host logic asks kiln_platform_is_loose(). */
#ifndef KILN_PLATFORM_LOOSE_H
#define KILN_PLATFORM_LOOSE_H

#include "platform/kernel.h"

#if defined(__CUDACC__) || defined(KILN_HOST_SM_90)
enum { KILN_IS_LOOSE = false };

KILN_DEVICE void kiln_load_loose(uint32_t *words, const void *address, int bytes) {
    kiln_load(words, address, bytes, KILN_KEEP);
}

KILN_DEVICE void kiln_store_loose(void *address, const uint32_t *words, int bytes) {
    kiln_store(address, words, bytes, KILN_KEEP);
}
#else
enum { KILN_IS_LOOSE = true };

#ifdef KILN_HOST_TARGET
#define KILN_LOOSE(type, address) (kiln_host_check_access(address, 1, KILN_KEEP), (type *)(address))
#else
#define KILN_LOOSE KILN_GLOBAL
#endif

typedef kiln_words4 kiln_loose16 KILN_ALIGNED(1);
typedef kiln_words2 kiln_loose8 KILN_ALIGNED(1);
typedef uint32_t kiln_loose4 KILN_ALIGNED(1);
typedef uint16_t kiln_loose2 KILN_ALIGNED(1);

KILN_DEVICE void kiln_load_loose(uint32_t *words, const void *address, int bytes) {
    if (bytes == 16) {
        const kiln_words4 loaded = *KILN_LOOSE(const kiln_loose16, address);
        words[0] = loaded.x;
        words[1] = loaded.y;
        words[2] = loaded.z;
        words[3] = loaded.w;
    } else if (bytes == 8) {
        const kiln_words2 loaded = *KILN_LOOSE(const kiln_loose8, address);
        words[0] = loaded.x;
        words[1] = loaded.y;
    } else {
        words[0] = bytes == 4   ? *KILN_LOOSE(const kiln_loose4, address)
                   : bytes == 2 ? *KILN_LOOSE(const kiln_loose2, address)
                                : *KILN_LOOSE(const uint8_t, address);
    }
}

KILN_DEVICE void kiln_store_loose(void *address, const uint32_t *words, int bytes) {
    if (bytes == 16) {
        const kiln_words4 packed = {words[0], words[1], words[2], words[3]};
        *KILN_LOOSE(kiln_loose16, address) = packed;
    } else if (bytes == 8) {
        const kiln_words2 packed = {words[0], words[1]};
        *KILN_LOOSE(kiln_loose8, address) = packed;
    } else if (bytes == 4) {
        *KILN_LOOSE(kiln_loose4, address) = words[0];
    } else if (bytes == 2) {
        *KILN_LOOSE(kiln_loose2, address) = (uint16_t)words[0];
    } else {
        *KILN_LOOSE(uint8_t, address) = (uint8_t)words[0];
    }
}

#undef KILN_LOOSE
#endif

#endif

/* The loads and stores of platform/kernel.h, for every platform. Its kernel_primitives.h includes
 * this file once it has supplied:
 *
 * kiln_words2, kiln_words4   8 and 16 bytes that move as one, with members x, y, z and w
 * KILN_READ(type, address, reuse), KILN_WRITE(type, address, value, reuse)
 *     One access to one of those, or to an unsigned integer: in global memory, unless `reuse` is
 *     KILN_IN_SHARED.
 */
#ifndef KILN_PLATFORM_ACCESSES_H
#define KILN_PLATFORM_ACCESSES_H

KILN_DEVICE void kiln_load(uint32_t *words, const void *address, int bytes, kiln_reuse reuse) {
    if (bytes == 16) {
        const kiln_words4 loaded = KILN_READ(kiln_words4, address, reuse);
        words[0] = loaded.x;
        words[1] = loaded.y;
        words[2] = loaded.z;
        words[3] = loaded.w;
    } else if (bytes == 8) {
        const kiln_words2 loaded = KILN_READ(kiln_words2, address, reuse);
        words[0] = loaded.x;
        words[1] = loaded.y;
    } else {
        words[0] = bytes == 4   ? KILN_READ(uint32_t, address, reuse)
                   : bytes == 2 ? KILN_READ(uint16_t, address, reuse)
                                : KILN_READ(uint8_t, address, reuse);
    }
}

KILN_DEVICE void kiln_store(void *address, const uint32_t *words, int bytes, kiln_reuse reuse) {
    if (bytes == 16) {
        const kiln_words4 packed = {words[0], words[1], words[2], words[3]};
        KILN_WRITE(kiln_words4, address, packed, reuse);
    } else if (bytes == 8) {
        const kiln_words2 packed = {words[0], words[1]};
        KILN_WRITE(kiln_words2, address, packed, reuse);
    } else if (bytes == 4) {
        KILN_WRITE(uint32_t, address, words[0], reuse);
    } else if (bytes == 2) {
        KILN_WRITE(uint16_t, address, (uint16_t)words[0], reuse);
    } else {
        KILN_WRITE(uint8_t, address, (uint8_t)words[0], reuse);
    }
}

#undef KILN_READ
#undef KILN_WRITE

KILN_DEVICE void kiln_load_shared(uint32_t *words, const void *address, int bytes) {
    kiln_load(words, address, bytes, KILN_IN_SHARED);
}

KILN_DEVICE void kiln_store_shared(void *address, const uint32_t *words, int bytes) {
    kiln_store(address, words, bytes, KILN_IN_SHARED);
}

#endif

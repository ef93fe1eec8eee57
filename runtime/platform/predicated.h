/* Accesses to global memory of a constant 2, 4, 8 or 16 bytes, which happen only if wanted. For an
 * `if`, NVIDIA's compiler would put a branch around each with its arithmetic.
 *
 * kiln_load_if(words, address, bytes, is_wanted)   otherwise `words` stay as they are
 * kiln_store_if(address, words, bytes, reuse, is_wanted) */
#ifndef KILN_PLATFORM_PREDICATED_H
#define KILN_PLATFORM_PREDICATED_H

#include "platform/kernel.h"

#if defined(__CUDA_ARCH__)
#define KILN_IF(wanted, access) "{ .reg .pred p; setp.ne.u32 p, " wanted ", 0; @p " access "; }"

KILN_DEVICE void kiln_load_if(uint32_t *words, const void *address, int bytes, bool is_wanted) {
    const uint32_t wanted = is_wanted;
    if (bytes == 16) {
        asm volatile(KILN_IF("%5", "ld.global.v4.u32 {%0, %1, %2, %3}, [%4]")
                     : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
                     : "l"(address), "r"(wanted));
    } else if (bytes == 8) {
        asm volatile(KILN_IF("%3", "ld.global.v2.u32 {%0, %1}, [%2]")
                     : "+r"(words[0]), "+r"(words[1])
                     : "l"(address), "r"(wanted));
    } else if (bytes == 4) {
        asm volatile(KILN_IF("%2", "ld.global.u32 %0, [%1]")
                     : "+r"(words[0])
                     : "l"(address), "r"(wanted));
    } else {
        asm volatile(KILN_IF("%2", "ld.global.u16 %0, [%1]")
                     : "+r"(words[0])
                     : "l"(address), "r"(wanted));
    }
}

#define KILN_STORE_IF(store)                                                                       \
    if (bytes == 16) {                                                                             \
        asm volatile(KILN_IF("%1", store ".v4.u32 [%0], {%2, %3, %4, %5}")::"l"(address),          \
                     "r"(wanted), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]));     \
    } else if (bytes == 8) {                                                                       \
        asm volatile(KILN_IF("%1", store ".v2.u32 [%0], {%2, %3}")::"l"(address), "r"(wanted),     \
                     "r"(words[0]), "r"(words[1]));                                                \
    } else if (bytes == 4) {                                                                       \
        asm volatile(KILN_IF("%1", store ".u32 [%0], %2")::"l"(address), "r"(wanted),              \
                     "r"(words[0]));                                                               \
    } else {                                                                                       \
        asm volatile(KILN_IF("%1", store ".u16 [%0], %2")::"l"(address), "r"(wanted),              \
                     "r"(words[0]));                                                               \
    }

KILN_DEVICE void kiln_store_if(void *address, const uint32_t *words, int bytes, kiln_reuse reuse,
                               bool is_wanted) {
    const uint32_t wanted = is_wanted;
    if (reuse == KILN_STREAM) {
        KILN_STORE_IF("st.global.cs")
    } else {
        KILN_STORE_IF("st.global")
    }
}

#undef KILN_STORE_IF
#undef KILN_IF
#else
KILN_DEVICE void kiln_load_if(uint32_t *words, const void *address, int bytes, bool is_wanted) {
    if (is_wanted) {
        kiln_load(words, address, bytes, KILN_KEEP);
    }
}

KILN_DEVICE void kiln_store_if(void *address, const uint32_t *words, int bytes, kiln_reuse reuse,
                               bool is_wanted) {
    if (is_wanted) {
        kiln_store(address, words, bytes, reuse);
    }
}
#endif

#endif

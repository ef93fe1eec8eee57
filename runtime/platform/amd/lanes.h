/* Exchanges between the lanes of a wave, for kernel_primitives.h. DPP moves a word within a row of
 * 16 lanes as a modifier of the instruction that uses it, where ds_bpermute takes a round trip
 * through the LDS's crossbar. */
#ifndef KILN_PLATFORM_AMD_LANES_H
#define KILN_PLATFORM_AMD_LANES_H

KILN_DEVICE uint32_t kiln_shuffle(uint32_t word, int lane) {
    if (__builtin_constant_p(lane)) { /* into a scalar register */
        return (uint32_t)__builtin_amdgcn_readlane((int)word, lane);
    }
    return (uint32_t)__builtin_amdgcn_ds_bpermute(lane * 4, (int)word);
}

/* Each lane reads the one that `control` names, from every row and bank. */
#define KILN_DPP(word, control)                                                                    \
    ((uint32_t)__builtin_amdgcn_update_dpp(0, (int)(word), control, 0xf, 0xf, true))
#define KILN_QUAD_PERM(a, b, c, d) ((a) | (b) << 2 | (c) << 4 | (d) << 6)
#define KILN_ROW_ROR(count) (0x120 + (count))
#define KILN_ROW_HALF_MIRROR 0x141
#define KILN_ROW_XMASK(mask) (0x160 + (mask))

/* The swaps leave a lane its own word in one result and its partner's in the other. */
#define KILN_PARTNER(swap, word)                                                                   \
    __extension__({                                                                                \
        const kiln_words2 both = swap(word, word, false, false);                                   \
        both.x ^ both.y ^ (word);                                                                  \
    })

/* `value` if every lane has the same, so that a branch on it leaves none behind; otherwise 0. */
KILN_DEVICE int kiln_shared_by_wave(int value) {
    const int first = __builtin_amdgcn_readfirstlane(value);
    return __builtin_amdgcn_ballot_w64(value != first) == 0 ? first : 0;
}

KILN_DEVICE uint32_t kiln_shuffle_xor(uint32_t word, int distance) {
    switch (__builtin_constant_p(distance) ? distance : kiln_shared_by_wave(distance)) {
    case 1:
        return KILN_DPP(word, KILN_QUAD_PERM(1, 0, 3, 2));
    case 2:
        return KILN_DPP(word, KILN_QUAD_PERM(2, 3, 0, 1));
    case 8:
        return KILN_DPP(word, KILN_ROW_ROR(8));
#if KILN_WAVE_SIZE == 32
    case 4:
        return KILN_DPP(word, KILN_ROW_XMASK(4));
    case 16: /* each lane names its own place in the other row */
        return __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xfedcba98, false, false);
#else
    case 4: /* lane ^ 7 ^ 3 */
        return KILN_DPP(KILN_DPP(word, KILN_ROW_HALF_MIRROR), KILN_QUAD_PERM(3, 2, 1, 0));
#endif
#ifdef __gfx950__
    case 16:
        return KILN_PARTNER(__builtin_amdgcn_permlane16_swap, word);
    case 32:
        return KILN_PARTNER(__builtin_amdgcn_permlane32_swap, word);
#endif
    default:
        return kiln_shuffle(word, (int)(threadIdx.x % KILN_WAVE_SIZE) ^ distance);
    }
}

#undef KILN_DPP
#undef KILN_QUAD_PERM
#undef KILN_ROW_ROR
#undef KILN_ROW_HALF_MIRROR
#undef KILN_ROW_XMASK
#undef KILN_PARTNER

#endif

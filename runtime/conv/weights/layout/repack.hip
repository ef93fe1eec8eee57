/* Neighbouring threads read neighbouring pixels, which is how a channels-first tensor lies, and
 * each builds vectors of channels in its registers. The vectors then change hands in shared memory,
 * so that neighbouring threads write neighbouring channels. */
#include "conv/weights/layout/repack.h"
#include "platform/kernel.h"

enum {
    THREADS = KILN_CONV_REPACK_THREADS,
    VECTORS = KILN_CONV_REPACK_VECTORS,
    TURNS = VECTORS / THREADS,
    /* A spare vector after each column of the tile spreads a pixel's vectors over the banks. */
    SHARED_BYTES = 16 * (VECTORS + (1 << KILN_CONV_REPACK_MOST_SHIFT))
};

/* One vector of the tile. */
typedef struct place {
    int pixel, channel;
    char *shared;
} place;

KILN_DEVICE place find_place(const kiln_conv_repack_args *args, int row, int column, int bytes) {
    const int rows = VECTORS >> args->width_shift;
    const place found = {
        .pixel = (int)blockIdx.x * rows + row,
        .channel = (((int)blockIdx.y << args->width_shift) + column) * (16 / bytes),
        .shared = (char *)kiln_shared_memory() + 16 * (column * (rows + 1) + row),
    };
    return found;
}

KILN_DEVICE void read_vector(const kiln_conv_repack_args *args, place own, int bytes,
                             uint32_t *elements) {
    int64_t offset = own.channel * args->strides.channel;
    uint32_t rest = (uint32_t)own.pixel;
    KILN_UNROLL
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        const uint32_t next = kiln_divide(rest, args->lengths[axis]);
        offset += (rest - next * args->lengths[axis].value) * args->strides.space[axis];
        rest = next;
    }
    offset += rest * args->strides.outer;
    const int count = own.pixel < args->pixels ? args->channels - own.channel : 0;
    KILN_UNROLL
    for (int index = 0; index < 16 / bytes; index++) {
        elements[index] = 0;
        if (index < count) {
            kiln_load(&elements[index], (const char *)args->source + offset * bytes, bytes,
                      KILN_KEEP);
        }
        offset += args->strides.channel;
    }
}

KILN_DEVICE void write_vector(const kiln_conv_repack_args *args, place own, int bytes) {
    const int count = args->copied_channels - own.channel;
    if (own.pixel >= args->pixels || count <= 0) {
        return;
    }
    char *copy =
        (char *)args->copy + ((int64_t)own.pixel * args->copied_channels + own.channel) * bytes;
    uint32_t words[4];
    kiln_load_shared(words, own.shared, 16);
    if (args->copied_channels % (16 / bytes) == 0) {
        kiln_store(copy, words, 16, KILN_KEEP);
        return;
    }
    KILN_UNROLL
    for (int index = 0; index < 16 / bytes; index++) {
        const uint32_t element = words[index * bytes / 4] >> (index * bytes % 4 * 8);
        if (index < count) {
            kiln_store(copy + index * bytes, &element, bytes, KILN_KEEP);
        }
    }
}

KILN_DEVICE void repack(const kiln_conv_repack_args *args, int bytes) {
    const int rows = VECTORS >> args->width_shift;
    place places[TURNS];
    uint32_t elements[TURNS][8];
    KILN_UNROLL
    for (int turn = 0; turn < TURNS; turn++) {
        const int index = turn * THREADS + (int)threadIdx.x;
        const int column = (index << args->width_shift) / VECTORS;
        places[turn] = find_place(args, index & (rows - 1), column, bytes);
        read_vector(args, places[turn], bytes, elements[turn]);
    }
    KILN_UNROLL
    for (int turn = 0; turn < TURNS; turn++) {
        const uint32_t *own = elements[turn];
        uint32_t words[4];
        KILN_UNROLL
        for (int word = 0; word < 4; word++) {
            words[word] = bytes == 4 ? own[word] : own[2 * word] | own[2 * word + 1] << 16;
        }
        kiln_store_shared(places[turn].shared, words, 16);
    }
    kiln_block_barrier();
    KILN_UNROLL
    for (int turn = 0; turn < TURNS; turn++) {
        const int index = turn * THREADS + (int)threadIdx.x;
        const int column = index & ((1 << args->width_shift) - 1);
        write_vector(args, find_place(args, index >> args->width_shift, column, bytes), bytes);
    }
}

KILN_KERNEL(repack_16_bit, kiln_conv_repack_args, THREADS, 6) {
    repack(&args, 2);
}

KILN_KERNEL(repack_32_bit, kiln_conv_repack_args, THREADS, 6) {
    repack(&args, 4);
}

KILN_RECORD kiln_kernel kiln_conv_repack_16_bit_kernel = {KILN_ENTRY(repack_16_bit), THREADS, 6,
                                                          SHARED_BYTES};
KILN_RECORD kiln_kernel kiln_conv_repack_32_bit_kernel = {KILN_ENTRY(repack_32_bit), THREADS, 6,
                                                          SHARED_BYTES};

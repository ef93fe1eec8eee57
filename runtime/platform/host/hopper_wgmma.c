/* wgmma. Each wave makes its own 16 rows of the sums. Descriptors are decoded bit by bit as the PTX
 * manual lays them out, with no help from the code that makes them. */
#include "platform/host/hopper_model.h"
#include "platform/host/vectors.h"

#include <stddef.h>

enum { A, B };
enum { WAVE_ROWS = 16, MOST_COLUMNS = 256, MOST_DEPTH = 16, GROUP = VECTOR_LANES };

/* A chunk of an operand as it was at the product's start, and where: NULL if in registers. */
typedef struct operand_chunk {
    chunk value;
    const chunk *place;
} operand_chunk;

/* An operand's lines are A's rows or B's columns. Each has two chunks' worth of depth. */
struct pending_product {
    pending_product *next;
    kiln_host_product form;
    int batch, lanes;
    float *sums[LANES];
    operand_chunk a[2 * WAVE_ROWS];
    operand_chunk b[2 * MOST_COLUMNS];
};

/* Those that are done with. Allocating each anew would take as long as reading its operands. */
static pending_product *spare_products;

typedef struct descriptor {
    uint32_t start, leading_bytes, stride_bytes;
    int row_bytes;
    bool is_depth_fast;
} descriptor;

static descriptor decode(const kiln_host_product *form, int operand) {
    static const int row_bytes[] = {16, 128, 64, 32};
    const kiln_operand_view view = form->views[operand];
    if ((view.place & 0xc000c000) != 0 || (view.format & 0x3fffc000) != 0) {
        kiln_host_fault("a field of a wgmma descriptor has overflowed");
    }
    const descriptor found = {
        .start = (view.place & 0x3fff) << 4,
        .leading_bytes = view.place >> 16 << 4,
        .stride_bytes = (view.format & 0x3fff) << 4,
        .row_bytes = row_bytes[view.format >> 30],
        .is_depth_fast = form->orders[operand] == KILN_DEPTH_FAST,
    };
    const int lines = operand == A ? KILN_WGMMA_ROWS : form->columns;
    const int wanted =
        min(found.is_depth_fast ? KILN_WGMMA_DEPTH_BYTES : 2 * lines, found.row_bytes);
    if ((int)found.start % found.row_bytes + wanted > found.row_bytes) {
        KILN_HOST_FAULT("a wgmma operand at %#x runs off the end of its row", found.start);
    }
    return found;
}

/* With the depth fast, chunk 2 l + h is half h of line l. With it slow, chunk 16 g + d is lines 8 g
 * to 8 g + 7 at depth d. */
static uint32_t chunk_offset(const descriptor *from, uint32_t index) {
    const uint32_t row = from->is_depth_fast ? index / 2 : index % MOST_DEPTH;
    const uint32_t byte = (from->is_depth_fast ? index % 2 : index / MOST_DEPTH) * CHUNK_BYTES;
    const uint32_t panel = byte >> __builtin_ctz((unsigned)from->row_bytes);
    const bool is_interleaved = !from->is_depth_fast && from->row_bytes == CHUNK_BYTES;
    const uint32_t group_bytes = is_interleaved ? from->leading_bytes : from->stride_bytes;
    const uint32_t panel_bytes = is_interleaved ? from->stride_bytes : from->leading_bytes;
    return row / GROUP * group_bytes + row % GROUP * (uint32_t)from->row_bytes +
           panel * panel_bytes + (byte & (uint32_t)(from->row_bytes - 1));
}

/* The 16 chunks of each group of lines lie alike. */
static void read_operand(pending_product *product, int operand) {
    hopper_block *owner = kiln_hopper_own_block();
    const descriptor from = decode(&product->form, operand);
    operand_chunk *kept = operand == A ? product->a : product->b;
    const uint32_t count = 2 * (operand == A ? WAVE_ROWS : (uint32_t)product->form.columns);
    const uint32_t first = operand == A ? threadIdx.x % KILN_WARPGROUP_SIZE / LANES * count : 0;
    uint32_t offsets[2 * GROUP];
    for (uint32_t index = 0; index < 2 * GROUP; index++) {
        offsets[index] = chunk_offset(&from, index);
    }
    for (uint32_t group = first; group < first + count; group += 2 * GROUP) {
        const uint32_t start = from.start + chunk_offset(&from, group);
        for (int index = 0; index < 2 * GROUP; index++) {
            const chunk *place =
                locate_chunk(owner, kiln_swizzle(start + offsets[index], from.row_bytes));
            *kept++ = (operand_chunk){see_chunk(owner, place, false) ? *place : POISONED, place};
        }
    }
}

static wave_products *own_wave(void) {
    return &kiln_hopper_own_block()->products[threadIdx.x / LANES];
}

static void check_form(const kiln_host_product *form) {
    if (!own_wave()->has_begun) {
        kiln_host_fault("a wgmma without kiln_wgmma_begin()");
    }
    if ((int)(threadIdx.x | (KILN_WARPGROUP_SIZE - 1)) >= kiln_host_current.kernel->threads) {
        kiln_host_fault("a wgmma outside a whole warpgroup");
    }
    if (form->columns < GROUP || form->columns > MOST_COLUMNS || form->columns % GROUP != 0) {
        KILN_HOST_FAULT("a wgmma of %d columns", form->columns);
    }
    if (form->type == KILN_F32 &&
        (form->orders[A] != KILN_DEPTH_FAST || form->orders[B] != KILN_DEPTH_FAST)) {
        kiln_host_fault("a tf32 operand whose depth is slow");
    }
}

static pending_product *take_spare_product(void) {
    pending_product *product = spare_products;
    if (product == NULL) {
        return kiln_hopper_allocate(sizeof *product);
    }
    spare_products = product->next;
    memset(product, 0, offsetof(pending_product, b));
    return product;
}

void kiln_host_start_product(const kiln_host_product *form, float *sums, const uint32_t *a_words) {
    wave_products *wave = own_wave();
    const int lane = kiln_lane();
    pending_product **link = wave->newest[lane] != NULL ? &wave->newest[lane]->next : &wave->oldest;
    if (*link == NULL) {
        check_form(form);
        *link = take_spare_product();
        (*link)->form = *form;
        (*link)->batch = wave->batches[lane];
        read_operand(*link, B);
        if (a_words == NULL) {
            read_operand(*link, A);
        }
    }
    pending_product *product = *link;
    if (memcmp(&product->form, form, sizeof *form) != 0) {
        kiln_host_fault("the lanes of a wave differ on a wgmma");
    }
    wave->newest[lane] = product;
    product->sums[lane] = sums;
    product->lanes++;
    for (int word = 0; a_words != NULL && word < 4; word++) {
        chunk *half = &product->a[2 * (lane / 4 + word % 2 * GROUP) + word / 2].value;
        memcpy((char *)half + lane % 4 * sizeof *a_words, &a_words[word], sizeof *a_words);
    }
}

void kiln_wgmma_begin(void) {
    own_wave()->has_begun = true;
}

void kiln_wgmma_commit(void) {
    own_wave()->batches[kiln_lane()]++;
}

typedef uint32_t quad __attribute__((vector_size(CHUNK_BYTES)));
typedef uint16_t halves __attribute__((vector_size(CHUNK_BYTES)));

/* The chunk, or NaN if it has changed since the product's start. */
INLINED const chunk *settle(const operand_chunk *kept) {
    const bool has_changed = kept->place != NULL && chunks_differ(*kept->place, kept->value);
    return has_changed ? &POISONED : &kept->value;
}

/* Eight lines at each depth, from their 16 chunks. A tf32 operand fills half of the depth. */
INLINED void unpack(const operand_chunk *chunks, const kiln_host_product *form, int operand,
                    floats *lines) {
    const kiln_dtype type = form->type;
    if (form->orders[operand] == KILN_DEPTH_SLOW) {
        for (int depth = 0; depth < MOST_DEPTH; depth++) {
            halves narrow;
            memcpy(&narrow, settle(&chunks[depth]), sizeof narrow);
            const uints bits = __builtin_convertvector(narrow, uints) << 16;
            widen(&lines[depth], &bits, type);
        }
        return;
    }
    uints words[GROUP];
    UNROLLED
    for (int line = 0; line < GROUP; line++) {
        quad first;
        quad second;
        memcpy(&first, settle(&chunks[2 * line]), sizeof first);
        memcpy(&second, settle(&chunks[2 * line + 1]), sizeof second);
        words[line] = __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7);
    }
    transpose(words);
    UNROLLED
    for (int word = 0; word < GROUP; word++) {
        if (type == KILN_F32) {
            lines[word] = (floats)(words[word] & 0xffffe000);
        } else {
            const uints low = words[word] << 16;
            const uints high = words[word] & 0xffff0000;
            widen(&lines[2 * word], &low, type);
            widen(&lines[2 * word + 1], &high, type);
        }
    }
}

/* Adds to four sums in each of two lanes. The tensor cores round towards zero, so a long chain of
 * products drifts; here a sum steps back if its rounding error shows that it grew. */
INLINED void accumulate(float *first, float *second, const floats *terms, bool adds) {
    floats sums = *terms;
    if (adds) {
        const floats old = {first[0],  first[1],  first[2],  first[3],
                            second[0], second[1], second[2], second[3]};
        sums += old;
        const floats added = sums - old;
        const floats lost = (old - (sums - added)) + (*terms - added);
        const uints has_grown = (uints)((floats)((uints)lost ^ ((uints)sums & 0x80000000)) < 0);
        sums = (floats)((uints)sums + has_grown);
    }
    memcpy(first, &sums, sizeof sums / 2);
    memcpy(second, (const float *)&sums + GROUP / 2, sizeof sums / 2);
}

WITH_WIDE_VECTORS static void complete(const pending_product *product) {
    const int depth = product->form.type == KILN_F32 ? MOST_DEPTH / 2 : MOST_DEPTH;
    floats rows[2][MOST_DEPTH];
    floats columns[MOST_DEPTH];
    unpack(product->a, &product->form, A, rows[0]);
    unpack(product->a + 2 * GROUP, &product->form, A, rows[1]);
    for (int column = 0; column < product->form.columns; column += GROUP) {
        floats upper[GROUP] = {0};
        floats lower[GROUP] = {0};
        unpack(product->b + 2 * column, &product->form, B, columns);
        add_products(upper, rows[0], columns, depth);
        add_products(lower, rows[1], columns, depth);
        UNROLLED
        for (int row = 0; row < GROUP; row++) {
            float *const *lanes = &product->sums[4 * row];
            const floats left =
                __builtin_shufflevector(upper[row], lower[row], 0, 1, 8, 9, 2, 3, 10, 11);
            const floats right =
                __builtin_shufflevector(upper[row], lower[row], 4, 5, 12, 13, 6, 7, 14, 15);
            accumulate(lanes[0] + column / 2, lanes[1] + column / 2, &left, product->form.adds);
            accumulate(lanes[2] + column / 2, lanes[3] + column / 2, &right, product->form.adds);
        }
    }
}

static void drop_oldest(wave_products *wave) {
    pending_product *product = wave->oldest;
    for (int lane = 0; lane < LANES; lane++) {
        if (wave->newest[lane] == product) {
            wave->newest[lane] = NULL;
        }
    }
    wave->oldest = product->next;
    product->next = spare_products;
    spare_products = product;
}

/* The first lane to go on completes the products for all. */
void kiln_host_await_products(int pending) {
    kiln_wave_barrier();
    wave_products *wave = own_wave();
    while (wave->oldest != NULL && wave->batches[kiln_lane()] - wave->oldest->batch > pending) {
        if (wave->oldest->lanes != LANES) {
            KILN_HOST_FAULT("only %d lanes of a wave started a wgmma", wave->oldest->lanes);
        }
        complete(wave->oldest);
        drop_oldest(wave);
    }
}

void kiln_hopper_drop_products(wave_products *wave) {
    while (wave->oldest != NULL) {
        drop_oldest(wave);
    }
}

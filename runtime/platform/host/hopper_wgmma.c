/* wgmma. Each wave makes its own 16 rows of the sums. Descriptors are decoded bit by bit as the PTX
 * manual lays them out, with no help from the code that makes them. */
#include "platform/host/hopper_model.h"

#include <stdlib.h>

enum { A, B };
enum { WAVE_ROWS = 16, MOST_COLUMNS = 256, MOST_DEPTH = 16, GROUP = 8 };

/* An operand's lines are A's rows or B's columns. Each has two chunks' worth of depth. */
struct pending_product {
    pending_product *next;
    kiln_host_product form;
    int batch, lanes;
    bool is_a_in_registers;
    float *sums[LANES];
    chunk a[2 * WAVE_ROWS]; /* the operands at the start */
    chunk b[];
};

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
static uint32_t chunk_address(const descriptor *from, uint32_t index) {
    const uint32_t row_chunks = (uint32_t)from->row_bytes / CHUNK_BYTES;
    const uint32_t row = from->is_depth_fast ? index / 2 : index % MOST_DEPTH;
    const uint32_t along = from->is_depth_fast ? index % 2 : index / MOST_DEPTH;
    const bool is_interleaved = !from->is_depth_fast && row_chunks == 1;
    const uint32_t group_bytes = is_interleaved ? from->leading_bytes : from->stride_bytes;
    const uint32_t panel_bytes = is_interleaved ? from->stride_bytes : from->leading_bytes;
    const uint32_t offset = row / GROUP * group_bytes + row % GROUP * (uint32_t)from->row_bytes +
                            along / row_chunks * panel_bytes + along % row_chunks * CHUNK_BYTES;
    return kiln_swizzle(from->start + offset, from->row_bytes);
}

/* Copies an operand at the product's start. At its end, turns what has changed into NaN. */
static void read_operand(pending_product *product, int operand, bool is_end) {
    hopper_block *owner = kiln_hopper_own_block();
    const descriptor from = decode(&product->form, operand);
    chunk *kept = operand == A ? product->a : product->b;
    const uint32_t count = 2 * (operand == A ? WAVE_ROWS : (uint32_t)product->form.columns);
    const uint32_t first = operand == A ? threadIdx.x % KILN_WARPGROUP_SIZE / LANES * count : 0;
    for (uint32_t index = 0; index < count; index++) {
        chunk value;
        (void)kiln_hopper_read_chunk(owner, chunk_address(&from, first + index), &value);
        if (!is_end) {
            kept[index] = value;
        } else if (memcmp(&kept[index], &value, sizeof value) != 0) {
            memset(&kept[index], POISON, sizeof value);
        }
    }
}

static void read_operands(pending_product *product, bool is_end) {
    if (!product->is_a_in_registers) {
        read_operand(product, A, is_end);
    }
    read_operand(product, B, is_end);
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

void kiln_host_start_product(const kiln_host_product *form, float *sums, const uint32_t *a_words) {
    wave_products *wave = own_wave();
    const int lane = kiln_lane();
    pending_product **link = wave->newest[lane] != NULL ? &wave->newest[lane]->next : &wave->oldest;
    if (*link == NULL) {
        check_form(form);
        *link = kiln_hopper_allocate(sizeof **link + 2 * (size_t)form->columns * sizeof(chunk));
        (*link)->form = *form;
        (*link)->batch = wave->batches[lane];
        (*link)->is_a_in_registers = a_words != NULL;
        read_operands(*link, false);
    }
    pending_product *product = *link;
    if (memcmp(&product->form, form, sizeof *form) != 0) {
        kiln_host_fault("the lanes of a wave differ on a wgmma");
    }
    wave->newest[lane] = product;
    product->sums[lane] = sums;
    product->lanes++;
    for (int word = 0; a_words != NULL && word < 4; word++) {
        chunk *half = &product->a[2 * (lane / 4 + word % 2 * GROUP) + word / 2];
        memcpy(half->bytes + lane % 4 * sizeof *a_words, &a_words[word], sizeof *a_words);
    }
}

void kiln_wgmma_begin(void) {
    own_wave()->has_begun = true;
}

void kiln_wgmma_commit(void) {
    own_wave()->batches[kiln_lane()]++;
}

/* Returns how many elements the chunk has. */
static int convert(const chunk *from, kiln_dtype type, float *values) {
    uint32_t words[4];
    memcpy(words, from, sizeof words);
    for (int index = 0; index < 4; index++) {
        if (type == KILN_F32) {
            values[index] = kiln_f32_value(words[index] & 0xffffe000);
        } else {
            values[2 * index] = kiln_bits_value(words[index], type);
            values[2 * index + 1] = kiln_bits_value(words[index] >> 16, type);
        }
    }
    return type == KILN_F32 ? 4 : 8;
}

/* Eight lines, from their 16 chunks. A tf32 operand leaves the last half of the depth as it is. */
static void unpack(const chunk *chunks, const kiln_host_product *form, int operand,
                   float lines[MOST_DEPTH][GROUP]) {
    for (int index = 0; index < 2 * GROUP; index++) {
        if (form->orders[operand] == KILN_DEPTH_SLOW) {
            (void)convert(&chunks[index], form->type, lines[index]);
            continue;
        }
        float values[GROUP];
        const int count = convert(&chunks[index], form->type, values);
        for (int place = 0; place < count; place++) {
            lines[index % 2 * count + place][index / 2] = values[place];
        }
    }
}

/* The tensor cores round towards zero, so a long chain of products drifts. */
static float add_truncating(float sum, float term) {
    const double exact = (double)sum + term;
    const float nearest = (float)exact;
    const bool is_beyond = (fabsf(nearest) > fabs(exact)) & (fabsf(nearest) < INFINITY);
    return kiln_f32_value(kiln_f32_bits(nearest) - is_beyond);
}

/* Eight rows by eight columns, which are sums[index] and the next in each lane. */
static void multiply_groups(const pending_product *product, int index,
                            float rows[MOST_DEPTH][GROUP], float columns[MOST_DEPTH][GROUP]) {
    for (int row = 0; row < GROUP; row++) {
        float terms[GROUP] = {0};
        for (int depth = 0; depth < MOST_DEPTH; depth++) {
            KILN_PRAGMA(GCC unroll 8)
            for (int column = 0; column < GROUP; column++) {
                terms[column] += rows[depth][row] * columns[depth][column];
            }
        }
        for (int column = 0; column < GROUP; column++) {
            float *sum = &product->sums[4 * row + column / 2][index + column % 2];
            *sum = product->form.adds ? add_truncating(*sum, terms[column]) : terms[column];
        }
    }
}

static void complete(pending_product *product) {
    if (product->lanes != LANES) {
        KILN_HOST_FAULT("only %d lanes of a wave started a wgmma", product->lanes);
    }
    read_operands(product, true);
    float rows[2][MOST_DEPTH][GROUP] = {0};
    float columns[MOST_DEPTH][GROUP] = {0};
    unpack(product->a, &product->form, A, rows[0]);
    unpack(product->a + 2 * GROUP, &product->form, A, rows[1]);
    for (int column = 0; column < product->form.columns; column += GROUP) {
        unpack(product->b + 2 * column, &product->form, B, columns);
        multiply_groups(product, column / 2, rows[0], columns);
        multiply_groups(product, column / 2 + 2, rows[1], columns);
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
    free(product);
}

/* The first lane to go on completes the products for all. */
void kiln_host_await_products(int pending) {
    kiln_wave_barrier();
    wave_products *wave = own_wave();
    while (wave->oldest != NULL && wave->batches[kiln_lane()] - wave->oldest->batch > pending) {
        complete(wave->oldest);
        drop_oldest(wave);
    }
}

void kiln_hopper_drop_products(wave_products *wave) {
    while (wave->oldest != NULL) {
        drop_oldest(wave);
    }
}

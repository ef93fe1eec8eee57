/* The device vocabulary of platform/hopper.h on the CPU. hopper_model.h says how strict it is. */
#ifndef KILN_PLATFORM_HOST_HOPPER_PRIMITIVES_H
#define KILN_PLATFORM_HOST_HOPPER_PRIMITIVES_H

KILN_DEVICE int min(int a, int b) {
    return a < b ? a : b;
}

KILN_DEVICE int max(int a, int b) {
    return a > b ? a : b;
}

uint32_t kiln_shared_address(const void *pointer);
void *kiln_shared_pointer(uint32_t address);
uint32_t kiln_peer_address(uint32_t address, uint32_t rank);
void kiln_load_peer(float *values, uint32_t peer_address);

KILN_DEVICE bool kiln_is_elected(void) {
    kiln_wave_barrier();
    return threadIdx.x % KILN_WAVE_SIZE == 0;
}

KILN_DEVICE void kiln_group_barrier(int number, int threads) {
    kiln_host_numbered_barrier(number, threads, true);
}

KILN_DEVICE void kiln_group_arrive(int number, int threads) {
    kiln_host_numbered_barrier(number, threads, false);
}

void kiln_host_set_registers(int count, bool raises);
#define KILN_LOWER_REGISTERS(count) kiln_host_set_registers(count, false)
#define KILN_RAISE_REGISTERS(count) kiln_host_set_registers(count, true)

void kiln_barrier_create(uint32_t barrier, uint32_t arrivals);
void kiln_barrier_arrive(uint32_t barrier);
void kiln_barrier_arrive_at_peer(uint32_t peer_barrier);
void kiln_barrier_arrive_expecting(uint32_t barrier, uint32_t bytes);
void kiln_barrier_await(uint32_t barrier, uint32_t parity);
#define kiln_barriers_publish() ((void)0)

KILN_DEVICE void kiln_prefetch_bytes(const void *address, uint32_t bytes) {
    assert(((uintptr_t)address | bytes) % KILN_MAP_ALIGNMENT == 0);
    kiln_prefetch(address);
    kiln_prefetch((const char *)address + bytes - 1);
}

void kiln_prefetch_map(const kiln_tensor_map *map);
void kiln_copy_box(kiln_copy copy, int rank, const int32_t *at);
void kiln_copy_pixels(kiln_copy copy, int spatial_rank, int32_t channel, const int32_t *at,
                      int32_t image, const uint16_t *offsets);
void kiln_publish_shared(void);

void kiln_load_matrices(uint32_t *words, uint32_t address, bool is_transposed);
void kiln_store_matrices(uint32_t address, const uint32_t *words, bool is_transposed);

/* One wgmma, as far as it is the same in all lanes. */
typedef struct kiln_host_product {
    kiln_dtype type; /* KILN_F32 stands for tf32 */
    int32_t columns;
    kiln_operand_order orders[2]; /* of A and B */
    kiln_operand_view views[2];
    int32_t adds;
} kiln_host_product;

/* `a_words` is NULL if A is in shared memory. */
void kiln_host_start_product(const kiln_host_product *form, float *sums, const uint32_t *a_words);
void kiln_host_await_products(int pending);
void kiln_wgmma_begin(void);
void kiln_wgmma_commit(void);

#define KILN_HOST_TYPE_f16 KILN_F16
#define KILN_HOST_TYPE_bf16 KILN_BF16
#define KILN_HOST_TYPE_tf32 KILN_F32
#define KILN_WGMMA(type, columns, a_order, b_order, sums, a, b, adds)                              \
    kiln_host_start_product(                                                                       \
        &(kiln_host_product){                                                                      \
            KILN_HOST_TYPE_##type, columns, {a_order, b_order}, {a, b}, (adds) != 0},              \
        sums, NULL)
#define KILN_WGMMA_FROM_REGISTERS(type, columns, b_order, sums, a, b, adds)                        \
    kiln_host_start_product(                                                                       \
        &(kiln_host_product){                                                                      \
            KILN_HOST_TYPE_##type, columns, {KILN_DEPTH_FAST, b_order}, {{0, 0}, b}, (adds) != 0}, \
        sums, a)
#define KILN_WGMMA_AWAIT(pending) kiln_host_await_products(pending)
#define kiln_wgmma_pin(sums, count) ((void)(sums), (void)(count))

#endif

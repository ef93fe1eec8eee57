/* A block in Hopper's model: its shared memory's addresses, its registers, and its end. */
#include "platform/host/hopper_model.h"

#include <stdlib.h>

static bool advance(gpu_block *block) {
    return kiln_hopper_land_awaited_loads(block->engines);
}

static void finish(gpu_block *block) {
    hopper_block *owner = block->engines;
    for (int index = 0; index < owner->barrier_count; index++) {
        if (owner->barriers[index].loads != NULL) {
            KILN_HOST_FAULT("the block ends while a load on barrier %#x is in flight",
                            owner->barriers[index].address);
        }
    }
    for (int wave = 0; wave < MOST_THREADS / LANES; wave++) {
        if (owner->products[wave].oldest != NULL) {
            KILN_HOST_FAULT("the block ends while a wgmma of wave %d is in flight", wave);
        }
    }
}

static void drop_transfers(transfer *first) {
    while (first != NULL) {
        transfer *next = first->next;
        free(first);
        first = next;
    }
}

static void release(gpu_block *block) {
    hopper_block *owner = block->engines;
    for (int index = 0; index < owner->barrier_count; index++) {
        drop_transfers(owner->barriers[index].loads);
    }
    for (int wave = 0; wave < MOST_THREADS / LANES; wave++) {
        kiln_hopper_drop_products(&owner->products[wave]);
    }
    free(owner);
}

void *kiln_hopper_allocate(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (memory == NULL) {
        kiln_host_fault("no memory for the model of Hopper");
    }
    return memory;
}

static hopper_block *model_of(gpu_block *block) {
    static const gpu_engines engines = {advance, finish, release};
    if (block->engines == NULL) {
        const size_t chunks = kiln_host_position->shared_bytes / CHUNK_BYTES;
        hopper_block *owner = kiln_hopper_allocate(sizeof *owner + chunks * sizeof(seen_chunk));
        owner->shared_memory = block->shared_memory;
        owner->shared_bytes = kiln_host_position->shared_bytes;
        block->engines = owner;
        kiln_host_current.engines = &engines;
    }
    return block->engines;
}

hopper_block *kiln_hopper_own_block(void) {
    return model_of(kiln_host_current.running->block);
}

hopper_block *kiln_hopper_block_at(uint32_t peer_address) {
    return model_of(kiln_host_peer(peer_address >> RANK_SHIFT));
}

void *kiln_hopper_locate(const hopper_block *owner, uint32_t address, size_t bytes,
                         uint32_t alignment) {
    const uint32_t offset = (address & OFFSET_MASK) - FIRST_ADDRESS;
    if (offset + bytes > owner->shared_bytes) {
        KILN_HOST_FAULT("%zu bytes at %#x are outside shared memory, which is %#x to %#x", bytes,
                        address & OFFSET_MASK, FIRST_ADDRESS,
                        FIRST_ADDRESS + kiln_host_current.kernel->shared_bytes);
    }
    if ((address & (alignment - 1)) != 0) {
        KILN_HOST_FAULT("shared address %#x is not a multiple of %u", address, alignment);
    }
    return owner->shared_memory + offset;
}

uint32_t kiln_shared_address(const void *pointer) {
    const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)kiln_host_position->shared_memory;
    if (offset > kiln_host_position->shared_bytes) {
        kiln_host_fault("a pointer is not into shared memory");
    }
    return kiln_peer_address(FIRST_ADDRESS + (uint32_t)offset, kiln_host_position->cluster_rank);
}

void *kiln_shared_pointer(uint32_t address) {
    return kiln_hopper_locate(kiln_hopper_own_block(), address, 0, 1);
}

uint32_t kiln_peer_address(uint32_t address, uint32_t rank) {
    return rank << RANK_SHIFT | (address & OFFSET_MASK);
}

void kiln_load_peer(float *values, uint32_t peer_address) {
    const hopper_block *peer = kiln_hopper_block_at(peer_address);
    memcpy(values, kiln_hopper_locate(peer, peer_address, CHUNK_BYTES, CHUNK_BYTES), CHUNK_BYTES);
}

void kiln_publish_shared(void) {
    kiln_hopper_own_block()->publications++;
}

/* A kernel that moves registers starts with the most that its launch bounds allow. */
static int first_registers(const kiln_kernel *kernel) {
    enum { UNIT_REGISTERS = 1 << 16, MOST = 256, GRANULE = 8 };
    return min(UNIT_REGISTERS / (kernel->threads * kernel->blocks_per_unit) / GRANULE * GRANULE,
               MOST);
}

void kiln_host_set_registers(int count, bool raises) {
    hopper_block *owner = kiln_hopper_own_block();
    int *own = &owner->registers[threadIdx.x];
    const int held = *own != 0 ? *own : first_registers(kiln_host_current.kernel);
    if (count < 24 || count > 256 || count % 8 != 0 || (raises ? count < held : count > held)) {
        KILN_HOST_FAULT("a thread cannot %s its %d registers to %d", raises ? "raise" : "lower",
                        held, count);
    }
    if ((int)(threadIdx.x | (KILN_WARPGROUP_SIZE - 1)) >= kiln_host_current.kernel->threads) {
        kiln_host_fault("only a whole warpgroup can change its registers");
    }
    kiln_wave_barrier();
    while (owner->spare_registers < count - held) {
        kiln_host_enqueue(&owner->short_of_registers, "registers that nobody gives up");
        kiln_host_yield();
    }
    owner->spare_registers -= count - held;
    *own = count;
    if (!raises) {
        kiln_host_wake(&owner->short_of_registers);
    }
}

static uint32_t half_of(const uint32_t *words, int index) {
    return words[index / 2] >> index % 2 * 16 & 0xffff;
}

void kiln_load_matrices(uint32_t *words, uint32_t address, bool is_transposed) {
    uint32_t own_row[4];
    memcpy(own_row, kiln_hopper_locate(kiln_hopper_own_block(), address, CHUNK_BYTES, CHUNK_BYTES),
           CHUNK_BYTES);
    const kiln_host_lane *rows = kiln_host_wave_gather(own_row, 4);
    const int row = kiln_lane() / 4;
    const int pair = kiln_lane() % 4;
    for (int matrix = 0; matrix < 4; matrix++, rows += 8) {
        words[matrix] = is_transposed ? half_of(rows[2 * pair].words, row) |
                                            half_of(rows[2 * pair + 1].words, row) << 16
                                      : rows[row].words[pair];
    }
}

void kiln_store_matrices(uint32_t address, const uint32_t *words, bool is_transposed) {
    const kiln_host_lane *lanes = kiln_host_wave_gather(words, 4);
    const int matrix = kiln_lane() / 8;
    uint16_t own_row[8];
    for (int place = 0; place < 8; place++) {
        const int row = is_transposed ? place : kiln_lane() % 8;
        const int column = is_transposed ? kiln_lane() % 8 : place;
        own_row[place] = (uint16_t)half_of(&lanes[4 * row + column / 2].words[matrix], column % 2);
    }
    memcpy(kiln_hopper_locate(kiln_hopper_own_block(), address, CHUNK_BYTES, CHUNK_BYTES), own_row,
           CHUNK_BYTES);
}

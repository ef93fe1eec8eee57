/* The matrix engine's cost model, in cycles of one compute unit. The plain values are fitted to an
 * H100 or H200. AMD's follow its published rates, and are not measured. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "matrix/schedule.h"

/* Products in a cycle: on matrix cores, of 16-bit types and of f32, and on FMAs. */
KILN_COEFFICIENT(HALF_RATE, 1200, {"gfx90a", 512}, {"gfx942", 1024}, {"gfx950", 2048},
                 {"gfx11", 512}, {"gfx12", 1024});
KILN_COEFFICIENT(F32_RATE, 600, {"gfx9", 128});
KILN_COEFFICIENT(FMA_RATE, 123, {"gfx9", 64});

KILN_COEFFICIENT(OPERAND_SHARE, 0.73); /* over the root of a thread's sums */
/* For each thread's copy. CDNA takes four addresses a cycle, and issues seven more instructions. */
KILN_COEFFICIENT(COPY_CYCLES, 0.13, {"gfx9", 0.25 + 7.0 / 64});
KILN_COEFFICIENT(SCATTERED_COPY_CYCLES, 0.63); /* where each has a cache line to itself */
KILN_COEFFICIENT(L2_BYTES_PER_CYCLE, 26.5);
KILN_COEFFICIENT(STEP_LATENCY_CYCLES, 790);
KILN_COEFFICIENT(LONE_THREADS, 60); /* that would just keep a unit busy, but for latency */
KILN_COEFFICIENT(BLOCK_LATENCY_CYCLES, 3000);
KILN_COEFFICIENT(STORE_CYCLES, 0.06); /* for each sum of a tile */
KILN_COEFFICIENT(SINGLE_STORE_CYCLES, 0.2);

static double product_rate(const kiln_device_info *device, const kiln_matrix_tuning *tuning,
                           int32_t element_bytes) {
    if (tuning->core == KILN_MATRIX_FMA) {
        return FMA_RATE(device);
    }
    return element_bytes == 2 ? HALF_RATE(device) : F32_RATE(device);
}

static double copy_cycles(const kiln_device_info *device, kiln_matrix_operand operand,
                          kiln_matrix_side side) {
    const double cycles = side.is_scattered ? SCATTERED_COPY_CYCLES(device) : COPY_CYCLES(device);
    return cycles * operand.places / operand.vector;
}

kiln_matrix_work kiln_matrix_weigh(const kiln_device_info *device, const kiln_instance *instance,
                                   const kiln_matrix_product *product) {
    const kiln_matrix_tuning *tuning = instance->tuning;
    const int64_t image_tiles = kiln_ceil_div(product->image.places, tuning->image.places);
    const int64_t plain_tiles = kiln_ceil_div(product->plain.places, tuning->plain.places);
    const double threads = instance->kernels[0].threads;
    const double sums = (double)tuning->image.places * tuning->plain.places;
    const double issue = sums / product_rate(device, tuning, product->element_bytes) *
                             (1 + OPERAND_SHARE(device) / sqrt(sums / threads)) +
                         copy_cycles(device, tuning->image, product->image) +
                         copy_cycles(device, tuning->plain, product->plain);
    const double elements = (double)product->image.places / (double)image_tiles +
                            (double)product->plain.places / (double)plain_tiles;
    const double traffic = elements * product->element_bytes / L2_BYTES_PER_CYCLE(device);
    return (kiln_matrix_work){
        .device = device,
        .tiles = product->groups * image_tiles * plain_tiles,
        .steps = (int64_t)ceil(product->depth / tuning->tile_depth),
        .resident = kiln_resident_blocks(device, &instance->kernels[0]),
        .step_cycles = tuning->tile_depth * KILN_OVERLAP(2, issue, traffic),
        .step_latency = STEP_LATENCY_CYCLES(device) +
                        tuning->tile_depth * issue * LONE_THREADS(device) / threads,
        .block_cycles =
            sums * (product->stores_singly ? SINGLE_STORE_CYCLES(device) : STORE_CYCLES(device)),
        .memory_microseconds = kiln_memory_microseconds(device, product->memory_bytes),
    };
}

static double with_memory(const kiln_matrix_work *work, double cycles) {
    return KILN_LAUNCH_MICROSECONDS +
           KILN_OVERLAP(4, cycles / work->device->clock_megahertz, work->memory_microseconds);
}

double kiln_matrix_microseconds(const kiln_matrix_work *work, int64_t split) {
    const kiln_device_info *device = work->device;
    const double steps = (double)kiln_ceil_div(work->steps, split);
    const double rounds = (double)kiln_ceil_div(work->tiles * split, work->resident);
    const double blocks = (double)kiln_ceil_div(work->tiles * split, device->compute_units);
    const double step = KILN_OVERLAP(2, blocks * work->step_cycles, rounds * work->step_latency);
    return with_memory(work, steps * step + rounds * BLOCK_LATENCY_CYCLES(device) +
                                 blocks * work->block_cycles);
}

/* It has every unit equally busy, and no cost for a block. */
double kiln_matrix_least_microseconds(const kiln_matrix_work *work) {
    const double blocks = (double)work->tiles / work->device->compute_units;
    const double rounds = (double)work->tiles / (double)work->resident;
    const double step = KILN_OVERLAP(2, blocks * work->step_cycles, rounds * work->step_latency);
    return with_memory(work, (double)work->steps * step);
}

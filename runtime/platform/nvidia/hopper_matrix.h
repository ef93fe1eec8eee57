/* Hopper's asynchronous matrix instruction, wgmma. A warpgroup, four waves that start at a multiple
 * of four, adds A^T B to 64 x `columns` sums in its registers. A and B are in shared memory as the
 * copy engine leaves a channels-last tensor: 16 swizzled rows, one for each term of the sum. */
#ifndef KILN_PLATFORM_NVIDIA_HOPPER_MATRIX_H
#define KILN_PLATFORM_NVIDIA_HOPPER_MATRIX_H

#include "platform/kernel.h"

enum { KILN_WARPGROUP_SIZE = 128, KILN_WGMMA_ROWS = 64, KILN_WGMMA_DEPTH = 16 };

/* The two halves of a matrix descriptor. */
typedef struct kiln_operand_view {
    uint32_t place, format;
} kiln_operand_view;

/* Describes 16 rows of `row_bytes`, 64 or 128, at a shared address. An operand wider than a row
 * goes on in further panels, each `panel_bytes` after the last. The swizzle is a function of the
 * address, so an operand may start at any row of what was copied, and its panels may overlap. */
KILN_DEVICE kiln_operand_view kiln_view_operand(uint32_t address, uint32_t panel_bytes,
                                                int row_bytes) {
    const uint32_t swizzle = row_bytes == 128 ? 1 : 2;
    const uint32_t eight_rows = 8 * row_bytes;
    return (kiln_operand_view){
        .place = (address & 0x3ffff) >> 4 | panel_bytes >> 4 << 16,
        .format = eight_rows >> 4 | swizzle << 30,
    };
}

KILN_DEVICE void kiln_advance_view(kiln_operand_view *view, uint32_t bytes) {
    view->place += bytes >> 4;
}

KILN_DEVICE uint64_t kiln_descriptor(kiln_operand_view view) {
    return (uint64_t)view.format << 32 | view.place;
}

/* Where this thread's sums[index] lies among its warpgroup's. */
KILN_DEVICE int kiln_wgmma_row(int index) {
    return (int)threadIdx.x % KILN_WARPGROUP_SIZE / 32 * 16 + kiln_lane() / 4 + index / 2 % 2 * 8;
}

KILN_DEVICE int kiln_wgmma_column(int index) {
    return index / 4 * 8 + kiln_lane() % 4 * 2 + index % 2;
}

/* Products are issued in batches, between kiln_wgmma_begin() and kiln_wgmma_commit(). */
KILN_DEVICE void kiln_wgmma_begin(void) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

KILN_DEVICE void kiln_wgmma_commit(void) {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits until at most this many of the newest batches are incomplete. */
#define KILN_WGMMA_AWAIT(pending)                                                                  \
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")

/* The compiler does not know that the sums change in the background. This keeps it from moving
 * their accesses across a begin or an await. */
KILN_DEVICE void kiln_wgmma_pin(float *sums, int count) {
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        asm volatile("" : "+f"(sums[index])::"memory");
    }
}

/* KILN_WGMMA_columns(type, sums, a, b): `type` is f16 or bf16, and `sums` has columns / 2 floats.
 */
#define KILN_WGMMA_64(type, sums, a, b) KILN_WGMMA(type, 64, 32, "%32, %33", sums, a, b)
#define KILN_WGMMA_96(type, sums, a, b) KILN_WGMMA(type, 96, 48, "%48, %49", sums, a, b)
#define KILN_WGMMA_128(type, sums, a, b) KILN_WGMMA(type, 128, 64, "%64, %65", sums, a, b)
#define KILN_WGMMA_192(type, sums, a, b) KILN_WGMMA(type, 192, 96, "%96, %97", sums, a, b)
#define KILN_WGMMA_256(type, sums, a, b) KILN_WGMMA(type, 256, 128, "%128, %129", sums, a, b)

/* The last five: add to the sums, negate neither operand, transpose both. */
#define KILN_WGMMA(type, columns, count, descriptors, sums, a, b)                                  \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." #type "." #type           \
                 " {" KILN_OPERANDS_##count "}, " descriptors ", 1, 1, 1, 1, 1;"                   \
                 : KILN_SUMS_##count(sums)                                                         \
                 : "l"(kiln_descriptor(a)), "l"(kiln_descriptor(b)))

#define KILN_SUMS_4(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3])
#define KILN_SUMS_16(s)                                                                            \
    KILN_SUMS_4(s), KILN_SUMS_4((s) + 4), KILN_SUMS_4((s) + 8), KILN_SUMS_4((s) + 12)
#define KILN_SUMS_32(s) KILN_SUMS_16(s), KILN_SUMS_16((s) + 16)
#define KILN_SUMS_48(s) KILN_SUMS_32(s), KILN_SUMS_16((s) + 32)
#define KILN_SUMS_64(s) KILN_SUMS_32(s), KILN_SUMS_32((s) + 32)
#define KILN_SUMS_96(s) KILN_SUMS_64(s), KILN_SUMS_32((s) + 64)
#define KILN_SUMS_128(s) KILN_SUMS_64(s), KILN_SUMS_64((s) + 64)

#define KILN_OPERANDS_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define KILN_OPERANDS_32                                                                           \
    KILN_OPERANDS_16 ", %16, %17, %18, %19, %20, %21, %22, %23"                                    \
                     ", %24, %25, %26, %27, %28, %29, %30, %31"
#define KILN_OPERANDS_48                                                                           \
    KILN_OPERANDS_32 ", %32, %33, %34, %35, %36, %37, %38, %39"                                    \
                     ", %40, %41, %42, %43, %44, %45, %46, %47"
#define KILN_OPERANDS_64                                                                           \
    KILN_OPERANDS_48 ", %48, %49, %50, %51, %52, %53, %54, %55"                                    \
                     ", %56, %57, %58, %59, %60, %61, %62, %63"
#define KILN_OPERANDS_80                                                                           \
    KILN_OPERANDS_64 ", %64, %65, %66, %67, %68, %69, %70, %71"                                    \
                     ", %72, %73, %74, %75, %76, %77, %78, %79"
#define KILN_OPERANDS_96                                                                           \
    KILN_OPERANDS_80 ", %80, %81, %82, %83, %84, %85, %86, %87"                                    \
                     ", %88, %89, %90, %91, %92, %93, %94, %95"
#define KILN_OPERANDS_112                                                                          \
    KILN_OPERANDS_96 ", %96, %97, %98, %99, %100, %101, %102, %103"                                \
                     ", %104, %105, %106, %107, %108, %109, %110, %111"
#define KILN_OPERANDS_128                                                                          \
    KILN_OPERANDS_112 ", %112, %113, %114, %115, %116, %117, %118, %119"                           \
                      ", %120, %121, %122, %123, %124, %125, %126, %127"

#endif

/* The matrix instruction of platform/hopper.h in PTX. */
#ifndef KILN_PLATFORM_NVIDIA_HOPPER_MATRIX_H
#define KILN_PLATFORM_NVIDIA_HOPPER_MATRIX_H

KILN_DEVICE uint64_t kiln_descriptor(kiln_operand_view view) {
    return (uint64_t)view.format << 32 | view.place;
}

KILN_DEVICE void kiln_wgmma_begin(void) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

KILN_DEVICE void kiln_wgmma_commit(void) {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

#define KILN_WGMMA_AWAIT(pending)                                                                  \
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")

KILN_DEVICE void kiln_wgmma_pin(float *sums, int count) {
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        asm volatile("" : "+f"(sums[index])::"memory");
    }
}

#define KILN_WGMMA(type, columns, a_order, b_order, sums, a, b, adds)                              \
    KILN_WIDTH_##columns(KILN_FROM_SHARED, type, columns, a_order, b_order, sums, a, b, adds)
#define KILN_WGMMA_FROM_REGISTERS(type, columns, b_order, sums, a, b, adds)                        \
    KILN_WIDTH_##columns(KILN_FROM_REGISTERS, type, columns, b_order, sums, a, b, adds)

/* Each width's count of sums, and the names of the asm operands that follow them. */
#define KILN_WIDTH_8(form, ...) form(4, "%4", "%5", "%6", "%7", "%8", "%9", "%10", __VA_ARGS__)
#define KILN_WIDTH_16(form, ...) form(8, "%8", "%9", "%10", "%11", "%12", "%13", "%14", __VA_ARGS__)
#define KILN_WIDTH_32(form, ...)                                                                   \
    form(16, "%16", "%17", "%18", "%19", "%20", "%21", "%22", __VA_ARGS__)
#define KILN_WIDTH_64(form, ...)                                                                   \
    form(32, "%32", "%33", "%34", "%35", "%36", "%37", "%38", __VA_ARGS__)
#define KILN_WIDTH_96(form, ...)                                                                   \
    form(48, "%48", "%49", "%50", "%51", "%52", "%53", "%54", __VA_ARGS__)
#define KILN_WIDTH_128(form, ...)                                                                  \
    form(64, "%64", "%65", "%66", "%67", "%68", "%69", "%70", __VA_ARGS__)
#define KILN_WIDTH_160(form, ...)                                                                  \
    form(80, "%80", "%81", "%82", "%83", "%84", "%85", "%86", __VA_ARGS__)
#define KILN_WIDTH_192(form, ...)                                                                  \
    form(96, "%96", "%97", "%98", "%99", "%100", "%101", "%102", __VA_ARGS__)
#define KILN_WIDTH_224(form, ...)                                                                  \
    form(112, "%112", "%113", "%114", "%115", "%116", "%117", "%118", __VA_ARGS__)
#define KILN_WIDTH_256(form, ...)                                                                  \
    form(128, "%128", "%129", "%130", "%131", "%132", "%133", "%134", __VA_ARGS__)

#define KILN_FROM_SHARED(count, i0, i1, i2, i3, i4, i5, i6, type, columns, a_order, b_order, sums, \
                         a, b, adds)                                                               \
    asm volatile(KILN_PRODUCT(type, columns, count, i0, i1 ", " i2, ", " i3 ", " i4)               \
                 : KILN_SUMS_##count(sums)                                                         \
                 : "r"((uint32_t)(adds)), "l"(kiln_descriptor(a)), "l"(kiln_descriptor(b)),        \
                   "n"((int)(a_order)), "n"((int)(b_order)))
#define KILN_FROM_REGISTERS(count, i0, i1, i2, i3, i4, i5, i6, type, columns, b_order, sums, a, b, \
                            adds)                                                                  \
    asm volatile(                                                                                  \
        KILN_PRODUCT(type, columns, count, i0, "{" i1 ", " i2 ", " i3 ", " i4 "}, " i5, ", " i6)   \
        : KILN_SUMS_##count(sums)                                                                  \
        : "r"((uint32_t)(adds)), "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]),               \
          "l"(kiln_descriptor(b)), "n"((int)(b_order)))

/* The ones negate neither operand. tf32 takes no orders. */
#define KILN_PRODUCT(type, columns, count, adds, operands, orders)                                 \
    "{ .reg .pred p; setp.ne.u32 p, " adds                                                         \
    ", 0; wgmma.mma_async.sync.aligned.m64n" #columns KILN_DEPTH_##type ".f32." #type "." #type    \
                                                                        " {" KILN_OPERANDS_##count \
        "}, " operands ", p, 1, 1" KILN_ORDERS_##type(orders) "; }"
#define KILN_DEPTH_f16 "k16"
#define KILN_DEPTH_bf16 "k16"
#define KILN_DEPTH_tf32 "k8"
#define KILN_ORDERS_f16(orders) orders
#define KILN_ORDERS_bf16(orders) orders
#define KILN_ORDERS_tf32(orders)

#define KILN_SUMS_4(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3])
#define KILN_SUMS_8(s) KILN_SUMS_4(s), KILN_SUMS_4((s) + 4)
#define KILN_SUMS_16(s) KILN_SUMS_8(s), KILN_SUMS_8((s) + 8)
#define KILN_SUMS_32(s) KILN_SUMS_16(s), KILN_SUMS_16((s) + 16)
#define KILN_SUMS_48(s) KILN_SUMS_32(s), KILN_SUMS_16((s) + 32)
#define KILN_SUMS_64(s) KILN_SUMS_48(s), KILN_SUMS_16((s) + 48)
#define KILN_SUMS_80(s) KILN_SUMS_64(s), KILN_SUMS_16((s) + 64)
#define KILN_SUMS_96(s) KILN_SUMS_80(s), KILN_SUMS_16((s) + 80)
#define KILN_SUMS_112(s) KILN_SUMS_96(s), KILN_SUMS_16((s) + 96)
#define KILN_SUMS_128(s) KILN_SUMS_112(s), KILN_SUMS_16((s) + 112)

#define KILN_OPERANDS_4 "%0, %1, %2, %3"
#define KILN_OPERANDS_8 KILN_OPERANDS_4 ", %4, %5, %6, %7"
#define KILN_OPERANDS_16 KILN_OPERANDS_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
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

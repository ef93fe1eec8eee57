/* platform/hopper_host.h on CUDA. The encoders belong to the driver. They are looked up through the
 * runtime, so that a program links and starts on a machine without one. */
#include "platform/hopper_host.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <string.h>

static PFN_cuTensorMapEncodeTiled_v12000 encode_box;
static PFN_cuTensorMapEncodeIm2col_v12000 encode_pixels;

static void find_in_driver(const char *name, void *function_pointer) {
    void *found = NULL;
#if CUDART_VERSION >= 12050
    (void)cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault, NULL);
#else
    (void)cudaGetDriverEntryPoint(name, &found, cudaEnableDefault, NULL);
#endif
    memcpy(function_pointer, (const void *)&found, sizeof found);
}

static void find_encoders(void) {
    find_in_driver("cuTensorMapEncodeTiled", (void *)&encode_box);
    find_in_driver("cuTensorMapEncodeIm2col", (void *)&encode_pixels);
}

static CUtensorMapDataType type_of(const kiln_map_layout *layout) {
    if (!layout->has_words) {
        return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    }
    return layout->rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                  : CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

static CUtensorMapSwizzle swizzle_of(int row_bytes) {
    switch (row_bytes) {
    case 128:
        return CU_TENSOR_MAP_SWIZZLE_128B;
    case 64:
        return CU_TENSOR_MAP_SWIZZLE_64B;
    case 32:
        return CU_TENSOR_MAP_SWIZZLE_32B;
    default:
        return CU_TENSOR_MAP_SWIZZLE_NONE;
    }
}

static CUresult encode(const kiln_map_layout *layout, void *address, CUtensorMap *map) {
    const CUtensorMapDataType type = type_of(layout);
    const CUtensorMapSwizzle swizzle = swizzle_of(kiln_map_row_bytes(layout));
    /* Fetching whole lines costs up to 8% where rows straddle them. */
    const CUtensorMapL2promotion fetch =
        layout->stride_bytes[1] % 128 == 0 || 128 % layout->stride_bytes[1] == 0
            ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
            : CU_TENSOR_MAP_L2_PROMOTION_NONE;
    const uint32_t rank = (uint32_t)layout->rank;
    if (layout->pixels == 0) {
        return encode_box(map, type, rank, address, layout->lengths, layout->stride_bytes + 1,
                          layout->box, layout->steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, fetch,
                          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    }
    return encode_pixels(map, type, rank, address, layout->lengths, layout->stride_bytes + 1,
                         layout->lower + 1, layout->upper + 1, layout->box[0], layout->pixels,
                         layout->steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, fetch,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/* A thread has no context until one of its runtime calls needs one. */
static bool bind_context(void) {
    int device = 0;
    return cudaGetDevice(&device) == cudaSuccess && cudaSetDevice(device) == cudaSuccess;
}

kiln_status kiln_platform_encode_map(const kiln_map_layout *layout, const void *address,
                                     kiln_tensor_map *map) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_encoders);
    if (encode_box == NULL || encode_pixels == NULL) {
        return kiln_fail(KILN_DEVICE_ERROR, "the driver cannot encode tensor maps");
    }
    CUtensorMap encoded;
    CUresult result = encode(layout, (void *)address, &encoded);
    if (result == CUDA_ERROR_INVALID_CONTEXT && bind_context()) {
        result = encode(layout, (void *)address, &encoded);
    }
    if (result != CUDA_SUCCESS) {
        return kiln_fail(KILN_DEVICE_ERROR, "encoding a tensor map failed with driver error %d",
                         (int)result);
    }
    memcpy(map, &encoded, sizeof *map);
    return KILN_OK;
}

static cudaError_t launch_on_hopper(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                    const void *arguments, kiln_stream stream) {
    enum { MOST_PORTABLE_BLOCKS = 8 };
    const int64_t blocks = cluster.x * cluster.y * cluster.z;
    if (blocks > MOST_PORTABLE_BLOCKS) {
        const cudaError_t error =
            cudaFuncSetAttribute(kernel->entry, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
        if (error != cudaSuccess) {
            return error;
        }
    }
    cudaLaunchAttribute attributes[] = {
        {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
         .val.programmaticStreamSerializationAllowed = 1},
        {.id = cudaLaunchAttributeClusterDimension,
         .val.clusterDim = {(unsigned)cluster.x, (unsigned)cluster.y, (unsigned)cluster.z}},
    };
    const cudaLaunchConfig_t configuration = {
        .gridDim = {(unsigned)grid.x, (unsigned)grid.y, (unsigned)grid.z},
        .blockDim = {(unsigned)kernel->threads, 1, 1},
        .dynamicSmemBytes = (size_t)kernel->shared_bytes,
        .stream = stream,
        .attrs = attributes,
        .numAttrs = blocks > 1 ? 2 : 1,
    };
    void *parameters[] = {(void *)arguments};
    return cudaLaunchKernelExC(&configuration, kernel->entry, parameters);
}

kiln_status kiln_platform_launch_early(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                       const void *arguments, kiln_stream stream) {
    int ordinal = 0;
    const kiln_device_info *device = NULL;
    KILN_TRY(kiln_platform_device(&ordinal, &device));
    KILN_TRY(kiln_check_clusters(device, &grid, &cluster));
    if (kiln_platform_most_cluster_blocks(device) == 1) {
        return kiln_platform_launch(kernel, grid, arguments, stream);
    }
    const cudaError_t error = launch_on_hopper(kernel, grid, cluster, arguments, stream);
    if (error != cudaSuccess) {
        (void)cudaGetLastError();
        return kiln_fail(KILN_DEVICE_ERROR, "a launch failed: %s", cudaGetErrorString(error));
    }
    return KILN_OK;
}

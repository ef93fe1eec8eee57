/* The HIP calls that gpu.c makes, mapped to CUDA's. HIP's own mapping does not compile with
 * CUDA 13. */
#ifndef KILN_PLATFORM_NVIDIA_HIP_API_H
#define KILN_PLATFORM_NVIDIA_HIP_API_H

#include <cuda_runtime_api.h>
#include <kiln/device.h>
#include <stdbool.h>
#include <stdio.h>

#define KILN_PLATFORM_NAME "nvidia"

typedef struct cudaDeviceProp hipDeviceProp_t;
typedef cudaError_t hipError_t;
typedef cudaEvent_t hipEvent_t;
typedef cudaGraph_t hipGraph_t;
typedef cudaGraphExec_t hipGraphExec_t;
typedef cudaStream_t hipStream_t;

#define hipDeviceAttributeClockRate cudaDevAttrClockRate
#define hipDeviceAttributeMemoryClockRate cudaDevAttrMemoryClockRate
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipDeviceGetAttribute cudaDeviceGetAttribute
#define hipEventCreate cudaEventCreate
#define hipEventDestroy cudaEventDestroy
#define hipEventElapsedTime cudaEventElapsedTime
#define hipEventRecord cudaEventRecord
#define hipFree cudaFree
#define hipFuncAttributeMaxDynamicSharedMemorySize cudaFuncAttributeMaxDynamicSharedMemorySize
#define hipFuncSetAttribute cudaFuncSetAttribute
#define hipGetDevice cudaGetDevice
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipGraphDestroy cudaGraphDestroy
#define hipGraphExecDestroy cudaGraphExecDestroy
#define hipGraphInstantiateWithFlags cudaGraphInstantiateWithFlags
#define hipGraphLaunch cudaGraphLaunch
#define hipLaunchKernel cudaLaunchKernel
#define hipMalloc cudaMalloc
#define hipMemcpy cudaMemcpy
#define hipMemcpyDefault cudaMemcpyDefault
#define hipMemset cudaMemset
#define hipStreamBeginCapture cudaStreamBeginCapture
#define hipStreamCaptureModeThreadLocal cudaStreamCaptureModeThreadLocal
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamEndCapture cudaStreamEndCapture
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamSynchronize cudaStreamSynchronize
#define hipSuccess cudaSuccess

static inline bool kiln_hip_means_no_device(hipError_t error) {
    return error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver ||
           error == cudaErrorStubLibrary;
}

static inline void kiln_hip_describe_chip(const hipDeviceProp_t *properties,
                                          kiln_device_info *info) {
    snprintf(info->target, sizeof info->target, "sm_%d",
             properties->major * 10 + properties->minor);
    info->shared_bytes_per_block = (int64_t)properties->sharedMemPerBlockOptin;
    info->shared_bytes_per_unit = (int64_t)properties->sharedMemPerMultiprocessor;
}

#endif

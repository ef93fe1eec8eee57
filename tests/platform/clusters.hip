#include "kernels.h"
#include "platform/cluster.h"

KILN_KERNEL(exchange, cluster_args, THREADS, 1) {
    uint32_t *own = (uint32_t *)kiln_shared_memory() + threadIdx.x;
    const uint32_t number = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    kiln_cluster_rendezvous();
    kiln_store_to_peer(own, (kiln_cluster_rank() + 1) % args.blocks, &number, sizeof number);
    kiln_cluster_arrive();
    kiln_await_previous_kernel();
    kiln_cluster_await();
    const cluster_report report = {kiln_cluster_rank(), *own};
    args.reports[number * THREADS + threadIdx.x] = report;
}

KILN_RECORD kiln_kernel exchange_kernel = {KILN_ENTRY(exchange), THREADS, 1, 4 * THREADS};

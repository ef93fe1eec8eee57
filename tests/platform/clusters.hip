#include "kernels.h"
#include "platform/cluster.h"

KILN_KERNEL(exchange, cluster_args, THREADS, 1) {
    uint32_t *own = (uint32_t *)kiln_shared_memory() + 2 * threadIdx.x;
    const uint32_t number = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    cluster_report report = {kiln_cluster_rank(), kiln_cluster_blocks(), 0, 0};
    own[0] = number;
    kiln_cluster_barrier();
    kiln_store_to_peer(own + 1, (report.rank + 1) % report.blocks, &number, sizeof number);
    for (uint32_t rank = 0; rank < report.blocks; rank++) {
        uint32_t word = 0;
        kiln_load_from_peer(&word, own, rank, sizeof word);
        report.total += word;
    }
    kiln_cluster_arrive();
    kiln_await_previous_kernel();
    kiln_cluster_await();
    report.received = own[1];
    args.reports[number * THREADS + threadIdx.x] = report;
}

KILN_RECORD kiln_kernel exchange_kernel = {KILN_ENTRY(exchange), THREADS, 1, 8 * THREADS};

/* Blocks find their places in clusters of every size, and reach each other's shared memory. */
#include "run.h"

extern const kiln_kernel exchange_kernel;

enum { MOST_BLOCKS = 4 * KILN_MOST_CLUSTER_BLOCKS };

/* The grid is 2 x 1 x 2 clusters. */
static int64_t block_number(kiln_grid size, int cluster, int64_t rank) {
    const int64_t x = cluster % 2 * size.x + rank % size.x;
    const int64_t z = cluster / 2 * size.z + rank / size.x / size.y;
    return (z * size.y + rank / size.x % size.y) * 2 * size.x + x;
}

static void check_clusters(kiln_grid size) {
    static cluster_report reports[MOST_BLOCKS][THREADS];
    const int64_t blocks = size.x * size.y * size.z;
    const kiln_grid grid = {.x = 2 * size.x, .y = size.y, .z = 2 * size.z};
    memset(reports, 0, sizeof reports);
    const cluster_args args = {(uint32_t)blocks, upload(reports, sizeof reports)};
    if (blocks > most_cluster_blocks()) {
        CHECK_FAILS(run(&exchange_kernel, grid, size, &args), KILN_DEVICE_ERROR, "no clusters of");
        CHECK_OK(kiln_device_free(args.reports));
        return;
    }
    CHECK_OK(run(&exchange_kernel, grid, size, &args));
    download(reports, args.reports, sizeof reports);
    int wrong = 0;
    for (int cluster = 0; cluster < 4; cluster++) {
        for (int64_t index = 0; index < blocks * THREADS; index++) {
            const int64_t rank = index / THREADS;
            const cluster_report got = reports[block_number(size, cluster, rank)][index % THREADS];
            wrong += got.rank != rank ||
                     got.received != block_number(size, cluster, (rank + blocks - 1) % blocks);
        }
    }
    CHECK_THAT(wrong == 0, "%d threads are wrong in clusters of %d", wrong, (int)blocks);
}

int main(void) {
    if (most_cluster_blocks() == 0) {
        return TEST_SKIPPED;
    }
    for (int blocks = 1; blocks <= KILN_MOST_CLUSTER_BLOCKS; blocks++) {
        check_clusters((kiln_grid){.x = blocks, .y = 1, .z = 1});
    }
    check_clusters((kiln_grid){.x = 2, .y = 3, .z = 2});
    check_clusters((kiln_grid){.x = KILN_MOST_CLUSTER_BLOCKS, .y = 2, .z = 1});
    if (most_cluster_blocks() > 1) {
        const cluster_args args = {2, NULL};
        CHECK_FAILS(run(&exchange_kernel, (kiln_grid){.x = 3}, (kiln_grid){.x = 2}, &args),
                    KILN_DEVICE_ERROR, "do not divide");
    }
    return test_status();
}

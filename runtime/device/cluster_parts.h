/* Sums over a cluster. Each block puts its part into every block's shared memory, and after one
 * barrier each merges the parts in the same order. So all get the same bits, and none has to
 * outlive another. */
#ifndef KILN_DEVICE_CLUSTER_PARTS_H
#define KILN_DEVICE_CLUSTER_PARTS_H

#include "platform/cluster.h"

/* Copies `bytes`, a constant multiple of 8 up to 32, to `place` in the first `blocks` blocks of the
 * cluster, which must all have started. */
KILN_DEVICE void kiln_tell_cluster(void *place, const void *part, int bytes, int blocks) {
    uint32_t words[8];
    memcpy(words, part, bytes);
    KILN_UNROLL_BY(1)
    for (int rank = 0; rank < blocks; rank++) {
        KILN_UNROLL
        for (int at = 0; at < bytes; at += 8) {
            kiln_store_to_peer((char *)place + at, rank, &words[at / 4], 8);
        }
    }
}

#endif

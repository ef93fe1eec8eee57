/* What the kernels of device/team.h and their host logic agree on. */
#ifndef KILN_DEVICE_TEAM_LAYOUT_H
#define KILN_DEVICE_TEAM_LAYOUT_H

#include "core/divisor.h"

/* Counters lie this many words apart, each in a cache line of its own. */
enum { KILN_COUNTER_PITCH = 32 };

/* Share s is member s % size of the team for slab s / size. Teams of one use no memory. */
typedef struct kiln_teams {
    uint32_t *counters; /* the tickets drawn, then each slab's arrivals */
    int32_t *links;     /* for each share, the next of those that its block holds */
    kiln_divisor size;
    int32_t slabs; /* with at most 2^30 shares in all */
} kiln_teams;

#endif

#ifndef TESTS_PLATFORM_TEAMS_H
#define TESTS_PLATFORM_TEAMS_H

#include "device/team_layout.h"

typedef struct team_args {
    kiln_teams teams;
    int32_t *values, *published; /* for each share */
} team_args;

#endif

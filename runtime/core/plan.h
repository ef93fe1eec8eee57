/* What each operation's plan and run functions come down to. */
#ifndef KILN_CORE_PLAN_H
#define KILN_CORE_PLAN_H

#include "core/problem.h"

/* Checks `plan` and sets it to NULL, so that a plan function which fails leaves nothing to free. */
kiln_status kiln_plan_begin(kiln_plan **plan);

/* `problem` has been checked, and begins the operation's own problem struct. */
kiln_status kiln_plan_create(const kiln_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan);

/* Checks that the plan is `operation`'s, and gives the problem that it was made for. */
kiln_status kiln_plan_problem(const kiln_plan *plan, const kiln_operation *operation,
                              const kiln_problem **problem);

/* Checks that the plan is `operation`'s and that the call suits it, then launches. */
kiln_status kiln_plan_run(const kiln_plan *plan, const kiln_operation *operation,
                          const kiln_call *call);

#endif

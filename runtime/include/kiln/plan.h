/* Plans and instances: what all operations have in common.
 *
 * Structs that begin with `size` can grow in later releases. Zero them, set `size` to their sizeof,
 * and fill in what you need: a zeroed optional field is the default. */
#ifndef KILN_PLAN_H
#define KILN_PLAN_H

#include <kiln/status.h>
#include <stddef.h>
#include <stdint.h>

/* A problem bound to a kernel instance and to the device that was current when it was made. A plan
 * never changes, so many threads may run it at once, each with its own workspace. */
typedef struct kiln_plan kiln_plan;

/* An operation's instances in this build. Each operation's header has a function that gives it. */
typedef struct kiln_operation kiln_operation;

/* A tuning file in memory; see <kiln/tunings.h>. */
typedef struct kiln_tunings kiln_tunings;

/* A hipStream_t or cudaStream_t. NULL is the default stream. */
typedef void *kiln_stream;

#define KILN_WORKSPACE_ALIGNMENT 16

/* The workspace_limit that allows no workspace at all, since 0 stands for no limit. */
#define KILN_NO_WORKSPACE 1

typedef struct kiln_plan_options {
    size_t size;
    /* The instance to use; NULL lets the library choose. An instance that cannot run the problem
     * gives KILN_UNSUPPORTED, and kiln_last_error() says why. */
    const char *instance;
    /* The most workspace that the plan may ask for, in bytes; 0 is no limit. */
    size_t workspace_limit;
    /* Into how many parts each long sum is split (split-K); 0 lets the library choose. */
    int32_t split;
    /* A power of two: every buffer will be aligned to this many bytes, or to its element if that is
     * more. With 0, the plan is tuned for well-aligned buffers and, unless `instance` is set, keeps
     * a slower instance in reserve for any others. */
    int32_t alignment;
    /* Measured choices that go before all others; may be NULL. */
    const kiln_tunings *tunings;
} kiln_plan_options;

typedef struct kiln_plan_info {
    size_t size;
    const char *instance; /* the instance's name */
    const char *reason;   /* why it was chosen; valid while the plan lives */
    size_t workspace_bytes;
    double estimated_microseconds; /* by the cost model, which only serves to rank instances */
    uint64_t problem_key;          /* names the problem in tuning files */
    int32_t split;
} kiln_plan_info;

/* The workspace that a run needs. Its contents do not matter, before or after. */
KILN_API size_t kiln_plan_workspace_bytes(const kiln_plan *plan);

/* Fills `info`, whose `size` the caller has set. */
KILN_API kiln_status kiln_plan_get_info(const kiln_plan *plan, kiln_plan_info *info);

/* Runs that are already on a stream or in a graph are not affected. NULL is allowed. */
KILN_API void kiln_plan_destroy(kiln_plan *plan);

KILN_API size_t kiln_instance_count(const kiln_operation *operation);

/* NULL past the last instance. */
KILN_API const char *kiln_instance_name(const kiln_operation *operation, size_t index);

#endif

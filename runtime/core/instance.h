/* The constant records that generated code defines: instances and the dispatch table. */
#ifndef KILN_CORE_INSTANCE_H
#define KILN_CORE_INSTANCE_H

#include <kiln/function.h>
#include <kiln/operands.h>
#include <kiln/plan.h>
#include <kiln/tensor.h>
#include <kiln/tunings.h>

#define KILN_MAX_KERNELS 6
#define KILN_KEY_TYPES 4
#define KILN_MAX_SLOTS 3

/* In a table's row: its instances learn this type at run time. */
#define KILN_ANY_DTYPE KILN_NO_DTYPE

typedef struct kiln_algorithm kiln_algorithm;

typedef struct kiln_kernel {
    const void *entry;
    int32_t threads;         /* in a block */
    int32_t blocks_per_unit; /* the compiler left registers for this many */
    int32_t shared_bytes;    /* dynamic shared memory */
} kiln_kernel;

/* The functions that are compiled into one place of an instance, such as after its sums. NULL
 * stands for no function, which is also all that a slot with a count of 0 takes. */
typedef struct kiln_slot {
    int32_t count;
    const kiln_function *const *members;
} kiln_slot;

typedef struct kiln_instance {
    const char *name;
    const char *targets; /* those it was compiled for, each between spaces: " gfx90a gfx942 " */
    const kiln_algorithm *algorithm;
    const void *tuning; /* the algorithm's own struct of parameters */
    kiln_kernel kernels[KILN_MAX_KERNELS];
    kiln_slot slots[KILN_MAX_SLOTS]; /* each operation numbers its own */
    uint32_t abilities;              /* bits that the operation defines; see kiln_problem.needs */
} kiln_instance;

/* Instances that share their types and ranks. */
typedef struct kiln_table_row {
    kiln_dtype types[KILN_KEY_TYPES]; /* in the order of `roles` in the operation.yaml */
    uint32_t ranks;                   /* bit r: serves rank r */
    size_t count;
    const kiln_instance *const *instances;
} kiln_table_row;

struct kiln_tunings {
    const char *name;
    size_t count;
    const kiln_tuning_entry *entries; /* by key, then device */
};

/* One of the operands that an operation's public structs name. */
typedef struct kiln_field {
    kiln_operand_field about;
    int number;            /* among a problem's operands */
    uint32_t may_replace;  /* see kiln_operand */
    bool is_never_ignored; /* see kiln_call.optional_outputs */
} kiln_field;

struct kiln_operation {
    const char *name;
    size_t field_count;
    const kiln_field *fields;
    size_t row_count;
    const kiln_table_row *rows;
    kiln_tunings tunings; /* compiled in */
};

#endif

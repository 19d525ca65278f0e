/* What the wide and the narrow sparse products share. */
#ifndef ADE_KERNELS_CPU_TUNED_SPMM_H
#define ADE_KERNELS_CPU_TUNED_SPMM_H

#include "kernels/cpu/tuned/block.h"
#include "kernels/cpu/tuned/output.h"

enum {
    PREFETCH_ENTRIES = 48,
    NARROW = LANES < 8 ? 4 : 8,     /* the widest row that is one short vector */
    MOST_UNLISTED_ENTRIES = 8 * RUN /* from a block's first row to its last; longer rows need their runs */
};

/* A block, not empty, of a product with one head and a stride of 4 or NARROW. */
void TUNED(narrow_spmm_block)(const ade_spmm *a, const output *out, const block *b);

#endif

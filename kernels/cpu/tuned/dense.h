/* What the dense products share, and lend to the kernels that hand them rows while those are in the cache. */
#ifndef ADE_KERNELS_CPU_TUNED_DENSE_H
#define ADE_KERNELS_CPU_TUNED_DENSE_H

#include "kernels/cpu/tuned/tile.h"

#if LANES == 16 || defined(__aarch64__)
enum { SUM_REGISTERS = 24 }; /* of 32 */
#else
enum { SUM_REGISTERS = 12 }; /* of 16 */
#endif
enum { PANEL_WIDTH = LANES == 16 ? 64 : 16, PANEL_ROWS = 8 };
/* The rows after a block fill up its last panel, and are the ones to prefetch. */
enum { PANELS_AHEAD = 3 * PANEL_ROWS };

SPECIALISED int panel_rows(int width)
{
    return ADE_MIN(PANEL_ROWS, SUM_REGISTERS / ((width + LANES - 1) / LANES));
}

#define FOR_PANEL_ROWS(j, width) _Pragma("GCC unroll 8") for (int j = 0; (j) < panel_rows(width); (j)++)

static inline double dense_cycles(ade_lid rows, ade_mat w)
{
    return (double)rows * (w.rows + 8) * ADE_MAX(w.cols, LANES) / (2 * LANES);
}

/* A block's rows of a product, whose row r of x stands in row r - shift. It prefetches the rows that the block lists
 * `ahead` further on, and reads that list PANEL_ROWS further still, and no less than PANELS_AHEAD past its end. */
void TUNED(linear_block)(const ade_linear *a, const output *out, const block *b, ade_lid shift, int ahead);

#endif

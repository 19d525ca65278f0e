/* The product of a sparse matrix and one whose rows are a single short vector, such as a last layer's.
 *
 * Faster than the wide product because such rows cost less to add than to list. Where few rows of x are live, as in the
 * first step of a backward pass, one loop runs over all that a block needs, and no row's end is mispredicted. */
#define NARROW_VECTORS
#include "kernels/cpu/tuned/spmm.h"

enum { NO_ROW = BLOCK_ROWS, MARKED = 32 }; /* entries at a time */

/* A block's entries, from `first` on. */
typedef struct {
    ade_lid first;
    int count;
    uint8_t place[MOST_NARROW_ENTRIES + 2 * MARKED]; /* of the entry's row in the block, or NO_ROW */
} block_entries;

static void find_places(const ade_lid *start, const block *b, block_entries *entries)
{
    memset(entries->place, NO_ROW, (size_t)entries->count);
    for (int i = 0; i < b->count; i++) {
        uint8_t *at = entries->place + (start[b->row[i]] - entries->first);
        uint8_t *end = entries->place + (start[b->row[i] + 1] - entries->first);
        do
            memset(at, i, MARKED);
        while ((at += MARKED) < end);
        memset(end, NO_ROW, MARKED);
    }
}

/* Four entries at a time, across the ends of rows. `listed` has room to make it a multiple of that. */
SPECIALISED void add_dots(const ade_spmm *a, const block *b, const block_entries *entries, uint16_t *listed, int count,
                          int width)
{
    const ade_lid *col = a->pattern.col + entries->first;
    float *dots = a->dots + entries->first, sums[MOST_NARROW_ENTRIES + 4];
    for (int j = 0; count > 0 && j < 4; j++)
        listed[count + j] = listed[0];
    for (int first = 0; first < count; first += 4) {
        vec products[4];
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++) {
            const int k = listed[first + j];
            products[j] = load(a->x.data + (size_t)col[k] * width, width) *
                          load(a->partner + (size_t)b->row[entries->place[k]] * width, width);
        }
        lane_sums(products, sums + first);
    }
    for (int j = 0; j < count; j++)
        dots[listed[j]] += entries->place[listed[j]] == NO_ROW ? 0 : a->finish.scale * sums[j];
}

SPECIALISED void multiply_live_entries(const ade_spmm *a, const output *out, const block *b, block_entries *entries,
                                       int width)
{
    const ade_lid *col = a->pattern.col + entries->first;
    const float *values = a->values.data + entries->first;
    uint16_t listed[MOST_NARROW_ENTRIES + 4];
    size_t count = 0;
    for (int line = 0; line < entries->count; line += 16) {
        __builtin_prefetch(col + line + RUN);
        __builtin_prefetch(values + line + RUN);
        if (a->dots)
            __builtin_prefetch(a->dots + entries->first + line + RUN);
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < (size_t)entries->count; k++) {
        listed[count] = (uint16_t)k;
        count += a->live_x[col[k]] != 0;
    }
    find_places(a->pattern.start, b, entries);
    vec sums[NO_ROW + 1];
    sums[NO_ROW] = splat(0);
    for (int i = 0; i < b->count; i++) {
        sums[i] = splat(0);
        __builtin_prefetch(a->y.data + (size_t)b->row[i] * width);
    }
    for (size_t j = 0; j < count; j++) {
        const size_t k = listed[j];
        sums[entries->place[k]] += values[k] * load(a->x.data + (size_t)col[k] * width, width);
    }
    if (a->dots)
        add_dots(a, b, entries, listed, (int)count, width);
    for (int i = 0; i < b->count; i++) {
        tile sum;
        sum.v[0] = sums[i];
        output_tile(out, &sum, b->row[i], 0, width);
    }
}

/* The sums over the lanes wait until four entries can share them. */
SPECIALISED void multiply_rows(const ade_spmm *a, const output *out, const block *b, const block_entries *entries,
                               bool dots, int width)
{
    const ade_lid *start = a->pattern.start, *col = a->pattern.col;
    const float *values = a->values.data, *x = a->x.data;
    const ade_lid *ahead = col + ADE_MIN(PREFETCH_ENTRIES, a->pattern.entries - entries->first - entries->count);
    vec products[MOST_NARROW_ENTRIES + 4];
    if (dots && b->dead_count > 0)
        memset(products, 0, (size_t)entries->count * sizeof *products);
    for (int i = 0; i < b->count; i++) {
        const ade_lid r = b->row[i];
        size_t k = (size_t)start[r];
        __builtin_prefetch(col + k + RUN / 2);
        __builtin_prefetch(values + k + RUN / 2);
        if (dots)
            __builtin_prefetch(a->dots + k + RUN / 2);
        const vec partner = dots ? load(a->partner + (size_t)r * width, width) : splat(0);
        tile sum;
        sum.v[0] = splat(0);
        for (const size_t end = (size_t)start[r + 1]; k < end; k++) {
            __builtin_prefetch(x + (size_t)ahead[k] * width);
            const vec term = load(x + (size_t)col[k] * width, width);
            sum.v[0] += values[k] * term;
            if (dots)
                products[k - (size_t)entries->first] = term * partner;
        }
        output_tile(out, &sum, r, 0, width);
    }
    if (!dots)
        return;
    memset(products + entries->count, 0, 4 * sizeof *products);
    for (int k = 0; k < entries->count; k += 4) {
        float sums[4], *to = a->dots + entries->first + k;
        lane_sums(products + k, sums);
        if (entries->count - k >= 4)
            store(to, load(to, 4) + a->finish.scale * load(sums, 4), 4);
        else
            for (int j = 0; j < entries->count - k; j++)
                to[j] += a->finish.scale * sums[j];
    }
}

/* A guess. The other rows of x are zero, so either way gives the same bits. */
static bool few_are_live(const ade_spmm *a, const block_entries *entries)
{
    enum { SAMPLES = 32 };
    int live = 0;
    for (int i = 0; entries->count > 0 && i < SAMPLES; i++)
        live += a->live_x[a->pattern.col[entries->first + entries->count * i / SAMPLES]] != 0;
    return live < SAMPLES * 3 / 4;
}

SPECIALISED void multiply_block(const ade_spmm *a, const output *out, const block *b, block_entries *entries, int width)
{
    if (a->live_x && few_are_live(a, entries))
        multiply_live_entries(a, out, b, entries, width);
    else if (a->dots)
        multiply_rows(a, out, b, entries, true, width);
    else
        multiply_rows(a, out, b, entries, false, width);
}

void TUNED(narrow_spmm_block)(const ade_spmm *args, const output *output_args, const block *b)
{
    const ade_spmm a = *args;
    const output out = *output_args;
    block_entries entries;
    entries.first = a.pattern.start[b->row[0]];
    entries.count = a.pattern.start[b->row[b->count - 1] + 1] - entries.first;
    if (ade_stride(a.y.cols) == 4)
        multiply_block(&a, &out, b, &entries, 4);
    else
        multiply_block(&a, &out, b, &entries, NARROW);
}

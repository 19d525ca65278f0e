/* What the tuned kernels keep about a list of pairs. For sparse features that is each pair's distance and a list of
 * features, which depend on the pair alone: those that both rows have or, for nearly equal rows, those in which they
 * differ. A list that is too long to keep is made again, the same, whenever it is needed. */
#ifndef ADE_KERNELS_CPU_TUNED_PAIRS_H
#define ADE_KERNELS_CPU_TUNED_PAIRS_H

#include "kernels/cpu/tuned/features.h"

enum {
    PREFETCH_GROUPS = 16,
    CANCELLATION = 16 /* a difference this many times smaller than its terms is summed directly */
};

/* What is kept of SLICE pairs that follow each other, besides their lists. */
typedef struct {
    ade_lid from[SLICE], to[SLICE];
    float factor[SLICE];           /* -distance / cols; 0 past the last pair */
    uint8_t count[SLICE];          /* 0 for a list that is too long */
    uint8_t length;                /* the largest count */
    uint8_t differences, too_long; /* a bit for each pair */
} pair_group;

struct ade_pair_cache {
    ade_arena memory;
    float *factors; /* dense features only: [pairs] */
    pair_group *groups;
    int capacity;     /* of each list */
    uint16_t *cols;   /* [groups, capacity, SLICE] */
    float *values;    /* NULL for features that are all 1 */
    float *squares;   /* [rows]: each row's squared length */
    uint8_t *paired;  /* [rows]: whether a node has ever been in a pair */
    float *node_sums; /* `own` in the forward. In the backward its gradient, then a part of dscale, with padding */
    float *spread;    /* [threads, cols]: one row written out densely, or zeros */
};

/* What one thread works with. */
typedef struct {
    ade_features x;
    ade_pair_cache cache;
    feature_list scratch;
    float *spread;
    ade_lid spread_row; /* -1 for none */
} workspace;

typedef struct {
    ade_pair_exponent a;
    const float *dexponent;
} pair_args;

static inline ade_lid group_count(ade_lid pairs)
{
    return pairs / SLICE + (pairs % SLICE > 0);
}

static inline size_t node_sums_size(const ade_features *x)
{
    return (size_t)x->rows + (size_t)x->cols + PADDING_FEATURES;
}

SPECIALISED slice slice_of_group(const ade_pair_cache *c, ade_lid group, int length)
{
    const size_t at = (size_t)group * (size_t)c->capacity * SLICE;
    return (slice){length, c->cols + at, c->values ? c->values + at : NULL};
}

SPECIALISED void prefetch_group(const pair_group *g)
{
    __builtin_prefetch(g);
    __builtin_prefetch(g->factor);
}

SPECIALISED int pairs_in_group(const ade_pair_exponent *a, ade_lid group)
{
    return ADE_MIN(a->pairs - group * SLICE, SLICE);
}

static inline double pair_cycles(const ade_pair_exponent *a)
{
    return a->pairs * (a->features->sparse ? 20 : 10 + a->features->cols / 4.0);
}

/* Sparse features. A workspace must be ended, and a list lasts until its next use. */
workspace TUNED(workspace_begin)(const ade_pair_exponent *a, int thread);
void TUNED(workspace_end)(workspace *w);
/* The features that both rows have, with the products of their values, or those in which they differ, with the squares
 * of the differences. */
feature_list TUNED(pair_features)(workspace *w, ade_lid from, ade_lid to, bool differing);
/* Brings the cache up to date. */
void TUNED(keep_new_pairs)(ade_device *dev, const ade_pair_exponent *a);

void TUNED(dense_pair_exponent)(ade_device *dev, const ade_pair_exponent *a);
void TUNED(dense_pair_exponent_backward)(ade_device *dev, const pair_args *a, float *dscale);

#endif

/* The kernel's exponent for pairs of nodes, and its gradient.
 *
 * Faster than the reference on sparse features because the sum over a pair's differences is taken as
 *     own[from] + own[to] - 2 (the sum over the few features that both rows have),
 * where `own` is one sum per node. The list of common features and the distance depend on the pair alone, so they are
 * kept, in slices, until its place gets another pair. For nearly equal rows that form would cancel, and their list
 * holds the features in which they differ. A list that is too long to keep is made again, the same, whenever it is
 * needed. */
#include "kernels/cpu/tuned/features.h"
#include "kernels/cpu/tuned/tile.h"

enum {
    MOST_KEPT_FEATURES = 64,
    PREFETCH_GROUPS = 16,
    PREFETCH_LISTS = 4,
    PREFETCH_PAIRS = 8,
    DENSE_PAIRS = 16, /* that go through all their tiles together */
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

static ade_lid group_count(ade_lid pairs)
{
    return pairs / SLICE + (pairs % SLICE > 0);
}

static int list_capacity(const ade_features *x, ade_lid pairs)
{
    const size_t mean_row = (size_t)x->entries / (size_t)ADE_MAX(x->rows, 1);
    const size_t affordable = most_slice_bytes / ((size_t)ADE_MAX(pairs, 1) * slice_entry_bytes(x));
    const size_t wanted = ADE_MIN(mean_row * 3 / 4 + 12, MOST_KEPT_FEATURES);
    return x->cols > MOST_SLICED_FEATURES ? 0 : (int)ADE_MIN(wanted, affordable) / 4 * 4;
}

static size_t node_sums_size(const ade_features *x)
{
    return (size_t)x->rows + (size_t)x->cols + PADDING_FEATURES;
}

SPECIALISED slice slice_of_group(const ade_pair_cache *c, ade_lid group, int length)
{
    const size_t at = (size_t)group * (size_t)c->capacity * SLICE;
    return (slice){length, c->cols + at, c->values ? c->values + at : NULL};
}

static float squared_length(feature_list list, int power)
{
    if (!list.value)
        return (float)list.count;
    vec sum = {0};
    for (ade_lid k = 0; k < list.count; k += LANES)
        sum += list_values(list, k, power);
    return lane_sum(sum);
}

static ade_pair_cache *pair_cache_create(ade_device *dev, const ade_features *x, ade_lid pairs)
{
    ade_pair_cache *c = ADE_ALLOC(ade_pair_cache, 1);
    ade_cpu_reserve_sums(dev, x->sparse ? node_sums_size(x) : (size_t)ade_stride(x->cols));
    if (!x->sparse) {
        c->factors = ADE_NEW(&c->memory, float, pairs);
        return c;
    }
    const ade_lid groups = group_count(pairs);
    c->capacity = list_capacity(x, pairs);
    c->groups = ADE_NEW(&c->memory, pair_group, groups);
    c->cols = ADE_NEW(&c->memory, uint16_t, (size_t)groups * c->capacity * SLICE);
    c->values = x->value ? ADE_NEW(&c->memory, float, (size_t)groups * c->capacity * SLICE) : NULL;
    for (ade_lid k = 0; k < pairs; k++)
        c->groups[k / SLICE].from[k % SLICE] = -1;
    for (ade_lid lane = pairs % SLICE; lane > 0 && lane < SLICE; lane++)
        slice_store(slice_of_group(c, groups - 1, c->capacity), lane, (feature_list){0}, x->cols);
    c->squares = ADE_NEW(&c->memory, float, x->rows);
    for (ade_lid r = 0; r < x->rows; r++)
        c->squares[r] = squared_length(sparse_row(x, r), 2);
    c->paired = ADE_NEW(&c->memory, uint8_t, x->rows);
    c->node_sums = ADE_NEW(&c->memory, float, node_sums_size(x));
    c->spread = ADE_NEW(&c->memory, float, (size_t)ade_cpu_threads(dev) * ade_stride(x->cols));
    return c;
}

static void pair_cache_destroy(ade_device *dev, ade_pair_cache *cache)
{
    if (cache)
        ade_arena_release(&cache->memory);
    ade_free(cache);
}

static workspace workspace_for(const ade_pair_exponent *a, int thread)
{
    feature_list scratch = ((const tuned_features *)a->features)->scratch[thread];
    scratch.value = a->features->value ? scratch.value : NULL;
    return (workspace){*a->features, *a->cache, scratch,
                       a->cache->spread + (size_t)thread * ade_stride(a->features->cols), -1};
}

/* Replaces the row that is written out; -1 leaves zeros. */
static void spread_row(workspace *w, ade_lid row)
{
    if (row == w->spread_row)
        return;
    const feature_list none = {0}, old = w->spread_row < 0 ? none : sparse_row(&w->x, w->spread_row);
    const feature_list new = row < 0 ? none : sparse_row(&w->x, row);
    for (ade_lid k = 0; k < old.count; k++)
        w->spread[old.col[k]] = 0;
    for (ade_lid k = 0; k < new.count; k++)
        w->spread[new.col[k]] = new.value ? new.value[k] : 1;
    w->spread_row = row;
}

/* The features that both rows have, with the products of their values. */
static feature_list common_features(workspace *w, ade_lid from, ade_lid to)
{
    spread_row(w, to);
    const feature_list row = sparse_row(&w->x, from);
    feature_list common = w->scratch;
    for (ade_lid k = 0; k < row.count; k += LANES) {
        const ivec cols = load_first_ints(row.col + k, row.count - k);
        const vec other = gather_first(w->spread, cols, row.count - k, 0);
        const unsigned bits = lane_bits(other != 0);
        store_packed(common.col + common.count, cols, bits);
        if (common.value)
            store_packed(common.value + common.count, (ivec)(other * list_values(row, k, 1)), bits);
        common.count += __builtin_popcount(bits);
    }
    return common;
}

/* The features in which the rows differ, with the squares of the differences. */
static feature_list differing_features(const workspace *w, ade_lid from, ade_lid to)
{
    const feature_list a = sparse_row(&w->x, from), b = sparse_row(&w->x, to);
    feature_list list = w->scratch;
    for (ade_lid i = 0, j = 0; i < a.count || j < b.count;) {
        const ade_lid in_a = i < a.count ? a.col[i] : INT32_MAX, in_b = j < b.count ? b.col[j] : INT32_MAX;
        const float difference = (in_a > in_b ? 0
                                  : a.value   ? a.value[i]
                                              : 1) -
                                 (in_b > in_a ? 0
                                  : b.value   ? b.value[j]
                                              : 1);
        list.col[list.count] = ADE_MIN(in_a, in_b);
        if (list.value)
            list.value[list.count] = difference * difference;
        list.count += difference != 0;
        i += in_a <= in_b;
        j += in_b <= in_a;
    }
    return list;
}

static void keep_pair(workspace *w, ade_lid group, int lane, ade_lid from, ade_lid to)
{
    const ade_pair_cache *c = &w->cache;
    feature_list list = common_features(w, from, to);
    const float own = c->squares[from] + c->squares[to];
    float square = own - 2 * squared_length(list, 1);
    const bool differences = !(square * CANCELLATION > own);
    if (differences) {
        list = differing_features(w, from, to);
        square = squared_length(list, 1);
    }
    const bool too_long = list.count > c->capacity;
    list.count = too_long ? 0 : list.count;
    slice_store(slice_of_group(c, group, c->capacity), lane, list, w->x.cols);

    pair_group *g = &c->groups[group];
    g->from[lane] = from;
    g->to[lane] = to;
    g->factor[lane] = -sqrtf(square) / (float)w->x.cols;
    g->count[lane] = (uint8_t)list.count;
    g->differences = (uint8_t)((g->differences & ~(1U << lane)) | (unsigned)differences << lane);
    g->too_long = (uint8_t)((g->too_long & ~(1U << lane)) | (unsigned)too_long << lane);
    g->length = 0;
    FOR_SLICE (other)
        g->length = ADE_MAX(g->length, g->count[other]);
    __atomic_store_n(&c->paired[from], 1, __ATOMIC_RELAXED);
    __atomic_store_n(&c->paired[to], 1, __ATOMIC_RELAXED);
}

static feature_list make_list_again(workspace *w, const pair_group *g, int lane)
{
    return g->differences >> lane & 1 ? differing_features(w, g->from[lane], g->to[lane])
                                      : common_features(w, g->from[lane], g->to[lane]);
}

SPECIALISED int pairs_in_group(const ade_pair_exponent *a, ade_lid group)
{
    return ADE_MIN(a->pairs - group * SLICE, SLICE);
}

static void keep_new_pairs(const void *args, ade_share share)
{
    const ade_pair_exponent a = *(const ade_pair_exponent *)args;
    workspace w = workspace_for(&a, share.thread);
    for (ade_lid group = share.first; group < share.last; group++) {
        const pair_group *g = &w.cache.groups[group];
        const ade_lid *from = a.from + (size_t)group * SLICE, *to = a.to + (size_t)group * SLICE;
        const int count = pairs_in_group(&a, group);
        __builtin_prefetch(g + PREFETCH_GROUPS);
        if (count == SLICE && memcmp(g->from, from, sizeof g->from) == 0 && memcmp(g->to, to, sizeof g->to) == 0)
            continue;
        for (int lane = 0; lane < count; lane++)
            if (g->from[lane] != from[lane] || g->to[lane] != to[lane])
                keep_pair(&w, group, lane, from[lane], to[lane]);
    }
    spread_row(&w, -1);
}

/* The sum over a pair's squared differences, from the sum over its kept list. */
SPECIALISED float pair_sum(workspace *w, const pair_group *g, int lane, float list_sum, const float *scale)
{
    if (g->too_long >> lane & 1)
        list_sum = list_dot(make_list_again(w, g, lane), 1, scale);
    if (g->differences >> lane & 1)
        return list_sum;
    const float own = w->cache.node_sums[g->from[lane]] + w->cache.node_sums[g->to[lane]], sum = own - 2 * list_sum;
    if (sum * CANCELLATION < own) /* the common features have much the larger scales */
        return list_dot(differing_features(w, g->from[lane], g->to[lane]), 1, scale);
    return sum;
}

static void sparse_exponents(const void *args, ade_share share)
{
    const ade_pair_exponent a = *(const ade_pair_exponent *)args;
    const float *scale = ((const tuned_features *)a.features)->weights;
    workspace w = workspace_for(&a, share.thread);
    const size_t ahead = (size_t)PREFETCH_LISTS * w.cache.capacity * SLICE;
    for (ade_lid group = share.first; group < share.last; group++) {
        const pair_group *g = &w.cache.groups[group];
        float sums[SLICE];
        __builtin_prefetch(g + PREFETCH_GROUPS);
        slice_dot(slice_of_group(&w.cache, group, g->length), 1, scale, ahead, sums);
        for (int lane = 0; lane < pairs_in_group(&a, group); lane++)
            a.exponent[group * SLICE + lane] = g->factor[lane] * pair_sum(&w, g, lane, sums[lane], scale);
    }
    spread_row(&w, -1);
}

/* Adds to the gradient of `own` and, after it, of the scales. */
static void sparse_exponents_backward(const void *args, ade_share share)
{
    const pair_args *p = args;
    workspace w = workspace_for(&p->a, share.thread);
    const size_t ahead = (size_t)PREFETCH_LISTS * w.cache.capacity * SLICE;
    float *down = share.sums[0], *dscale = share.sums[0] + w.x.rows;
    for (ade_lid group = share.first; group < share.last; group++) {
        const pair_group *g = &w.cache.groups[group];
        float factors[SLICE] = {0};
        __builtin_prefetch(g + PREFETCH_GROUPS);
        for (int lane = 0; lane < pairs_in_group(&p->a, group); lane++) {
            const float dsum = p->dexponent[group * SLICE + lane] * g->factor[lane];
            factors[lane] = dsum;
            if (!(g->differences >> lane & 1)) {
                factors[lane] = -2 * dsum;
                down[g->from[lane]] += dsum;
                down[g->to[lane]] += dsum;
            }
            if (g->too_long >> lane & 1)
                list_scatter(make_list_again(&w, g, lane), 1, factors[lane], dscale);
        }
        slice_scatter(slice_of_group(&w.cache, group, g->length), 1, factors, ahead, dscale);
    }
    spread_row(&w, -1);
}

/* The squared differences of a pair in one tile. Meanwhile that of a later pair is fetched. */
SPECIALISED void squared_differences(const ade_pair_exponent *a, ade_mat x, ade_lid k, tile *squares, int column,
                                     int width)
{
    const size_t stride = tile_stride(x, width);
    const ade_lid ahead = k + ADE_MIN(PREFETCH_PAIRS, a->pairs - 1 - k);
    const float *data = x.data + column, *from = data + a->from[k] * stride, *to = data + a->to[k] * stride;
    prefetch_row(data + a->from[ahead] * stride, width);
    if (a->to[ahead] != a->to[k])
        prefetch_row(data + a->to[ahead] * stride, width);
    FOR_VECTORS (i, width) {
        const vec difference = load(from + (size_t)i * LANES, width) - load(to + (size_t)i * LANES, width);
        squares->v[i] = difference * difference;
    }
}

/* Adds to the plain and the scaled sum of each of `count` pairs. */
SPECIALISED void add_squares(const ade_pair_exponent *a, ade_mat x, ade_lid first, int count, vec (*sums)[2],
                             int column, int width)
{
    for (int j = 0; j < count; j++) {
        tile squares;
        squared_differences(a, x, first + j, &squares, column, width);
        vec plain = sums[j][0], scaled = sums[j][1];
        FOR_VECTORS (i, width) {
            plain += squares.v[i];
            scaled += squares.v[i] * load(a->scale + column + (size_t)i * LANES, width);
        }
        sums[j][0] = plain;
        sums[j][1] = scaled;
    }
}

static void dense_exponents(const void *args, ade_share share)
{
    const ade_pair_exponent a = *(const ade_pair_exponent *)args;
    const ade_mat x = {a.features->value, a.features->rows, a.features->cols};
    for (ade_lid first = share.first, count; first < share.last; first += count) {
        vec sums[DENSE_PAIRS][2] = {0};
        count = ADE_MIN(share.last - first, DENSE_PAIRS);
        FOR_TILES(ade_stride(x.cols), TILE, add_squares, &a, x, first, count, sums)
        float totals[DENSE_PAIRS][2];
        for (int j = 0; j < DENSE_PAIRS; j += 2)
            lane_sums((const vec *)sums + 2 * (size_t)j, (float *)totals + 2 * (size_t)j);
        for (int j = 0; j < count; j++) {
            a.cache->factors[first + j] = -sqrtf(totals[j][0]) / (float)x.cols;
            a.exponent[first + j] = a.cache->factors[first + j] * totals[j][1];
        }
    }
}

SPECIALISED void add_weighted_squares(const pair_args *p, ade_mat x, ade_lid first, int count, float *dscale,
                                      int column, int width)
{
    tile sum, squares;
    tile_fill(&sum, 0, width);
    for (ade_lid k = first; k < first + count; k++) {
        squared_differences(&p->a, x, k, &squares, column, width);
        tile_add(&sum, p->dexponent[k] * p->a.cache->factors[k], &squares, width);
    }
    tile_clear_padding(&sum, x.cols, column, width);
    row_add_tile(dscale + column, 1, &sum, width);
}

static void dense_exponents_backward(const void *args, ade_share share)
{
    const pair_args p = *(const pair_args *)args;
    const ade_mat x = {p.a.features->value, p.a.features->rows, p.a.features->cols};
    for (ade_lid first = share.first, count; first < share.last; first += count) {
        count = ADE_MIN(share.last - first, DENSE_PAIRS);
        FOR_TILES(ade_stride(x.cols), TILE, add_weighted_squares, &p, x, first, count, share.sums[0])
    }
}

static double pair_cycles(const ade_pair_exponent *a)
{
    return a->pairs * (a->features->sparse ? 20 : 10 + a->features->cols / 4.0);
}

static void pair_exponent(ade_device *dev, const ade_pair_exponent *a)
{
    if (!a->features->sparse) {
        ade_cpu_for(dev, (ade_job){dense_exponents, a, a->pairs, pair_cycles(a)});
        return;
    }
    ade_cpu_for(dev, (ade_job){keep_new_pairs, a, group_count(a->pairs), pair_cycles(a)});
    TUNED(row_sums)(dev, a->features, 2, a->scale, a->cache->paired, a->cache->node_sums);
    ade_cpu_for(dev, (ade_job){sparse_exponents, a, group_count(a->pairs), pair_cycles(a)});
}

static void pair_exponent_backward(ade_device *dev, const ade_pair_exponent *a, const float *dexponent, float *dscale)
{
    const ade_features *x = a->features;
    const pair_args args = {*a, dexponent};
    if (!x->sparse) {
        ade_cpu_sum(dev, (ade_job){dense_exponents_backward, &args, a->pairs, pair_cycles(a)}, dscale,
                    (size_t)ade_stride(x->cols));
        return;
    }
    float *sums = a->cache->node_sums, *own_dscale = sums + x->rows;
    memset(sums, 0, node_sums_size(x) * sizeof *sums);
    ade_cpu_sum(dev, (ade_job){sparse_exponents_backward, &args, group_count(a->pairs), pair_cycles(a)}, sums,
                node_sums_size(x));
    TUNED(squares_backward)(dev, x, sums, own_dscale);
    for (int f = 0; f < x->cols; f++)
        dscale[f] += own_dscale[f];
}

void TUNED(enter_pairs)(ade_kernels *k)
{
    k->pair_cache_create = pair_cache_create;
    k->pair_cache_destroy = pair_cache_destroy;
    k->pair_exponent = pair_exponent;
    k->pair_exponent_backward = pair_exponent_backward;
}

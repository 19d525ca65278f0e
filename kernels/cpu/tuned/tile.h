/* A tile is up to 64 columns of one row, held in registers from a product's first term to the end of its finish.
 * Its `width` is a constant wherever these functions are used, so that their loops unroll. */
#ifndef ADE_KERNELS_CPU_TUNED_TILE_H
#define ADE_KERNELS_CPU_TUNED_TILE_H

#include "kernels/cpu/tuned/tuned.h"

enum {
    TILE = 64,
    ROWS_AHEAD = 12, /* so far ahead rows are prefetched: the processor's own guesses come too late */
    BLOCK_ROWS = 72, /* rows that go through all their tiles together, while they are in the first cache */
    RUN = 512        /* terms that are added up before they join a longer sum, which keeps a hub's row accurate */
};

typedef struct {
    vec v[TILE / LANES];
} tile;

#define FOR_VECTORS(i, width) _Pragma("GCC unroll 16") for (int i = 0; (i)*LANES < (width); (i)++)

/* Calls function(arguments, column, width) for tiles of at most `widest` columns that cover a stride. */
#define FOR_TILES(stride, widest, function, ...)                                                                       \
    for (int column_ = 0, left_; (left_ = (stride)-column_) > 0;) {                                                    \
        if ((widest) >= 64 && left_ >= 64)                                                                             \
            function(__VA_ARGS__, column_, 64), column_ += 64;                                                         \
        else if ((widest) >= 32 && left_ >= 32)                                                                        \
            function(__VA_ARGS__, column_, 32), column_ += 32;                                                         \
        else if (left_ >= 16)                                                                                          \
            function(__VA_ARGS__, column_, 16), column_ += 16;                                                         \
        else if (left_ == 8)                                                                                           \
            function(__VA_ARGS__, column_, 8), column_ += 8;                                                           \
        else if (left_ == 4)                                                                                           \
            function(__VA_ARGS__, column_, 4), column_ += 4;                                                           \
        else                                                                                                           \
            function(__VA_ARGS__, column_, 1), column_ += 1;                                                           \
    }

/* The stride of a matrix that has a tile of this width: a constant for a narrow one. */
SPECIALISED size_t tile_stride(ade_mat m, int width)
{
    return (size_t)(width < 16 ? width : ade_stride(m.cols));
}

/* Hides how an address was computed. Intel processors split a multiply-add whose operand has an index in two. */
SPECIALISED float *row_address(const float *first, ade_lid row, size_t stride)
{
    float *address = (float *)first + (size_t)row * stride;
    __asm__("" : "+r"(address));
    return address;
}

SPECIALISED void tile_fill(tile *t, float value, int width)
{
    FOR_VECTORS (i, width)
        t->v[i] = splat(value);
}

SPECIALISED void tile_load(tile *t, const float *p, int width)
{
    FOR_VECTORS (i, width)
        t->v[i] = load(p + (size_t)i * LANES, width);
}

SPECIALISED void tile_store(float *p, const tile *t, int width)
{
    FOR_VECTORS (i, width)
        store(p + (size_t)i * LANES, t->v[i], width);
}

SPECIALISED void tile_add(tile *t, float factor, const tile *term, int width)
{
    FOR_VECTORS (i, width)
        t->v[i] += factor * term->v[i];
}

SPECIALISED void tile_add_row(tile *t, float factor, const float *p, int width)
{
    FOR_VECTORS (i, width)
        t->v[i] += factor * load(p + (size_t)i * LANES, width);
}

SPECIALISED void row_add_tile(float *p, float factor, const tile *t, int width)
{
    FOR_VECTORS (i, width)
        store(p + (size_t)i * LANES, load(p + (size_t)i * LANES, width) + factor * t->v[i], width);
}

/* Padding is zero in every operand, but an infinite factor would make it NaN. */
SPECIALISED void tile_clear_padding(tile *t, int cols, int column, int width)
{
    if (column + width > cols)
        FOR_VECTORS (i, width)
            t->v[i] = where(lane_numbers() + (column + i * LANES) < cols, t->v[i]);
}

SPECIALISED void prefetch_row(const float *p, int width)
{
#pragma GCC unroll 4
    for (int c = 0; c < width; c += 16)
        __builtin_prefetch(p + c);
}

/* ade_dropout with what all rows share worked out. */
typedef struct {
    const ade_gid *ids; /* NULL without dropout */
    uint64_t key;
    uint32_t threshold;
    float factor;
} dropper;

static inline dropper dropper_for(const ade_dropout *d)
{
    if (d->rate == 0)
        return (dropper){.factor = 1};
    return (dropper){d->ids, ade_hash(*d->key, d->stream), ade_dropout_threshold(d), 1 / (1 - d->rate)};
}

SPECIALISED uint32_t dropper_row_key(const dropper *d, ade_lid row)
{
    return (uint32_t)ade_hash(d->key, (uint64_t)d->ids[row]);
}

/* Among the rows that a product streams, the processor loses track of the ids. */
SPECIALISED void dropper_prefetch(const dropper *d, ade_lid row)
{
    if (d->ids)
        __builtin_prefetch(d->ids + row + ROWS_AHEAD);
}

/* ade_hash32 of a vector of columns. */
SPECIALISED uvec draw(uint32_t row_key, ivec columns)
{
    uvec z = row_key + (uvec)columns * 0x9e3779b9U;
    z = (z ^ (z >> 16)) * 0x85ebca6bU;
    z = (z ^ (z >> 13)) * 0xc2b2ae35U;
    return z ^ (z >> 16);
}

SPECIALISED ivec dropper_keeps(const dropper *d, uint32_t row_key, ivec columns)
{
    return draw(row_key, columns) >= d->threshold;
}

/* Where a product's rows go, and what is done to them on the way. */
typedef struct {
    ade_mat y;
    ade_finish finish;
    dropper dropout;
    bool bare;     /* the finish does nothing */
    bool streams;  /* rows are stored past the caches */
    ade_lid shift; /* row r is stored in row r - shift */
} output;

static inline output output_for(ade_mat y, const ade_finish *finish)
{
    const bool adds = finish->own || finish->addend || finish->bias,
               zeroes = finish->relu || finish->mask || finish->dropout.rate != 0;
    return (output){y, *finish, dropper_for(&finish->dropout), finish->scale == 1 && !adds && !zeroes};
}

/* For a result that the caller does not read. One that outgrows a core's share of the caches would be fetched from
 * memory only to be overwritten. */
static inline output streaming_output_for(ade_mat y, const ade_finish *finish, int threads)
{
    enum { CACHED_BYTES = 4 << 20 };
    output out = output_for(y, finish);
    out.streams = LANES > 4 && ade_mat_size(y) * sizeof(float) > (size_t)threads * CACHED_BYTES &&
                  finish->addend != y.data && finish->mask != y.data;
    return out;
}

/* Fetches what output_tile will touch. Narrow rows lie close enough for the processor to foresee them. */
SPECIALISED void output_prefetch(const output *out, ade_lid row, int column, int width)
{
    const size_t at = (size_t)row * tile_stride(out->y, width) + (size_t)column;
    if (width < 16)
        return;
    if (!out->streams)
        prefetch_row(out->y.data + (at - (size_t)out->shift * tile_stride(out->y, width)), width);
    dropper_prefetch(&out->dropout, row);
    if (out->finish.own)
        prefetch_row(out->finish.own + at, width);
    if (out->finish.addend)
        prefetch_row(out->finish.addend + at, width);
    if (out->finish.mask)
        prefetch_row(out->finish.mask + at, width);
}

/* ade_finish_at for the tile that starts at element `at`. */
SPECIALISED void finish_tile(const output *out, tile *t, ade_lid row, size_t at, int column, int width)
{
    const ade_finish *f = &out->finish;
    if (f->own)
        tile_add_row(t, f->own_scale * f->own_factors[row], f->own + at, width);
    FOR_VECTORS (i, width)
        t->v[i] *= f->scale;
    if (f->addend)
        tile_add_row(t, f->addend_scale, f->addend + at, width);
    if (f->bias)
        tile_add_row(t, 1, f->bias + column, width);
    if (f->relu)
        FOR_VECTORS (i, width)
            t->v[i] = larger(splat(0), t->v[i]);
    if (f->mask)
        FOR_VECTORS (i, width)
            t->v[i] = where(load(f->mask + at + (size_t)i * LANES, width) > 0, t->v[i]);
    if (out->dropout.ids) {
        const uint32_t key = dropper_row_key(&out->dropout, row);
        FOR_VECTORS (i, width)
            t->v[i] *= where(dropper_keeps(&out->dropout, key, lane_numbers() + (column + i * LANES)),
                             splat(out->dropout.factor));
    }
}

SPECIALISED void output_tile(const output *out, tile *t, ade_lid row, int column, int width)
{
    const size_t at = (size_t)row * tile_stride(out->y, width) + (size_t)column;
    if (!out->bare)
        finish_tile(out, t, row, at, column, width);
    tile_clear_padding(t, out->y.cols, column, width);
    float *y = out->y.data + (at - (size_t)out->shift * tile_stride(out->y, width));
    if (width >= 16 && out->streams)
        FOR_VECTORS (i, width)
            store_streaming(y + (size_t)i * LANES, t->v[i]);
    else
        tile_store(y, t, width);
}

enum { BLOCK_SPAN = 1024 }; /* the most rows that are looked at for a block */

/* The next BLOCK_ROWS live rows. Listing them first spares the loops over them a branch that cannot be predicted. */
typedef struct {
    int count, dead_count;
    ade_lid row[3 * BLOCK_ROWS]; /* then some that will follow, to prefetch */
    ade_lid dead[BLOCK_SPAN + 16]; /* the rows that were passed over */
} block;

/* Takes a block's rows off the start of the share, and lists `ahead` more. False once the share is empty. It reads up
 * to a vector past the end of `live`, which every allocation allows. */
static inline bool next_block(ade_share *share, const uint8_t *live, int ahead, block *b)
{
    const ade_lid first = share->first, span = ADE_MIN(share->last - first, BLOCK_SPAN);
    int count = 0, seen = 0;
    for (; seen < span && count < BLOCK_ROWS + ahead; seen += LANES) {
        const unsigned inside = first_lanes(span - seen);
        const unsigned bits = live ? lane_bits(load_bytes(live + first + seen) != 0) & inside : inside;
        const ivec rows = (ivec)((uvec)lane_numbers() + (uint32_t)(first + seen));
        store_packed(b->row + count, rows, bits);
        if (live)
            store_packed(b->dead + seen - count, rows, inside & ~bits);
        count += __builtin_popcount(bits);
    }
    b->count = ADE_MIN(count, BLOCK_ROWS);
    share->first = count > BLOCK_ROWS ? b->row[BLOCK_ROWS] : first + ADE_MIN(seen, span);
    b->dead_count = share->first - first - b->count;
    for (; count < b->count + ahead; count++)
        b->row[count] = share->first - 1;
    return span > 0;
}

SPECIALISED void zero_dead_tiles(ade_mat y, const block *b, int column, int width)
{
    tile zeros;
    tile_fill(&zeros, 0, width);
    for (int i = 0; i < b->dead_count; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): next_block has stored so many */
        tile_store(y.data + (size_t)b->dead[i] * tile_stride(y, width) + column, &zeros, width);
}

/* Adds the block's rows of x to `sums`, and prefetches those that it lists `ahead` further on, unless that is 0. */
SPECIALISED void add_up_block(ade_mat x, const block *b, int ahead, float *sums, int column, int width)
{
    tile sum;
    tile_fill(&sum, 0, width);
    for (int i = 0; i < b->count; i++) {
        if (ahead)
            prefetch_row(x.data + (size_t)b->row[i + ahead] * tile_stride(x, width) + column, width);
        tile_add_row(&sum, 1, x.data + (size_t)b->row[i] * tile_stride(x, width) + column, width);
    }
    row_add_tile(sums + column, 1, &sum, width);
}

/* A narrow result gets its zeros even if it may be spared, because products read all rows of a narrow operand. */
static inline void zero_dead_rows(ade_mat y, const block *b, bool spare)
{
    if (!spare || ade_stride(y.cols) < 16)
        FOR_TILES(ade_stride(y.cols), TILE, zero_dead_tiles, y, b)
}

#endif

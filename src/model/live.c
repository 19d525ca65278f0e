/* Follows the loss back through the tape, and marks the rows that it reaches. */
#include "src/model/live.h"

enum { MOST_STEPS = 4 }; /* past these, nearly every connected row is reached */

/* Every map, or way there and back, joins a row to itself, so the rows of more steps include those of fewer. */
typedef struct ade_live {
    int steps;
    uint8_t *rows; /* NULL for all */
    const struct ade_live *source;
    const ade_way *way; /* from the source's rows to these */
    struct ade_live *older, *newer;
} ade_live;

static const ade_live everything = {.steps = MOST_STEPS + 1};

static const ade_live *spread(ade_tape *tape, const ade_live *source, const ade_way *way)
{
    if (source->steps >= MOST_STEPS)
        return &everything;
    for (const ade_live *known = tape->newest_live; known; known = known->older)
        if (known->source == source && known->way == way)
            return known;
    ade_live *live = ADE_NEW(&tape->pool.host, ade_live, 1);
    *live = (ade_live){source->steps + 1, ADE_DEVICE_NEW(&tape->pool, uint8_t, way->to->rows), source, way,
                       tape->newest_live};
    return tape->newest_live = tape->newest_live->newer = live;
}

static void widen(ade_var *x, const ade_live *live)
{
    if (!x->live || live->steps > x->live->steps)
        x->live = live;
}

void ade_live_plan(ade_tape *tape, ade_var *result, uint8_t *rows)
{
    result->live = tape->newest_live = ADE_NEW(&tape->pool.host, ade_live, 1);
    tape->newest_live->rows = rows;
    for (const ade_op *op = result->maker; op; op = op->previous) {
        const ade_live *live = op->stage == ADE_STAGE_ENCODE ? op->out->live : NULL;
        for (int i = 0; live && i < ADE_MOST_INPUTS && op->in[i]; i++)
            widen(op->in[i], op->through[i] ? spread(tape, live, &op->through[i]->back) : live);
        if (live && op->then.addend)
            widen(op->then.addend, live);
    }
}

void ade_live_update(const ade_tape *tape)
{
    const ade_live *live = tape->newest_live;
    while (live && live->older)
        live = live->older;
    while (live && (live = live->newer)) {
        const ade_live *source = live->source;
        ade_spread_live_args args = {live->way->pattern, live->way->to->interior, source->rows, live->rows};
        if (source->way && source->way->from == live->way->to && source->way->to != live->way->to)
            args.also = source->source->rows; /* which the patterns of ade_op_round_trip leave out */
        ADE_RUN(tape, spread_live, live->way->to->rows, &args);
    }
}

const uint8_t *ade_live_rows(const ade_tape *tape, const ade_var *x)
{
    return tape->training && x->space && x->live ? x->live->rows : NULL;
}

bool ade_live_spares_gradient(const ade_var *x)
{
    const ade_op *op = x->maker;
    if (!op || !op->skips_dead_rows || x->readers != 1 || op->then.addend)
        return false;
    /* A row-by-row operation reads the rows that are live in its input, which other readers can make more. */
    return op->through[0] || !op->in[0]->space || op->in[0]->live == x->live;
}

/* Draws a node's features from its class. */
#include "src/base/random.h"
#include "src/generate/blueprint.h"

#include <math.h>

/* Close to normal, with variance 1: the sum of four 16-bit numbers. Unlike log and cos, it is the same everywhere. */
static double bell(uint64_t bits)
{
    const uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((double)sum - 2 * 65535.0) * (sqrt(3) / 65536);
}

static uint64_t class_key(const ade_blueprint *blueprint, ade_gid node)
{
    return ade_hash(blueprint->key[ADE_DRAW_CLASSES], ade_blueprint_class(blueprint, node));
}

bool ade_blueprint_has_words(const ade_blueprint *blueprint)
{
    return blueprint->settings.density <= 0.5;
}

/* The columns fall into bands. A node has at most one word in each, which is at times its class's favourite there. */
ade_gid ade_blueprint_words(const ade_blueprint *blueprint, ade_gid node, ade_gid *columns)
{
    const ade_generate_settings *s = &blueprint->settings;
    const double mean_words = s->density * (double)s->features;
    const ade_gid bands = (ade_gid)ceil(mean_words);
    const double favourite_share = s->signal / (4 * sqrt(mean_words));
    const uint64_t key = ade_hash(blueprint->key[ADE_DRAW_FEATURES], node), class = class_key(blueprint, node);
    ade_gid count = 0;
    for (ade_gid band = 0; band < bands; band++) {
        const uint64_t bits = ade_hash(key, band);
        if (ade_uniform(bits) * (double)bands >= mean_words)
            continue;
        if (columns) {
            const ade_gid first = band * s->features / bands, width = (band + 1) * s->features / bands - first;
            const bool favourite = ade_uniform(ade_hash(bits, 0)) < favourite_share;
            columns[count] = first + (ade_gid)((favourite ? ade_hash(class, band) : ade_hash(bits, 1)) % width);
        }
        count++;
    }
    return count;
}

/* Noise of variance 1 around the class's centre. Two centres lie about `signal` apart. */
void ade_blueprint_numbers(const ade_blueprint *blueprint, ade_gid node, float *row)
{
    const ade_generate_settings *s = &blueprint->settings;
    const double spread = s->signal / sqrt(2 * (double)s->features);
    const uint64_t key = ade_hash(blueprint->key[ADE_DRAW_FEATURES], node), class = class_key(blueprint, node);
    for (ade_gid column = 0; column < s->features; column++) {
        const uint64_t bits = ade_hash(key, column);
        const bool kept = s->density == 1 || ade_uniform(ade_hash(bits, 0)) < s->density;
        row[column] = kept ? (float)(spread * bell(ade_hash(class, column)) + bell(bits)) : 0;
    }
}

/* Random numbers as pure functions of a key and global ids, so that no rank, thread or device changes them.
 * Stored models and checkpoints depend on these bits. */
#ifndef ADE_BASE_RANDOM_H
#define ADE_BASE_RANDOM_H

#include "src/base/types.h"

/* 64 random bits, or a new key, for one value under a key. The mixer is SplitMix64's. */
ADE_INLINE uint64_t ade_hash(uint64_t key, uint64_t value)
{
    uint64_t z = key + (value + 1) * 0x9e3779b97f4a7c15ULL;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31);
}

/* The same in 32-bit arithmetic, which vector units have. The mixer is MurmurHash3's. */
ADE_INLINE uint32_t ade_hash32(uint32_t key, uint32_t value)
{
    uint32_t z = key + value * 0x9e3779b9U;
    z = (z ^ (z >> 16)) * 0x85ebca6bU;
    z = (z ^ (z >> 13)) * 0xc2b2ae35U;
    return z ^ (z >> 16);
}

/* In [0, 1). */
ADE_INLINE double ade_uniform(uint64_t bits)
{
    return (double)(bits >> 11) / 9007199254740992.0;
}

enum { ADE_SHUFFLE_ROUNDS = 6 };

/* Half of the bits that a shuffle of [0, count) works on. */
ADE_INLINE int ade_shuffle_half_bits(uint64_t count)
{
    int half_bits = 2;
    while (half_bits < 32 && (count - 1) >> (2 * half_bits))
        half_bits++;
    return half_bits;
}

/* The place of `index` in a random order of [0, count): a Feistel network, walked until it lands in range. */
ADE_INLINE uint64_t ade_shuffle(uint64_t key, uint64_t index, uint64_t count)
{
    const int half_bits = ade_shuffle_half_bits(count);
    const uint64_t mask = ((uint64_t)1 << half_bits) - 1;
    do {
        uint64_t left = index >> half_bits, right = index & mask;
        for (uint64_t round = 0; round < ADE_SHUFFLE_ROUNDS; round++) {
            const uint64_t mixed = left ^ (ade_hash(key, right * 8 + round) & mask);
            left = right;
            right = mixed;
        }
        index = left << half_bits | right;
    } while (index >= count);
    return index;
}

/* The index at `place` in that order: the same rounds, backwards. */
ADE_INLINE uint64_t ade_unshuffle(uint64_t key, uint64_t place, uint64_t count)
{
    const int half_bits = ade_shuffle_half_bits(count);
    const uint64_t mask = ((uint64_t)1 << half_bits) - 1;
    do {
        uint64_t left = place >> half_bits, right = place & mask;
        for (uint64_t round = ADE_SHUFFLE_ROUNDS; round-- > 0;) {
            const uint64_t unmixed = right ^ (ade_hash(key, left * 8 + round) & mask);
            right = left;
            left = unmixed;
        }
        place = left << half_bits | right;
    } while (place >= count);
    return place;
}

#endif

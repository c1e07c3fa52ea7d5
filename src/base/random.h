/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef BWEKIT_BASE_RANDOM_H
#define BWEKIT_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} bwe_random;

static inline uint64_t bwe_random_bits(bwe_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* Each `stream` of a seed is an independent sequence. Give one to each block of work, and not to
 * each thread, so that the result does not depend on the number of threads. */
static inline bwe_random bwe_random_start(uint64_t seed, uint64_t stream)
{
    bwe_random random = {seed};
    random.state = bwe_random_bits(&random) ^ stream;
    random.state = bwe_random_bits(&random);
    return random;
}

/* In [0, 1). */
static inline double bwe_random_uniform(bwe_random *random)
{
    return (double)(bwe_random_bits(random) >> 11) * 0x1p-53;
}

/* In [0, count). */
static inline uint64_t bwe_random_below(bwe_random *random, uint64_t count)
{
    return (uint64_t)(((unsigned __int128)bwe_random_bits(random) * count) >> 64);
}

/* A standard normal value, by the Box-Muller method. */
static inline double bwe_random_normal(bwe_random *random)
{
    const double radius = sqrt(-2 * log(1 - bwe_random_uniform(random)));
    return radius * cos(2 * M_PI * bwe_random_uniform(random));
}

#endif

/* The decoder's memory holds leaky sums of past codewords. Those depend only on the indices and on
 * x, so an error in them decays at a fixed rate, whatever the network does.
 *
 * Feeding decoded frames back through the network predicts better, but has no such guarantee: on a
 * steady sound, a decoder can settle in a wrong state after an error. Only training prevents that,
 * so frames are fed back only for the two kinds of data on which it is known to work. One is a band
 * of the same spectrum as x (the context's y_level), where x helps to pull the decoder back. The
 * other is LSFs. */
#include "codec/loop.h"

#include <string.h>

/* The memory is itself part of the network's input. It begins with these scalars. */
enum {
    MAGNITUDE,        /* the rms of the last codeword, less 1, which is its usual value */
    RECENT_MAGNITUDE, /* a leaky sum of that */
    AGE,              /* rises from 0 toward 1 as the memory fills */
    SCALARS,
};

/* These vectors of dim floats follow. The first three tell of the last two frames, in one of the
 * three forms below. The last two exist only if there is an x. */
enum {
    QUICK_SUM = 3,
    SLOW_SUM,
    LOUD_SUM,  /* a slow sum that mostly counts frames whose x is louder than usual */
    QUIET_SUM, /* the same for quieter ones */
    VECTORS,
};

/* The share of a sum that is kept from frame to frame. After 50 frames, the slow sums hold under 1%
 * of a wrong codeword. The weights with which terms enter, below, bring each to about unit size. */
static const float shortest_keep = 0.55F, quick_keep = 0.8F, slow_keep = 0.91F;

/* A fed-back frame is limited to this many standard deviations, so that after an error the inputs
 * stay in the range that the network was trained on. */
static const float farthest = 6;

/* The statistics forget over about this many frames. More would slow the recovery from errors. */
enum { STATISTICS_SPAN = 12 };

static size_t basic_size(const bwe_loop *loop)
{
    return SCALARS + (loop->layout.x.dim ? VECTORS : LOUD_SUM) * loop->dim;
}

size_t bwe_memory_size(const bwe_loop *loop)
{
    return basic_size(loop) + (loop->memory_form == BWE_MEMORY_STATISTICS ? 1 + 2 * loop->dim : 0);
}

static void leak(float *restrict sum, float keep, float weight, const float *codeword, size_t dim)
{
    for (size_t j = 0; j < dim; j++)
        sum[j] = keep * sum[j] + weight * codeword[j];
}

/* The shortest leaky sum, the codeword before the last, and the last codeword. */
static void remember_codewords(size_t dim, float *restrict recent, const float *codeword)
{
    leak(recent, shortest_keep, 0.4F, codeword, dim);
    for (size_t j = 0; j < dim; j++) {
        recent[dim + j] = recent[2 * dim + j];
        recent[2 * dim + j] = 0.5F * codeword[j];
    }
}

/* The last decoded frame, the one before it, and the last codeword. */
static void remember_frames(size_t dim, float *restrict recent, const float *target,
                            const float *codeword)
{
    for (size_t j = 0; j < dim; j++) {
        recent[dim + j] = recent[j];
        recent[j] = bwe_clamp_magnitude(target[j], farthest);
        recent[2 * dim + j] = 0.5F * codeword[j];
    }
}

/* The last decoded frame, its change from the one before, and the last codeword. Only the first of
 * these can hold a decoder in a wrong state, so training adds noise to that alone. */
static void remember_lsfs(size_t dim, float *restrict recent, const float *target,
                          const float *codeword)
{
    for (size_t j = 0; j < dim; j++) {
        const float value = bwe_clamp_magnitude(target[j], farthest);
        recent[dim + j] = 2 * (value - recent[j]);
        recent[j] = value;
        recent[2 * dim + j] = 0.5F * codeword[j];
    }
}

/* The statistics tell of the speaker and the channel. They are the total weight of the frames so
 * far, which rises toward 1, the running mean of each column, and its running absolute deviation,
 * scaled and shifted to lie about 0. */
static void update_statistics(size_t dim, float *restrict statistics, const float *restrict frame)
{
    float *weight = statistics, *mean = weight + 1, *deviation = mean + dim;
    *weight += (1 - *weight) / STATISTICS_SPAN;
    const float rate = 1 / (STATISTICS_SPAN * *weight);
    for (size_t j = 0; j < dim; j++) {
        mean[j] += rate * (frame[j] - mean[j]);
        deviation[j] += rate * (2 * fabsf(frame[j] - mean[j]) - 1.3F - deviation[j]);
    }
}

float *bwe_memory_last_lsfs(float *memory)
{
    return memory + SCALARS;
}

void bwe_memory_observe(const bwe_loop *loop, float *restrict memory, const float *state,
                        const float *target, const float *codeword)
{
    const size_t dim = loop->dim;
    float *vectors = memory + SCALARS, power = 0;
    if (loop->memory_form == BWE_MEMORY_LSFS)
        remember_lsfs(dim, vectors, target, codeword);
    else if (loop->context.y_level)
        remember_frames(dim, vectors, target, codeword);
    else
        remember_codewords(dim, vectors, codeword);
    if (loop->memory_form == BWE_MEMORY_STATISTICS && loop->context.y_level)
        update_statistics(dim, memory + basic_size(loop), vectors);
    for (size_t j = 0; j < dim; j++)
        power += codeword[j] * codeword[j];
    memory[MAGNITUDE] = sqrtf(power / (float)dim) - 1;
    memory[RECENT_MAGNITUDE] = quick_keep * memory[RECENT_MAGNITUDE] + 0.5F * memory[MAGNITUDE];
    memory[AGE] = quick_keep * memory[AGE] + (1 - quick_keep);
    leak(vectors + QUICK_SUM * dim, quick_keep, 0.3F, codeword, dim);
    leak(vectors + SLOW_SUM * dim, slow_keep, 0.15F, codeword, dim);
    if (!loop->layout.x.dim)
        return;
    /* A sigmoid of the first column of x: 0 far below its running mean, and 1 far above. It is 0.85
     * at half a standard deviation above. */
    const float level = bwe_context_mean_removed(&loop->context, state, 0);
    const float loud = 0.5F + 0.5F * level / sqrtf(0.25F + level * level);
    leak(vectors + LOUD_SUM * dim, slow_keep, 0.2F * loud * loud, codeword, dim);
    leak(vectors + QUIET_SUM * dim, slow_keep, 0.2F * (1 - loud) * (1 - loud), codeword, dim);
}

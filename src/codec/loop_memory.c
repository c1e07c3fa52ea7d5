/* The decoder's memory consists mostly of leaky sums of past codewords. Those depend only on the
 * indices and on x, so an error in them decays at a fixed rate, whatever the network does.
 *
 * Feeding decoded frames back through the network has no such guarantee: on a steady sound, a
 * decoder of LSFs can settle in a wrong state after an error, and stay there. So the last two
 * frames are fed back only where y is a band of the same spectrum as x (the context's y_level),
 * since x then pulls the decoder back. */
#include "codec/loop.h"

#include <string.h>

/* The memory is itself part of the network's input. It begins with these scalars. */
enum {
    MAGNITUDE,        /* the rms of the last codeword, less 1, which is its usual value */
    RECENT_MAGNITUDE, /* a leaky sum of that */
    AGE,              /* rises from 0 toward 1 as the memory fills */
    SCALARS,
};

/* These vectors of dim floats follow. The last two exist only if there is an x. */
enum {
    LAST,   /* the last decoded frame if that is fed back, and otherwise the shortest leaky sum */
    BEFORE, /* the decoded frame before that, and otherwise the codeword before the last */
    LAST_CODEWORD,
    QUICK_SUM,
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

size_t bwe_memory_size(const bwe_loop *loop)
{
    return SCALARS + (loop->layout.x.dim ? VECTORS : LOUD_SUM) * loop->dim;
}

static void leak(float *restrict sum, float keep, float weight, const float *codeword, size_t dim)
{
    for (size_t j = 0; j < dim; j++)
        sum[j] = keep * sum[j] + weight * codeword[j];
}

void bwe_memory_observe(const bwe_loop *loop, float *restrict memory, const float *state,
                        const float *target, const float *codeword)
{
    const size_t dim = loop->dim;
    const bool feeds_back = loop->context.y_level;
    float *vectors = memory + SCALARS, power = 0;
    memcpy(vectors + BEFORE * dim, vectors + (feeds_back ? LAST : LAST_CODEWORD) * dim,
           dim * sizeof *vectors);
    if (feeds_back)
        for (size_t j = 0; j < dim; j++)
            vectors[LAST * dim + j] = bwe_clamp_magnitude(target[j], farthest);
    else
        leak(vectors + LAST * dim, shortest_keep, 0.4F, codeword, dim);
    for (size_t j = 0; j < dim; j++) {
        vectors[LAST_CODEWORD * dim + j] = 0.5F * codeword[j];
        power += codeword[j] * codeword[j];
    }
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

/* What a decoder remembers. Only the last two decoded frames go round the loop. All that reaches
 * further back is a leaky sum of code words, which depends on the indices alone: it fades at a
 * fixed rate whatever the network does, and x cannot disturb it but for the weight of a frame. */
#include "codec/loop.h"

/* The memory is itself the network's input: these scalars, then these blocks of dim. */
enum { SURPRISE, RECENT_SURPRISE, AGE, SCALARS };
enum { LAST_TARGET, TARGET_BEFORE, LAST_WORD, QUICK_SUM, SLOW_SUM, LOUD_SUM, QUIET_SUM, BLOCKS };

/* After a second at 50 frames, the slow sums hold under 1% of a wrong word. */
static const float quick_keep = 0.8F, slow_keep = 0.91F;

/* In standard deviations. A decoder that is off its track stays near what the network knows. */
static const float farthest = 6;

size_t bwe_memory_size(const bwe_loop *loop)
{
    return SCALARS + (loop->layout.x.dim ? BLOCKS : LOUD_SUM) * loop->dim;
}

static void leak(float *restrict sum, float keep, float weight, const float *word, size_t dim)
{
    for (size_t j = 0; j < dim; j++)
        sum[j] = keep * sum[j] + weight * word[j];
}

void bwe_memory_observe(const bwe_loop *loop, float *restrict memory, const float *state,
                        const float *target, const float *word)
{
    const size_t dim = loop->dim;
    float *blocks = memory + SCALARS, power = 0;
    for (size_t j = 0; j < dim; j++) {
        blocks[TARGET_BEFORE * dim + j] = blocks[LAST_TARGET * dim + j];
        blocks[LAST_TARGET * dim + j] = bwe_within(target[j], farthest);
        blocks[LAST_WORD * dim + j] = 0.5F * word[j];
        power += word[j] * word[j];
    }
    memory[SURPRISE] = sqrtf(power / (float)dim) - 1;
    memory[RECENT_SURPRISE] = quick_keep * memory[RECENT_SURPRISE] + 0.5F * memory[SURPRISE];
    memory[AGE] = quick_keep * memory[AGE] + (1 - quick_keep);
    leak(blocks + QUICK_SUM * dim, quick_keep, 0.3F, word, dim);
    leak(blocks + SLOW_SUM * dim, slow_keep, 0.15F, word, dim);
    if (!loop->layout.x.dim)
        return;
    const float contrast = bwe_context_contrast(&loop->context, state, 0);
    const float loud = 0.5F + 0.5F * contrast / sqrtf(0.25F + contrast * contrast);
    leak(blocks + LOUD_SUM * dim, slow_keep, 0.2F * loud * loud, word, dim);
    leak(blocks + QUIET_SUM * dim, slow_keep, 0.2F * (1 - loud) * (1 - loud), word, dim);
}

/* Walkers that code the training data as they go, and the losses that a coder learns from. */
#ifndef BWEKIT_CODEC_DRILL_H
#define BWEKIT_CODEC_DRILL_H

#include "codec/loop.h"
#include "model/descent.h"
#include "model/pieces.h"

typedef struct {
    bwe_walker walker;
    uint64_t tint; /* the seed of an offset to its targets, or 0 */
    size_t astray; /* of a follower: frames since its channel error, or 0 */
} bwe_pupil;

/* One thread's scratch. y and weights are a group's, and the others are one frame's. */
typedef struct {
    float *y, *weights;
    float *target, *spread, *word, *decoded, *pull;
    float *other_spread, *other_decoded, *other_pull;
    bwe_loop_searcher searcher;
} bwe_desk;

typedef struct bwe_drill bwe_drill;

/* Takes one pupil past its frame, whose target and spread are on the desk. Adds its derivatives
 * by the outputs to the deltas, and returns the loss. */
typedef double bwe_exercise(bwe_drill *drill, bwe_desk *desk, size_t pupil, const float *outputs,
                            float *deltas);

struct bwe_drill {
    bwe_loop loop;
    const bwe_dataset *data;
    const bwe_pieces *pieces;
    bwe_exercise *exercise;
    size_t followers;    /* the last pupils of a group, each of which repeats one of the first */
    float typical;       /* the mean weighted error, which is the unit of the losses */
    float outlier_price; /* of the square of that error */
    float bits;          /* per frame */

    bwe_pupil pupils[BWE_WALKERS];
    float *states; /* for each pupil, its context's state and then its memory */
    size_t state_size;
    /* What each pupil last did. */
    uint32_t *indices; /* [parts] */
    float *lessons;    /* [2][width]: see the exercises */
    bwe_desk *desks;
};

/* Completes a drill whose first fields are set. Its walkers take the random streams of one `role`.
 */
BWE_MUST_USE bwe_status bwe_drill_start(bwe_drill *drill, const bwe_training *training, size_t role,
                                        bwe_arena *arena, bwe_error *err);

static inline float *bwe_drill_state(const bwe_drill *drill, size_t pupil)
{
    return drill->states + pupil * drill->state_size;
}

static inline float *bwe_drill_memory(const bwe_drill *drill, size_t pupil)
{
    return bwe_drill_state(drill, pupil) + bwe_context_state(&drill->loop.context);
}

static inline float *bwe_drill_lesson(const bwe_drill *drill, size_t pupil)
{
    return drill->lessons + pupil * 2 * drill->loop.width;
}

/* Of variance 1. */
static inline float bwe_even_noise(bwe_random *random)
{
    return (float)(int32_t)bwe_random_bits(random) * 0x1p-31F * 1.7320508F;
}

static inline size_t bwe_drill_leaders(const bwe_drill *drill)
{
    return BWE_WALKER_GROUP - drill->followers;
}

/* The two halves of a step for the group that starts at pupil `first`. The second returns the sum
 * of the losses. */
void bwe_drill_pose(bwe_drill *drill, size_t first, bool disturbed, float *rows);
double bwe_drill_judge(bwe_drill *drill, size_t first, const float *rows, float *deltas,
                       int worker);

/* Runs for about this many frames without learning, and gives the mean loss. Unless lessons is
 * NULL, it gets those of every frame: frames is then a multiple of BWE_WALKERS. */
BWE_MUST_USE bwe_status bwe_drill_rehearse(bwe_drill *drill, bwe_team *team, size_t frames,
                                           float *lessons, double *loss, bwe_error *err);

/* Before there is a codebook: the likelihood of the target under the forecast, while noise stands
 * in for the quantizer. Its lesson is the word that would be exact, and the weights of its columns.
 */
bwe_exercise bwe_forecast_exercise;

/* The true distortion in closed loop, and the followers' penalty. Its lesson is the derivative by
 * the word. */
bwe_exercise bwe_coding_exercise;

#endif

#include "codec/drill.h"

#include "base/parallel.h"

#include <string.h>

/* A rehearsal uses no more walkers than can each go this far, so that their memories fill. */
enum { LEAST_WALK = 200 };

/* Each utterance of a cepstrum is learned under a random offset, as from another microphone, so the
 * network must find a speaker's upper band in the decoded past and not in its own weights. */
static const float tint_spread = 0.13F;

static bwe_desk make_desk(const bwe_loop *loop, bwe_arena *arena)
{
    bwe_desk desk = {BWE_NEW(arena, (BWE_WALKER_GROUP * loop->dim), float),
                     BWE_NEW(arena, (BWE_WALKER_GROUP * loop->dim), float),
                     .searcher = bwe_loop_searcher_start(loop, arena)};
    float **vectors[] = {&desk.target, &desk.spread,       &desk.word,          &desk.decoded,
                         &desk.pull,   &desk.other_spread, &desk.other_decoded, &desk.other_pull};
    for (size_t i = 0; i < BWE_COUNT(vectors); i++)
        *vectors[i] = BWE_NEW(arena, loop->width, float);
    return desk;
}

bwe_status bwe_drill_start(bwe_drill *drill, const bwe_training *training, size_t role,
                           bwe_arena *arena, bwe_error *err)
{
    const bwe_loop *loop = &drill->loop;
    const size_t workers =
        bwe_min(BWE_WALKERS / BWE_WALKER_GROUP, (size_t)bwe_team_threads(training->team));
    drill->state_size = bwe_context_state(&loop->context) + bwe_memory_size(loop);
    drill->states = BWE_NEW(arena, (BWE_WALKERS * drill->state_size), float);
    drill->indices = BWE_NEW(arena, (BWE_WALKERS * loop->book.parts), uint32_t);
    drill->lessons = BWE_NEW(arena, (2 * BWE_WALKERS * loop->width), float);
    drill->desks = BWE_NEW(arena, workers, bwe_desk);
    for (size_t w = 0; drill->desks && w < workers; w++)
        drill->desks[w] = make_desk(loop, arena);
    for (size_t i = 0; i < BWE_WALKERS; i++)
        drill->pupils[i] = (bwe_pupil){{bwe_random_start(training->seed, role * BWE_WALKERS + i)}};
    return bwe_arena_check(arena, err);
}

void bwe_drill_pose(bwe_drill *drill, size_t first, bool disturbed, float *rows)
{
    const bwe_loop *loop = &drill->loop;
    const size_t stride = loop->network.stride, leaders = bwe_drill_leaders(drill);
    const size_t x_inputs = bwe_context_inputs(&loop->context);
    const size_t memory_bytes = bwe_memory_size(loop) * sizeof(float);
    float *inputs = rows + loop->network.first_input;
    for (size_t i = first; i < first + leaders; i++, inputs += stride) {
        bwe_walker *walker = &drill->pupils[i].walker;
        float *state = bwe_drill_state(drill, i), *memory = bwe_drill_memory(drill, i);
        const bool begins = bwe_walk(walker, drill->pieces, drill->data, &loop->context, state);
        bwe_prefetch_frames(drill->data, walker->at + 1, 2);
        if (begins) {
            memset(memory, 0, memory_bytes);
            drill->pupils[i].tint =
                disturbed && loop->context.y_level ? bwe_random_bits(&walker->random) : 0;
        }
        bwe_context_describe(&loop->context, state, inputs);
        if (disturbed)
            bwe_context_disturb(&loop->context, &walker->random, inputs);
        memcpy(inputs + x_inputs, memory, memory_bytes);
        if (i - first >= drill->followers)
            continue;
        bwe_pupil *follower = &drill->pupils[i + leaders];
        follower->astray = begins ? 0 : follower->astray;
        if (!follower->astray)
            memcpy(bwe_drill_memory(drill, i + leaders), memory, memory_bytes);
        memcpy(inputs + leaders * stride, inputs, x_inputs * sizeof *inputs);
        memcpy(inputs + leaders * stride + x_inputs, bwe_drill_memory(drill, i + leaders),
               memory_bytes);
    }
}

double bwe_drill_judge(bwe_drill *drill, size_t first, const float *rows, float *deltas, int worker)
{
    const bwe_loop *loop = &drill->loop;
    const bwe_context *context = &loop->context;
    const size_t dim = loop->dim, leaders = bwe_drill_leaders(drill);
    bwe_desk *desk = &drill->desks[worker];
    for (size_t i = 0; i < leaders; i++)
        memcpy(desk->y + i * dim,
               bwe_frame_of(drill->data, drill->pupils[first + i].walker.at) + context->x_dim,
               dim * sizeof(float));
    bwe_loop_weights(loop, desk->y, dim, leaders, desk->weights);
    for (size_t i = 0; i < BWE_WALKER_GROUP; i++)
        memset(deltas + i * loop->network.stride + loop->network.first_output, 0,
               loop->network.outputs * sizeof *deltas);
    double loss = 0;
    for (size_t i = 0; i < leaders; i++) {
        const size_t at = i * loop->network.stride + loop->network.first_output;
        const float level = bwe_context_level(context, bwe_drill_state(drill, first + i));
        bwe_context_to_target(context, level, desk->y + i * dim, desk->target);
        const uint64_t seed = drill->pupils[first + i].tint;
        bwe_random tint = {seed};
        for (size_t j = 0; seed && j < dim; j++)
            desk->target[j] += tint_spread * bwe_even_noise(&tint);
        bwe_loop_spread(loop, rows + at, desk->spread);
        loss += drill->exercise(drill, desk, first + i, rows + at, deltas + at);
    }
    return loss;
}

typedef struct {
    bwe_drill *drill;
    size_t steps;
    float *rows, *deltas, *lessons;
} rehearsal;

static void rehearse_group(void *context, size_t group, int worker, double *loss)
{
    const rehearsal *job = context;
    const bwe_loop *loop = &job->drill->loop;
    const size_t first = group * BWE_WALKER_GROUP, values = BWE_WALKER_GROUP * 2 * loop->width;
    float *rows = job->rows + first * loop->network.stride;
    for (size_t step = 0; step < job->steps; step++) {
        bwe_drill_pose(job->drill, first, false, rows);
        bwe_network_forward(&loop->network, loop->parameters, rows, NULL, BWE_WALKER_GROUP);
        *loss += bwe_drill_judge(job->drill, first, rows,
                                 job->deltas + first * loop->network.stride, worker);
        if (job->lessons)
            memcpy(job->lessons + (group * job->steps + step) * values,
                   job->drill->lessons + group * values, values * sizeof(float));
    }
}

bwe_status bwe_drill_rehearse(bwe_drill *drill, bwe_team *team, size_t frames, float *lessons,
                              double *loss, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    size_t groups = BWE_WALKERS / BWE_WALKER_GROUP;
    while (groups > 1 && groups * BWE_WALKER_GROUP * LEAST_WALK > frames)
        groups /= 2;
    const bwe_network *network = &drill->loop.network;
    const size_t pupils = groups * BWE_WALKER_GROUP;
    rehearsal job = {drill, bwe_divide_up(frames, pupils),
                     bwe_network_rows(network, pupils, &scratch),
                     BWE_NEW(&scratch, (pupils * network->stride), float), lessons};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_reduce(team, groups, rehearse_group, &job, loss, 1, err));
    *loss /= (double)(job.steps * groups * bwe_drill_leaders(drill));
    return BWE_OK;
}

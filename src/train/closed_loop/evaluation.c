#include "train/closed_loop/evaluation.h"

#include "parallel/parallel.h"

#include <string.h>

/* No more lanes are used than can each run for this many frames, so that their memories fill. */
enum { LEAST_LANE_FRAMES = 200 };

enum { STEPS_PER_ADVANCE = 64 }; /* between two reports of progress */

typedef struct {
    bwe_rollout *rollout;
    const bwe_training *training;
    const float *parameters;
    size_t groups, steps;
    float *rows, *deltas, *results;
} evaluation;

/* Puts the clean decoders of these groups at equal distances along the segments. */
static void spread_lanes(bwe_rollout *self, size_t groups)
{
    const bwe_segments *segments = self->batch.segments;
    const size_t count = groups * bwe_clean_lanes(self);
    for (size_t i = 0, s = 0, before = 0; i < count; i++) {
        const size_t place = i * segments->frames / count;
        for (; before + segments->segment[s].end - segments->segment[s].first <= place; s++)
            before += segments->segment[s].end - segments->segment[s].first;
        bwe_cursor *cursor = &self->batch.cursors[i / bwe_clean_lanes(self) * BWE_ROLLOUT_LANES +
                                                  i % bwe_clean_lanes(self)];
        cursor->segment = s;
        cursor->at = cursor->end = segments->segment[s].first + place - before;
    }
    self->is_in_order = true;
}

/* Groups are started in order, so that of the calling thread tells how far the others are. */
static void show_progress(const evaluation *job, size_t group, size_t step)
{
    const bwe_training *training = job->training;
    const size_t done = group * job->steps + step, all = job->groups * job->steps;
    if (training->advance && done % STEPS_PER_ADVANCE == STEPS_PER_ADVANCE - 1)
        training->advance(training->user, &(bwe_progress){"coding", all * BWE_ROLLOUT_LANES,
                                                          .done = (double)done / (double)all});
}

/* The sums are the loss, and then any counts. */
static void evaluate_group(void *context, size_t group, int worker, double *sums)
{
    const evaluation *job = context;
    const bwe_loop *loop = job->rollout->loop;
    const size_t first = group * BWE_ROLLOUT_LANES, values = BWE_ROLLOUT_LANES * 2 * loop->width;
    float *rows = job->rows + first * loop->network.stride,
          *deltas = job->deltas + first * loop->network.stride;
    for (size_t step = 0; step < job->steps; step++) {
        bwe_rollout_fill(job->rollout, first, job->rollout->evaluates_augmented, rows);
        bwe_network_forward(&loop->network, job->parameters, rows, NULL, BWE_ROLLOUT_LANES);
        *sums += bwe_rollout_decode(job->rollout, job->parameters, first, rows, deltas, worker);
        if (worker == 0)
            show_progress(job, group, step);
        if (job->rollout->counts)
            bwe_rollout_count(job->rollout, first, sums + 1);
        if (job->results)
            memcpy(job->results + (group * job->steps + step) * values,
                   bwe_lane_results(job->rollout, first), values * sizeof(float));
    }
}

bwe_status bwe_rollout_evaluate(bwe_rollout *self, const float *parameters,
                                const bwe_training *training, size_t frames, float *results,
                                double *loss, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    size_t groups = BWE_ROLLOUT_GROUPS;
    while (groups > 1 && groups * BWE_ROLLOUT_LANES * LEAST_LANE_FRAMES > frames)
        groups /= 2;
    const bwe_network *network = &self->loop->network;
    const size_t lanes = groups * BWE_ROLLOUT_LANES;
    spread_lanes(self, groups);
    evaluation job = {self,
                      training,
                      parameters,
                      groups,
                      bwe_divide_up(frames, bwe_max(1, groups * bwe_clean_lanes(self))),
                      bwe_network_rows(network, lanes, &scratch),
                      BWE_NEW(&scratch, (lanes * network->stride), float),
                      results};
    const size_t counted = self->counts ? bwe_loop_codewords(self->loop) : 0;
    double *sums = BWE_NEW(&scratch, 1 + counted, double);
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_reduce(training->pool, groups, evaluate_group, &job, sums, 1 + counted, err));
    *loss = *sums / (double)(job.steps * groups * bwe_clean_lanes(self));
    if (self->counts)
        memcpy(self->counts, sums + 1, counted * sizeof *sums);
    return BWE_OK;
}

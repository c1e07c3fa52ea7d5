#include "eval/metric.h"
#include "parallel/parallel.h"

typedef struct {
    const bwe_frame_values *self;
    const bwe_batch *batch;
} measurement;

static void measure_block(void *context, size_t index, int worker)
{
    const measurement *job = context;
    const bwe_frame_values *self = job->self;
    const size_t first = index * BWE_MEASURE_BLOCK;
    self->measure(self->context, job->batch->values + first * self->width,
                  bwe_min(BWE_MEASURE_BLOCK, job->batch->frames - first), worker,
                  self->values + first * self->per_frame);
}

void bwe_frame_values_prepare(void *state, const bwe_batch *batch)
{
    measurement job = {state, batch};
    bwe_parallel_for(job.self->pool, bwe_divide_up(batch->frames, BWE_MEASURE_BLOCK), measure_block,
                     &job);
}

/* The mean of a value of each frame, which threads compute a block at a time. */
#include "eval/metric.h"
#include "parallel/parallel.h"

typedef struct {
    bwe_frame_measure *measure;
    const void *context;
    size_t width, bins;
    bwe_pool *pool;
    double *values; /* of each frame of the batch */
    const bwe_batch *batch;
    double sum;
    uint64_t frames, in_bin[BWE_SD_BINS];
} mean_state;

static void measure_block(void *state, size_t index, int worker)
{
    const mean_state *self = state;
    const size_t first = index * BWE_MEASURE_BLOCK;
    self->measure(self->context, self->batch->values + first * self->width,
                  bwe_min(BWE_MEASURE_BLOCK, self->batch->frames - first), worker,
                  self->values + first);
}

static void measure_batch(void *state, const bwe_batch *batch)
{
    mean_state *self = state;
    self->batch = batch;
    bwe_parallel_for(self->pool, bwe_divide_up(batch->frames, BWE_MEASURE_BLOCK), measure_block,
                     self);
}

static void add(void *state, const bwe_batch *batch, size_t first, size_t frames, bool ends)
{
    (void)batch, (void)ends;
    mean_state *self = state;
    for (size_t t = first; t < first + frames; t++) {
        self->sum += self->values[t];
        if (self->bins)
            self->in_bin[bwe_min((size_t)self->values[t], self->bins - 1)]++;
    }
    self->frames += frames;
}

static void finish_row(void *state, double *figures)
{
    mean_state *self = state;
    figures[0] = self->sum / (double)self->frames;
    for (size_t bin = 0; bin < self->bins; bin++) {
        figures[1 + bin] = 100 * (double)self->in_bin[bin] / (double)self->frames;
        self->in_bin[bin] = 0;
    }
    self->sum = 0;
    self->frames = 0;
}

bwe_status bwe_frame_mean(bwe_reader *reader, bwe_frame_measure *measure, const void *context,
                          bool histogram, bwe_pool *pool, const bwe_report *report, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t width = bwe_layout_width(bwe_reader_layout(reader));
    double *values = BWE_NEW(&scratch, BWE_BATCH_FRAMES, double);
    BWE_TRY(bwe_arena_check(&scratch, err));
    mean_state self = {measure, context, width, histogram ? BWE_SD_BINS : 0, pool, values};
    const bwe_metric metric = {&self, measure_batch, add, finish_row};
    return bwe_metric_run(&metric, reader, report, err);
}

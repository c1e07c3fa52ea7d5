/* Spectral distortion over streams, with its outlier bins. */
#include "base/memory.h"
#include "bwekit/spectral.h"
#include "eval/tally.h"
#include "parallel/parallel.h"

enum { PIECE_FRAMES = 1024 };

typedef struct {
    bwe_arena arena;
    bwe_side lsf;
    bwe_pool *pool;
    const bwe_batch *batch;
    float *sd_db; /* of each frame of the batch */
    double sum;
    uint64_t frames, in_bin[BWE_SD_BINS];
} distortion_tally;

static void measure_piece(void *context, size_t index, int worker)
{
    (void)worker;
    const distortion_tally *self = context;
    const size_t first = index * PIECE_FRAMES, order = self->lsf.dim;
    const float *pairs = self->batch->values + first * 2 * order;
    bwe_spectral_distortion(&self->lsf, pairs, 2 * order, pairs + order, 2 * order,
                            bwe_min(PIECE_FRAMES, self->batch->frames - first),
                            self->sd_db + first);
}

static bwe_status measure(void *context, const bwe_batch *batch, bwe_error *err)
{
    distortion_tally *self = context;
    if (!self->sd_db)
        self->sd_db = BWE_NEW(&self->arena, batch->capacity, float);
    BWE_TRY(bwe_arena_check(&self->arena, err));
    self->batch = batch;
    bwe_parallel_for(self->pool, bwe_divide_up(batch->frames, PIECE_FRAMES), measure_piece, self);
    return BWE_OK;
}

static void add(void *context, const bwe_batch *batch, size_t first, size_t frames)
{
    (void)batch;
    distortion_tally *self = context;
    for (size_t t = first; t < first + frames; t++) {
        self->sum += self->sd_db[t];
        self->in_bin[bwe_min((size_t)self->sd_db[t], BWE_SD_BINS - 1)]++;
    }
    self->frames += frames;
}

static void close_extent(void *context, double *figures)
{
    distortion_tally *self = context;
    figures[BWE_SD] = self->sum / (double)self->frames;
    for (size_t bin = 0; bin < BWE_SD_BINS; bin++) {
        figures[BWE_SD_FIRST_BIN + bin] = 100 * (double)self->in_bin[bin] / (double)self->frames;
        self->in_bin[bin] = 0;
    }
    self->sum = 0;
    self->frames = 0;
}

bwe_status bwe_evaluate_distortion(bwe_reader *reference, bwe_reader *quantized, bwe_pool *pool,
                                   const bwe_report *report, bwe_error *err)
{
    const bwe_layout *layout = bwe_reader_layout(reference);
    if (!bwe_layout_is_lsf(layout))
        return bwe_fail_because(err, BWE_EMISMATCH,
                                layout->y.kind == BWE_KIND_FOREIGN
                                    ? BWE_CAUSE_LSFS_UNDECLARED
                                    : BWE_CAUSE_DISTORTION_NEEDS_LSFS,
                                "%s (%s) does not hold whole LSF vectors",
                                bwe_reader_name(reference), bwe_layout_describe(layout).text);
    bwe_reader *pair;
    BWE_TRY(bwe_compare_open(&pair, reference, reference, quantized, err));
    distortion_tally self = {.lsf = layout->y, .pool = pool};
    const bwe_tally tally = {&self, measure, add, NULL, close_extent};
    const bwe_status status = bwe_tally_stream(&tally, pair, report, err);
    bwe_arena_release(&self.arena);
    bwe_reader_destroy(pair);
    return status;
}

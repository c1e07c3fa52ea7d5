/* The stream is read in batches. Threads share the utterances of a batch if the filter has memory,
 * and otherwise its frames, in blocks. */
#include "pipeline/filter.h"

#include "base/memory.h"
#include "parallel/parallel.h"
#include "pipeline/batch.h"

enum {
    RESULT_VALUES = 1 << 20,       /* the most that a batch gives */
    TILE_FRAMES = 64,              /* the kernels' tile, of which a block is a multiple */
    LEAST_SHARED_VALUES = 1 << 16, /* less work is not worth waking a thread for */
};

/* A batch may continue one utterance and leave another unfinished. Each of those has a state of its
 * own, and the states of the threads follow. */
enum { CONTINUED, UNFINISHED, FIRST_WORKER };

typedef struct {
    const bwe_filter *filter;
    bwe_batch *batch;
    size_t width, block_frames;
    float *results; /* a row for each frame of the batch */
    void **states;
} filter_run;

static void process(const filter_run *self, void *state, const bwe_span *span)
{
    const bwe_filter *filter = self->filter;
    const size_t width = self->width, result_width = filter->result_width;
    const float *frames = self->batch->values + span->first * width;
    float *const results = self->results + span->first * result_width;

    const size_t end = span->frames + span->ahead;
    size_t done = 0;
    for (size_t t = span->seen; t < end; t += BWE_FILTER_STEP)
        done += filter->step(state, frames + t * width, width, bwe_min(BWE_FILTER_STEP, end - t),
                             results + done * result_width);
    if (span->ends)
        filter->step(state, frames, width, 0, results + done * result_width);

    const bool subtracts =
        filter->job == BWE_SUBTRACT_PREDICTION || filter->job == BWE_SUBTRACT_DECODED;
    const float *y = frames + width - filter->after_y - result_width;
    for (size_t t = 0; subtracts && t < span->frames; t++)
        for (size_t j = 0; j < result_width; j++)
            results[t * result_width + j] = y[t * width + j] - results[t * result_width + j];
}

static void process_block(void *context, size_t index, int worker)
{
    const filter_run *self = context;
    const size_t first = index * self->block_frames;
    const bwe_span block = {.first = first,
                            .frames = bwe_min(self->block_frames, self->batch->frames - first),
                            .begins = true,
                            .ends = true};
    process(self, self->states[FIRST_WORKER + worker], &block);
}

static void process_span(void *context, size_t index, int worker)
{
    const filter_run *self = context;
    const bwe_span *span = &self->batch->span[index];
    const int state = !span->begins ? CONTINUED : !span->ends ? UNFINISHED : FIRST_WORKER + worker;
    process(self, self->states[state], span);
}

/* States are made only as threads come to need them. */
static bwe_status need_state(filter_run *self, size_t index, bwe_error *err)
{
    void **state = &self->states[index];
    return *state ? BWE_OK : self->filter->create_state(self->filter, state, err);
}

/* Blocks as long as possible, of which each thread gets the same number. */
static size_t choose_block_frames(size_t frames, size_t threads)
{
    const size_t blocks = bwe_round_up(bwe_divide_up(frames, BWE_FILTER_STEP), threads);
    return blocks ? bwe_round_up(bwe_divide_up(frames, blocks), TILE_FRAMES) : TILE_FRAMES;
}

static bwe_status process_batch(filter_run *self, bwe_pool *pool, bwe_error *err)
{
    const bwe_batch *batch = self->batch;
    const bool by_span = self->filter->has_memory;
    if (batch->frames <= BWE_FILTER_STEP && batch->frames * self->width < LEAST_SHARED_VALUES)
        pool = NULL;
    self->block_frames = choose_block_frames(batch->frames, (size_t)bwe_pool_threads(pool));
    const size_t tasks = by_span ? batch->spans : bwe_divide_up(batch->frames, self->block_frames);
    for (size_t worker = 0; worker < bwe_min(tasks, bwe_pool_threads(pool)); worker++)
        BWE_TRY(need_state(self, FIRST_WORKER + worker, err));
    const bwe_span *last = &batch->span[batch->spans - 1];
    const bool leaves_unfinished = by_span && last->begins && !last->ends;
    if (leaves_unfinished)
        BWE_TRY(need_state(self, UNFINISHED, err));
    bwe_parallel_for(pool, tasks, by_span ? process_span : process_block, self);
    if (leaves_unfinished) {
        void *unfinished = self->states[UNFINISHED];
        self->states[UNFINISHED] = self->states[CONTINUED];
        self->states[CONTINUED] = unfinished;
    }
    return BWE_OK;
}

static bwe_status process_stream(filter_run *self, bwe_writer *writer, bwe_pool *pool,
                                 uint64_t *frames, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    /* A few indices may decode to thousands of values, so the results also limit a batch. */
    const size_t most = RESULT_VALUES / self->filter->result_width + self->filter->lookahead;
    self->batch->capacity = bwe_min(self->batch->capacity, most);
    self->results = BWE_NEW(&scratch, self->batch->capacity * self->filter->result_width, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    for (*frames = 0;; *frames += self->batch->frames) {
        BWE_TRY(bwe_batch_next(self->batch, err));
        if (!self->batch->spans)
            return BWE_OK;
        BWE_TRY(process_batch(self, pool, err));
        BWE_TRY(bwe_batch_write(self->batch, self->results, writer, err));
    }
}

bwe_status bwe_filter_run(const bwe_filter *filter, bwe_reader *reader, bwe_writer *writer,
                          bwe_pool *pool, uint64_t *frames, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t states = FIRST_WORKER + (size_t)bwe_pool_threads(pool);
    filter_run self = {filter, .width = bwe_layout_width(bwe_reader_layout(reader)),
                       .states = BWE_NEW(&scratch, states, void *)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_batch_create(&self.batch, reader, filter->lookahead, err));
    const bwe_status status = process_stream(&self, writer, pool, frames, err);
    for (size_t index = 0; index < states; index++)
        if (self.states[index])
            filter->destroy_state(self.states[index]);
    bwe_batch_destroy(self.batch);
    if (status == BWE_OK && *frames == 0)
        return bwe_fail(err, BWE_EDATA, "%s: holds no frames", bwe_reader_name(reader));
    return status;
}

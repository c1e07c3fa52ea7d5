#include "model/spread.h"

#include "base/memory.h"
#include "base/parallel.h"

/* Less work than this is not worth waking a thread for. */
enum { PIECE_FRAMES = 512 };

enum { RESULT_VALUES = 1 << 20 };

/* A batch may continue one utterance and leave another unfinished. Each has a state of its own,
 * and those of the threads follow. */
enum { CONTINUED, UNFINISHED, FIRST_WORKER };

typedef struct {
    const bwe_filter *filter;
    bwe_batch *batch;
    float *results;
    void **states;
} spreader;

static void process_piece(void *context, size_t index, int worker)
{
    const spreader *self = context;
    const size_t first = index * PIECE_FRAMES;
    const bwe_span piece = {.first = first,
                            .frames = bwe_min(PIECE_FRAMES, self->batch->frames - first),
                            .begins = true,
                            .ends = true};
    self->filter->process(self->filter->context, self->states[FIRST_WORKER + worker], self->batch,
                          &piece, self->results);
}

static void process_span(void *context, size_t index, int worker)
{
    const spreader *self = context;
    const bwe_span *span = &self->batch->span[index];
    const int state = !span->begins ? CONTINUED : !span->ends ? UNFINISHED : FIRST_WORKER + worker;
    self->filter->process(self->filter->context, self->states[state], self->batch, span,
                          self->results);
}

static bwe_status need_state(spreader *self, size_t index, bwe_error *err)
{
    void **state = &self->states[index];
    return *state ? BWE_OK : self->filter->create_state(self->filter->context, state, err);
}

static bwe_status process_batch(spreader *self, bwe_team *team, bwe_error *err)
{
    const bwe_batch *batch = self->batch;
    const bool by_span = self->filter->has_memory;
    const size_t tasks = by_span ? batch->spans : bwe_divide_up(batch->frames, PIECE_FRAMES);
    team = batch->frames > PIECE_FRAMES ? team : NULL;
    for (size_t worker = 0; worker < bwe_min(tasks, bwe_team_threads(team)); worker++)
        BWE_TRY(need_state(self, FIRST_WORKER + worker, err));
    const bwe_span *last = &batch->span[batch->spans - 1];
    const bool hands_on = by_span && last->begins && !last->ends;
    if (hands_on)
        BWE_TRY(need_state(self, UNFINISHED, err));
    bwe_parallel_for(team, tasks, by_span ? process_span : process_piece, self);
    if (hands_on) {
        void *unfinished = self->states[UNFINISHED];
        self->states[UNFINISHED] = self->states[CONTINUED];
        self->states[CONTINUED] = unfinished;
    }
    return BWE_OK;
}

static bwe_status process_stream(spreader *self, bwe_team *team, uint64_t *frames, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    /* A few indices may decode to thousands of values. */
    const size_t most = RESULT_VALUES / self->filter->result_width + self->filter->lookahead;
    self->batch->capacity = bwe_min(self->batch->capacity, most);
    self->results = BWE_NEW(&scratch, self->batch->capacity * self->filter->result_width, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    for (*frames = 0;; *frames += self->batch->frames) {
        BWE_TRY(bwe_batch_next(self->batch, err));
        if (!self->batch->spans)
            return BWE_OK;
        BWE_TRY(process_batch(self, team, err));
        BWE_TRY(self->filter->deliver(self->filter->context, self->batch, self->results, err));
    }
}

bwe_status bwe_filter_run(const bwe_filter *filter, bwe_reader *reader, bwe_team *team,
                          uint64_t *frames, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const size_t states = FIRST_WORKER + (size_t)bwe_team_threads(team);
    spreader self = {filter, .states = BWE_NEW(&scratch, states, void *)};
    BWE_TRY(bwe_arena_check(&scratch, err));
    BWE_TRY(bwe_batch_create(&self.batch, reader, filter->lookahead, err));
    const bwe_status status = process_stream(&self, team, frames, err);
    for (size_t index = 0; index < states; index++)
        if (self.states[index])
            filter->destroy_state(self.states[index]);
    bwe_batch_destroy(self.batch);
    if (status == BWE_OK && *frames == 0)
        return bwe_fail(err, BWE_EDATA, "%s: holds no frames", bwe_reader_name(reader));
    return status;
}

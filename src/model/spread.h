/* Shares the batches of a stream among threads, for a filter that has a state per utterance. */
#ifndef BWEKIT_MODEL_SPREAD_H
#define BWEKIT_MODEL_SPREAD_H

#include "bwekit/batch.h"
#include "bwekit/model.h"
#include "bwekit/team.h"

typedef struct {
    bool has_memory;
    size_t lookahead;
    void *context;
    bwe_status (*create_state)(void *context, void **state, bwe_error *err);
    void (*destroy_state)(void *state);
    /* Called on any thread. Writes the span's rows of results[batch->frames][result_width].
     * A span that does not begin gets the state that the one before it left, and one that ends
     * must leave its state ready for a new utterance. Without memory, frames are cut into
     * nameless spans that begin and end, whatever their utterances. */
    void (*process)(void *context, void *state, const bwe_batch *batch, const bwe_span *span,
                    float *results);
    size_t result_width;
    /* Called on the calling thread, for each batch in order. */
    bwe_status (*deliver)(void *context, const bwe_batch *batch, const float *results,
                          bwe_error *err);
} bwe_filter;

/* Runs the whole stream through the filter, in bounded memory. A stream of no frames is an
 * error. States are made only as threads come to need them. */
BWE_MUST_USE bwe_status bwe_filter_run(const bwe_filter *filter, bwe_reader *reader, bwe_team *team,
                                       uint64_t *frames, bwe_error *err);

/* Writes estimates[span->frames][y_dim] for a span of a batch whose look-ahead is the model's
 * delay, and whose frames of `width` floats begin with x. */
void bwe_predict_span(bwe_predictor *predictor, const bwe_batch *batch, size_t width,
                      const bwe_span *span, float *estimates);

#endif

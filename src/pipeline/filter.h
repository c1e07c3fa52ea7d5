/* A filter turns each frame into one row of results, with a state for each utterance. Models and
 * coders are run over streams, and scored on training data, through this one interface. */
#ifndef BWEKIT_PIPELINE_FILTER_H
#define BWEKIT_PIPELINE_FILTER_H

#include "bwekit/coding.h"

/* The most frames in one step. Ending an utterance gives at most the look-ahead, which is less. */
enum { BWE_FILTER_STEP = 512 };
_Static_assert((int)BWE_FILTER_STEP >= (int)BWE_MAX_LOOKAHEAD, "a flush must fit in a step");

typedef enum {
    BWE_PREDICT,
    BWE_SUBTRACT_PREDICTION, /* the result is y less the estimate */
    BWE_ENCODE,
    BWE_DECODE,
    BWE_ENCODE_WEIGHTED,   /* each frame ends with the weights of its y */
    BWE_SUBTRACT_DECODED,  /* the frames are [x | y | indices], and the result is y less the decoded
                              y */
    BWE_ENCODE_AND_DECODE, /* only for a coder without delay */
} bwe_filter_job;

typedef struct bwe_filter {
    const void *engine; /* the model or the coder */
    bwe_filter_job job;
    bool has_memory;
    size_t lookahead, result_width;
    size_t after_y; /* the columns of a frame that follow y */
    /* If creating a state fails but has set *state, the caller still destroys it. */
    bwe_status (*create_state)(const struct bwe_filter *filter, void **state, bwe_error *err);
    void (*destroy_state)(void *state);
    /* Takes the next frames[count][width] of an utterance, writes the results that are then due,
     * and returns how many. A count of 0 ends the utterance, and gives the results still owed. */
    size_t (*step)(void *state, const float *frames, size_t width, size_t count, float *results);
} bwe_filter;

bwe_filter bwe_prediction_filter(const bwe_model *model, bwe_filter_job job);
bwe_filter bwe_coding_filter(const bwe_coder *coder, bwe_filter_job job);

/* Runs a whole stream through the filter, on all threads and in bounded memory. A stream of no
 * frames is an error. The caller finishes the writer. */
BWE_MUST_USE bwe_status bwe_filter_run(const bwe_filter *filter, bwe_reader *reader,
                                       bwe_writer *writer, bwe_pool *pool, uint64_t *frames,
                                       bwe_error *err);

/* Checks the header of the bitstream `name` against the coder. */
BWE_MUST_USE bwe_status bwe_check_code(const bwe_coder *coder, const bwe_code *code,
                                       const char *name, bwe_error *err);

#endif

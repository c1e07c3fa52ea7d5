/* The walk that every measure shares: over batches, and within them over utterances or frames. */
#ifndef BWEKIT_EVAL_TALLY_H
#define BWEKIT_EVAL_TALLY_H

#include "bwekit/evaluate.h"
#include "pipeline/batch.h"

enum { BWE_MAX_FIGURES = 16 };

typedef struct {
    void *context;
    /* Sees each batch before its frames are added. May be NULL. */
    bwe_status (*prepare)(void *context, const bwe_batch *batch, bwe_error *err);
    /* Adds frames of the batch to the extent that is open. */
    void (*add)(void *context, const bwe_batch *batch, size_t first, size_t frames);
    /* Follows each utterance, also where the extent is the whole stream. May be NULL. */
    void (*end_utterance)(void *context);
    /* Gives the figures of the open extent, which has frames, and starts a new one. They arrive as
     * NaN. */
    void (*close)(void *context, double *figures);
} bwe_tally;

BWE_MUST_USE bwe_status bwe_tally_stream(const bwe_tally *tally, bwe_reader *reader,
                                         const bwe_report *report, bwe_error *err);

/* Joins the y of `other` to `sofar`: the reference, or a join that this made of it before. */
BWE_MUST_USE bwe_status bwe_compare_open(bwe_reader **out, const bwe_reader *reference,
                                         bwe_reader *sofar, bwe_reader *other, bwe_error *err);

#endif

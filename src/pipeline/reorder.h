/* Puts the frames that threads make back in order. Jobs are numbered; each fills a parcel, and
 * whoever completes the oldest one writes all that are ready. There are few parcels, and none
 * grows large, so a thread that runs far ahead waits. */
#ifndef BWEKIT_PIPELINE_REORDER_H
#define BWEKIT_PIPELINE_REORDER_H

#include "base/memory.h"
#include "bwekit/audio.h"
#include <pthread.h>

typedef struct {
    size_t job;
    const bwe_recording *recording;
    bool begins, ends, resampled; /* begins is cleared once the utterance's name is written */
    bwe_status status;
    bwe_error error;

    bool done;
    float *values;
    size_t frames, capacity;
} bwe_slot;

typedef struct {
    const bwe_corpus *corpus;
    const bwe_extraction *how;
    bwe_writer *writer;
    size_t width;
    bwe_extract_totals totals;
    uint64_t frames_before; /* the current utterance */
    _Atomic bwe_status status;
    bwe_error error;

    pthread_mutex_t lock;
    pthread_cond_t moved_on;
    bwe_slot *parcels;
    size_t count, oldest;
} bwe_reorder;

/* Completes a relay whose corpus, how, writer and width are set. Stop it unless this fails. */
BWE_MUST_USE bwe_status bwe_reorder_start(bwe_reorder *relay, bwe_arena *arena, size_t threads,
                                          bwe_error *err);
void bwe_reorder_stop(bwe_reorder *relay);

/* Waits for the job's parcel, whose first fields the caller fills. NULL once any job has failed. */
bwe_slot *bwe_reorder_take(bwe_reorder *relay, size_t job);

BWE_MUST_USE bwe_status bwe_reorder_add(bwe_reorder *relay, bwe_slot *parcel, const float *features,
                                        size_t frames, bwe_error *err);

/* Waits for the parcel's turn, and passes on what it holds so far. */
BWE_MUST_USE bwe_status bwe_reorder_flush(bwe_reorder *relay, bwe_slot *parcel, bwe_error *err);

/* Hands the parcel back. Its failure becomes the relay's, unless its recording can be skipped. */
void bwe_reorder_finish(bwe_reorder *relay, bwe_slot *parcel);

#endif

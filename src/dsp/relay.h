/* Puts the frames that threads make back in order. Jobs are numbered; each fills a parcel, and
 * whoever completes the oldest one writes all that are ready. There are few parcels, and none
 * grows large, so a thread that runs far ahead waits. */
#ifndef BWEKIT_DSP_RELAY_H
#define BWEKIT_DSP_RELAY_H

#include "base/memory.h"
#include "bwekit/extract.h"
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
} bwe_parcel;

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
    bwe_parcel *parcels;
    size_t count, oldest;
} bwe_relay;

/* Completes a relay whose corpus, how, writer and width are set. Stop it unless this fails. */
BWE_MUST_USE bwe_status bwe_relay_start(bwe_relay *relay, bwe_arena *arena, size_t threads,
                                        bwe_error *err);
void bwe_relay_stop(bwe_relay *relay);

/* Waits for the job's parcel, whose first fields the caller fills. NULL once any job has failed. */
bwe_parcel *bwe_relay_take(bwe_relay *relay, size_t job);

BWE_MUST_USE bwe_status bwe_relay_add(bwe_relay *relay, bwe_parcel *parcel, const float *features,
                                      size_t frames, bwe_error *err);

/* Waits for the parcel's turn, and passes on what it holds so far. */
BWE_MUST_USE bwe_status bwe_relay_flush(bwe_relay *relay, bwe_parcel *parcel, bwe_error *err);

/* Hands the parcel back. Its failure becomes the relay's, unless its recording can be skipped. */
void bwe_relay_finish(bwe_relay *relay, bwe_parcel *parcel);

#endif

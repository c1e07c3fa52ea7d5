/* A reorder buffer: threads make frames in any order, and it writes them in the corpus's order.
 *
 * Jobs are numbered, and each puts its frames in a slot of a ring. The thread that finishes the
 * oldest job writes that slot, and all the finished ones that follow it. The slots are few and of
 * limited size, so a thread that runs far ahead has to wait, and memory stays bounded. */
#ifndef BWEKIT_PIPELINE_REORDER_H
#define BWEKIT_PIPELINE_REORDER_H

#include "base/memory.h"
#include "bwekit/audio.h"
#include <pthread.h>

/* A slot writes nothing before its job has ended, unless it would hold more floats than this. */
enum { BWE_SLOT_VALUES = 1 << 18 };

typedef struct {
    /* The job sets these. */
    const bwe_recording *recording;
    bool begins; /* the job is the recording's first; cleared once its name has been written */
    bool ends;   /* the job is the recording's last */
    bool resampled;
    bwe_status status;
    bwe_error error;

    struct bwe_reorder *owner;
    size_t job;
    bool done;
    float *values; /* [frames][width], not yet written */
    size_t frames, capacity;
} bwe_slot;

/* Set the first two groups of fields, and initialize the lock and the condition. The rest start at
 * zero. Free each slot's values when done. */
typedef struct bwe_reorder {
    const bwe_corpus *corpus;
    const bwe_extraction *how;
    bwe_writer *writer;
    bwe_extract_totals *totals;
    bwe_error *err; /* gets the failure that ends the run; may be NULL */

    size_t width, slot_count;
    bwe_slot *slots;

    pthread_mutex_t lock;
    pthread_cond_t advanced; /* signalled when `oldest` grows */
    size_t oldest;           /* the first job that is not yet written */
    uint64_t frames_before;  /* the frames written before the current utterance */
    _Atomic bwe_status status;
} bwe_reorder;

/* Waits until the job's slot is free, and returns it. Returns NULL once the run has failed. */
bwe_slot *bwe_reorder_take(bwe_reorder *buffer, size_t job);

/* Adds (*rows)[frames][width] to the slot, for the caller to fill. A full slot is flushed first. */
BWE_MUST_USE bwe_status bwe_slot_extend(bwe_slot *slot, size_t frames, float **rows,
                                        bwe_error *err);

/* Waits until all earlier jobs are written, and then writes what the slot holds so far. */
BWE_MUST_USE bwe_status bwe_slot_flush(bwe_slot *slot, bwe_error *err);

/* Ends the job. If it has failed, so does the run, unless its recording can be skipped. */
void bwe_slot_finish(bwe_slot *slot);

#endif

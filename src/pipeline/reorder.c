#include "pipeline/reorder.h"

#include <stdlib.h>
#include <string.h>

enum { PARCELS_PER_THREAD = 8, PARCEL_VALUES = 1 << 18 };

bwe_status bwe_reorder_start(bwe_reorder *relay, bwe_arena *arena, size_t threads, bwe_error *err)
{
    relay->count = threads > 1 ? threads * PARCELS_PER_THREAD : 1;
    relay->parcels = BWE_NEW(arena, relay->count, bwe_slot);
    BWE_TRY(bwe_arena_check(arena, err));
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->moved_on, NULL);
    return BWE_OK;
}

void bwe_reorder_stop(bwe_reorder *relay)
{
    for (size_t i = 0; i < relay->count; i++)
        free(relay->parcels[i].values);
    pthread_cond_destroy(&relay->moved_on);
    pthread_mutex_destroy(&relay->lock);
}

/* Waits until fewer than `distance` jobs before this one are unwritten. */
static bool wait_until_within(bwe_reorder *relay, size_t job, size_t distance)
{
    pthread_mutex_lock(&relay->lock);
    while (job - relay->oldest >= distance && relay->status == BWE_OK)
        pthread_cond_wait(&relay->moved_on, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
    return relay->status == BWE_OK;
}

bwe_slot *bwe_reorder_take(bwe_reorder *relay, size_t job)
{
    if (!wait_until_within(relay, job, relay->count))
        return NULL;
    bwe_slot *parcel = &relay->parcels[job % relay->count];
    parcel->job = job;
    parcel->frames = 0;
    return parcel;
}

static bwe_status write_frames(bwe_reorder *relay, bwe_slot *parcel, bwe_error *err)
{
    if (parcel->begins) {
        parcel->begins = false;
        relay->frames_before = relay->totals.frames;
        BWE_TRY(bwe_writer_begin(relay->writer, parcel->recording->name, err));
    }
    const size_t frames = parcel->frames;
    relay->totals.frames += frames;
    parcel->frames = 0;
    return frames ? bwe_writer_write(relay->writer, parcel->values, frames, err) : BWE_OK;
}

bwe_status bwe_reorder_flush(bwe_reorder *relay, bwe_slot *parcel, bwe_error *err)
{
    if (!wait_until_within(relay, parcel->job, 1))
        return relay->status;
    BWE_TRY(write_frames(relay, parcel, err));
    return bwe_writer_flush(relay->writer, false, err);
}

bwe_status bwe_reorder_add(bwe_reorder *relay, bwe_slot *parcel, const float *features,
                           size_t frames, bwe_error *err)
{
    const size_t width = relay->width;
    if ((parcel->frames + frames) * width > PARCEL_VALUES)
        BWE_TRY(bwe_reorder_flush(relay, parcel, err));
    BWE_TRY(bwe_reserve(&parcel->values, &parcel->capacity, (parcel->frames + frames) * width,
                        sizeof *features, err));
    memcpy(parcel->values + parcel->frames * width, features, frames * width * sizeof *features);
    parcel->frames += frames;
    return BWE_OK;
}

static bwe_status deliver(bwe_reorder *relay, bwe_slot *parcel)
{
    bwe_extract_totals *totals = &relay->totals;
    if (parcel->status != BWE_OK) {
        const bool is_bad_file = parcel->status == BWE_EDATA || parcel->status == BWE_EIO;
        if (!relay->how->skip || !is_bad_file || !parcel->begins || !parcel->ends) {
            relay->error = parcel->error;
            return parcel->status;
        }
        relay->how->skip(relay->how->user, &parcel->error);
        totals->skipped++;
    } else {
        BWE_TRY(write_frames(relay, parcel, &relay->error));
        if (!parcel->ends)
            return BWE_OK;
        totals->utterances++;
        totals->too_short += totals->frames == relay->frames_before;
        totals->resampled += parcel->resampled;
        if (parcel->recording->is_stream)
            BWE_TRY(bwe_writer_flush(relay->writer, true, &relay->error));
    }
    if (relay->how->report)
        relay->how->report(relay->how->user, relay->corpus, totals);
    return BWE_OK;
}

void bwe_reorder_finish(bwe_reorder *relay, bwe_slot *parcel)
{
    pthread_mutex_lock(&relay->lock);
    parcel->done = true;
    if (parcel->job == relay->oldest) {
        while (parcel->done && relay->status == BWE_OK) {
            pthread_mutex_unlock(&relay->lock);
            const bwe_status status = deliver(relay, parcel);
            pthread_mutex_lock(&relay->lock);
            relay->status = status;
            parcel->done = false;
            parcel = &relay->parcels[++relay->oldest % relay->count];
            pthread_cond_broadcast(&relay->moved_on);
        }
    }
    pthread_mutex_unlock(&relay->lock);
}

#include "pipeline/reorder.h"

/* Waits until fewer than `distance` jobs before this one are unwritten, or the run has failed. */
static bwe_status wait_until_within(bwe_reorder *buffer, size_t job, size_t distance)
{
    pthread_mutex_lock(&buffer->lock);
    while (job - buffer->oldest >= distance && buffer->status == BWE_OK)
        pthread_cond_wait(&buffer->advanced, &buffer->lock);
    pthread_mutex_unlock(&buffer->lock);
    return buffer->status;
}

bwe_slot *bwe_reorder_take(bwe_reorder *buffer, size_t job)
{
    if (wait_until_within(buffer, job, buffer->slot_count) != BWE_OK)
        return NULL;
    bwe_slot *slot = &buffer->slots[job % buffer->slot_count];
    slot->owner = buffer;
    slot->job = job;
    slot->frames = 0;
    return slot;
}

static bwe_status write_frames(bwe_reorder *buffer, bwe_slot *slot, bwe_error *err)
{
    if (slot->begins) {
        slot->begins = false;
        buffer->frames_before = buffer->totals->frames;
        BWE_TRY(bwe_writer_begin(buffer->writer, slot->recording->name, err));
    }
    const size_t frames = slot->frames;
    buffer->totals->frames += frames;
    slot->frames = 0;
    return frames ? bwe_writer_write(buffer->writer, slot->values, frames, err) : BWE_OK;
}

bwe_status bwe_slot_flush(bwe_slot *slot, bwe_error *err)
{
    BWE_TRY(wait_until_within(slot->owner, slot->job, 1));
    BWE_TRY(write_frames(slot->owner, slot, err));
    return bwe_writer_flush(slot->owner->writer, false, err);
}

bwe_status bwe_slot_extend(bwe_slot *slot, size_t frames, float **rows, bwe_error *err)
{
    const size_t width = slot->owner->width;
    if ((slot->frames + frames) * width > BWE_SLOT_VALUES)
        BWE_TRY(bwe_slot_flush(slot, err));
    slot->frames += frames;
    BWE_TRY(bwe_reserve(&slot->values, &slot->capacity, slot->frames * width, sizeof(float), err));
    *rows = slot->values + (slot->frames - frames) * width;
    return BWE_OK;
}

/* Writes the slot of a finished job, or skips its recording, and keeps the totals. */
static bwe_status write_slot(bwe_reorder *buffer, bwe_slot *slot, bwe_error *err)
{
    const bwe_extraction *how = buffer->how;
    bwe_extract_totals *totals = buffer->totals;
    if (slot->status != BWE_OK) {
        /* A recording can be skipped only if it was one job, and none of it has been written. */
        const bool is_bad_file = slot->status == BWE_EDATA || slot->status == BWE_EIO;
        if (!how->skip || !is_bad_file || !slot->begins || !slot->ends)
            return bwe_fail_because(err, slot->status, slot->error.cause, "%s",
                                    slot->error.message);
        how->skip(how->user, &slot->error);
        totals->skipped++;
    } else {
        BWE_TRY(write_frames(buffer, slot, err));
        if (!slot->ends)
            return BWE_OK;
        totals->utterances++;
        totals->too_short += totals->frames == buffer->frames_before;
        totals->resampled += slot->resampled;
        /* Opening a stream may take any time, so the frames before it are passed on too. */
        const bool is_last =
            slot->recording == &buffer->corpus->recordings[buffer->corpus->count - 1];
        if (slot->recording->is_stream || (!is_last && slot->recording[1].is_stream))
            BWE_TRY(bwe_writer_flush(buffer->writer, true, err));
    }
    if (how->report)
        how->report(how->user, buffer->corpus, totals);
    return BWE_OK;
}

void bwe_slot_finish(bwe_slot *slot)
{
    bwe_reorder *buffer = slot->owner;
    pthread_mutex_lock(&buffer->lock);
    slot->done = true;
    /* The lock is released while a slot is written. No other thread can start writing meanwhile,
     * because the oldest job stays the one that this thread is writing. */
    while (slot->done && slot->job == buffer->oldest && buffer->status == BWE_OK) {
        pthread_mutex_unlock(&buffer->lock);
        const bwe_status status = write_slot(buffer, slot, buffer->err);
        pthread_mutex_lock(&buffer->lock);
        buffer->status = status;
        slot->done = false;
        slot = &buffer->slots[++buffer->oldest % buffer->slot_count];
        pthread_cond_broadcast(&buffer->advanced);
    }
    pthread_mutex_unlock(&buffer->lock);
}

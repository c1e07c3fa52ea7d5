/* Shares the extraction of a corpus among threads. Each thread takes the next job in the corpus's
 * order, and a reorder buffer writes the results in that order. A job is one of three things:
 *
 *   - a whole file, if it is short or its format allows no exact seeking;
 *   - one chunk of a long file, which the thread opens for itself and seeks in;
 *   - the next chunk of a stream, such as a pipe, whose one reader the threads use in turn. */
#include "bwekit/audio.h"

#include "io/audio/bandwidth.h"
#include "parallel/parallel.h"
#include "pipeline/chunk.h"

#include <stdlib.h>

enum {
    LONG_FILE_BYTES = 1 << 20,
    THREAD_BYTES = 1 << 18, /* this much audio is worth starting a thread for */
    STREAM_THREADS = 4,     /* a pipe cannot be read fast enough to keep more of them busy */
    SLOTS_PER_THREAD = 8,
};

typedef struct {
    bwe_reorder output;
    const bwe_corpus *corpus;
    bwe_chunk *workspaces;  /* [threads] */
    uint64_t *chunk_counts; /* for each recording: its number of jobs, or 0 if it is read whole */

    pthread_mutex_t lock;  /* guards the rest, so it is held while a chunk of a stream is read */
    size_t job, recording; /* the next job, and its recording */
    uint64_t chunk;        /* its chunk within that recording */
    bwe_chunk_reader stream;

    /* `lock` cannot guard these, since a stream's job may hold it while it waits for earlier jobs.
     */
    pthread_mutex_t powers_lock;
    bwe_band_powers *powers; /* for each recording, summed over its jobs */
} extractor;

/* Frames that have been written cannot be taken back. So if bad files are to be skipped, one whose
 * frames are written before its end is first decoded once, to find any error. */
static bwe_status check_if_skippable(const extractor *self, const bwe_recording *file,
                                     bwe_error *err)
{
    return self->output.how->skip ? bwe_audio_verify(file->path, &self->corpus->options, err)
                                  : BWE_OK;
}

/* Divides a long file into jobs. A bad file stays whole, and its one job meets the error again. */
static void count_chunks(void *context, size_t index, int thread)
{
    (void)thread;
    extractor *self = context;
    const bwe_recording *file = &self->corpus->recordings[index];
    bwe_chunk_reader reader = {0};
    if (file->bytes > LONG_FILE_BYTES &&
        bwe_chunk_reader_open(&reader, file->path, &self->corpus->options,
                              self->workspaces->analyser, NULL) == BWE_OK) {
        const uint64_t length = bwe_audio_seekable_length(reader.audio);
        if (length > reader.length && check_if_skippable(self, file, NULL) == BWE_OK)
            self->chunk_counts[index] = bwe_divide_up(length, reader.length);
    }
    bwe_chunk_reader_close(&reader);
}

/* Moves on to the next job, and releases the lock so that another thread can take it. */
static void advance(extractor *self, bool ends_recording)
{
    self->chunk = ends_recording ? 0 : self->chunk + 1;
    self->recording += ends_recording;
    pthread_mutex_unlock(&self->lock);
}

/* Call this when the job is done with its audio. */
static void add_powers(extractor *self, const bwe_slot *slot, const bwe_audio *audio)
{
    const bwe_band_powers part = bwe_audio_band_powers(audio);
    bwe_band_powers *sum = &self->powers[slot->recording - self->corpus->recordings];
    pthread_mutex_lock(&self->powers_lock);
    *sum =
        (bwe_band_powers){sum->lower + part.lower, sum->upper + part.upper,
                          sum->segments + part.segments, sum->wide_segments + part.wide_segments};
    pthread_mutex_unlock(&self->powers_lock);
}

static void count_narrowband(const extractor *self, bwe_extract_totals *totals)
{
    for (size_t i = 0; i < self->corpus->count; i++)
        if (bwe_lacks_upper_band(self->powers[i]) && !totals->narrowband++)
            totals->first_narrowband = &self->corpus->recordings[i];
}

/* Both kinds of job start with the lock held, and release it by calling advance(). */
static bwe_status run_stream_job(extractor *self, bwe_chunk *workspace, bwe_error *err)
{
    bwe_slot *slot = workspace->slot;
    const bwe_status status = bwe_chunk_read(workspace, &self->stream, &slot->ends, err);
    if (status == BWE_OK && slot->ends)
        add_powers(self, slot, self->stream.audio);
    slot->ends |= status != BWE_OK;
    if (slot->ends)
        bwe_chunk_reader_close(&self->stream);
    advance(self, slot->ends);
    return status == BWE_OK ? bwe_chunk_finish(workspace, err) : status;
}

/* Whether the frames of the reader's next chunk might make the slot write what it holds. */
static bool may_fill_slot(const bwe_chunk *workspace, const bwe_chunk_reader *reader)
{
    const bwe_analyser *analyser = workspace->analyser;
    const size_t samples =
        reader->length * bwe_analyser_rate(analyser) / bwe_audio_rate(reader->audio);
    const size_t frames = workspace->slot->frames + samples / bwe_analyser_hop(analyser) + 1;
    return frames * workspace->slot->owner->width > BWE_SLOT_VALUES;
}

static bwe_status run_file_job(extractor *self, bwe_chunk *workspace, bwe_error *err)
{
    bwe_slot *slot = workspace->slot;
    __attribute__((cleanup(bwe_chunk_reader_close))) bwe_chunk_reader reader = {self->chunk};
    const uint64_t chunks = self->chunk_counts[self->recording];
    slot->ends = reader.chunk + 1 >= chunks;
    advance(self, slot->ends);
    BWE_TRY(bwe_chunk_reader_open(&reader, slot->recording->path, &self->output.corpus->options,
                                  workspace->analyser, err));
    bool is_last, is_checked = chunks;
    do {
        if (!is_checked && may_fill_slot(workspace, &reader)) {
            BWE_TRY(check_if_skippable(self, slot->recording, err));
            is_checked = true;
        }
        BWE_TRY(bwe_chunk_read(workspace, &reader, &is_last, err));
        BWE_TRY(bwe_chunk_finish(workspace, err));
    } while (!chunks && !is_last);
    add_powers(self, slot, reader.audio);
    return BWE_OK;
}

/* Runs the next job, and returns whether there was one. */
static bool run_job(extractor *self, bwe_chunk *workspace)
{
    pthread_mutex_lock(&self->lock);
    bwe_slot *slot = workspace->slot =
        self->recording < self->corpus->count ? bwe_reorder_take(&self->output, self->job++) : NULL;
    if (!slot) {
        pthread_mutex_unlock(&self->lock);
        return false;
    }
    slot->recording = &self->corpus->recordings[self->recording];
    slot->begins = self->chunk == 0;
    slot->status =
        (slot->recording->is_stream ? run_stream_job : run_file_job)(self, workspace, &slot->error);
    bwe_slot_finish(slot);
    return true;
}

static void run_jobs(void *context, size_t index, int thread)
{
    (void)index;
    while (run_job(context, &((extractor *)context)->workspaces[thread]))
        continue;
}

/* Returns how many threads the corpus can keep busy, and counts its long files. */
static size_t useful_threads(const bwe_corpus *corpus, size_t *long_files)
{
    uint64_t bytes = 0;
    bool has_stream = false;
    for (size_t i = 0; i < corpus->count; i++) {
        *long_files += corpus->recordings[i].bytes > LONG_FILE_BYTES;
        bytes += corpus->recordings[i].bytes;
        has_stream |= corpus->recordings[i].is_stream;
    }
    const size_t for_files = corpus->count + *long_files > 1 ? bytes / THREAD_BYTES + 1 : 1;
    return bwe_max(for_files, has_stream ? STREAM_THREADS : 1);
}

bwe_status bwe_extract(const bwe_corpus *corpus, const bwe_analyser *analyser,
                       const bwe_extraction *how, bwe_writer *writer, bwe_extract_totals *totals,
                       bwe_error *err)
{
    *totals = (bwe_extract_totals){0};
    if (corpus->options.all_channels)
        return bwe_fail(err, BWE_EINVAL, "features are extracted from one channel, not from all");
    size_t long_files = 0;
    const size_t threads =
        bwe_min(useful_threads(corpus, &long_files), bwe_pool_threads(how->pool));
    const size_t slots = threads > 1 ? threads * SLOTS_PER_THREAD : 1;
    bwe_corpus measured = *corpus;
    totals->band_limit_hz = bwe_band_limit_for(&bwe_analyser_layout(analyser)->y);
    measured.options.band_limit_hz = totals->band_limit_hz;
    measured.options.measure_bands = totals->band_limit_hz;
    BWE_SCRATCH(arena);
    extractor self = {.output = {&measured, how, writer, totals, err,
                                 bwe_layout_width(bwe_analyser_layout(analyser)), slots,
                                 BWE_NEW(&arena, slots, bwe_slot), PTHREAD_MUTEX_INITIALIZER,
                                 PTHREAD_COND_INITIALIZER},
                      .corpus = corpus,
                      .workspaces = BWE_NEW(&arena, threads, bwe_chunk),
                      .chunk_counts = BWE_NEW(&arena, corpus->count, uint64_t),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .powers_lock = PTHREAD_MUTEX_INITIALIZER,
                      .powers = BWE_NEW(&arena, corpus->count, bwe_band_powers)};
    for (size_t i = 0; self.workspaces && i < threads; i++)
        self.workspaces[i] = bwe_chunk_workspace(&arena, analyser);
    BWE_TRY(bwe_arena_check(&arena, err));

    bwe_parallel_for(how->pool, long_files ? corpus->count : 0, count_chunks, &self);
    /* A stream may end within its first chunk, and then no threads need to be started. */
    if (corpus->count && corpus->recordings[0].is_stream)
        run_job(&self, self.workspaces);
    if (self.recording < corpus->count)
        bwe_parallel_for(how->pool, threads, run_jobs, &self);

    for (size_t i = 0; i < threads; i++) {
        bwe_resampler_stop(&self.workspaces[i].resampler);
        free(self.workspaces[i].input);
    }
    for (size_t i = 0; i < slots; i++)
        free(self.output.slots[i].values);
    bwe_chunk_reader_close(&self.stream);
    BWE_TRY(self.output.status);
    count_narrowband(&self, totals);
    if (totals->skipped && !totals->utterances)
        return bwe_fail(err, BWE_EDATA, "every file was skipped, so there is nothing to write");
    return BWE_OK;
}

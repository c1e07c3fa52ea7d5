/* Deals out the work of extraction. A job is one of three things: a whole file; one piece of a
 * long file, which its thread opens and seeks in; or the next piece of a stream. */
#include "bwekit/audio.h"

#include "parallel/parallel.h"
#include "pipeline/chunk.h"
#include "pipeline/reorder.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONG_FILE_BYTES = 1 << 20,
    THREAD_BYTES = 1 << 18, /* of audio, that repay starting a thread */
    STREAM_THREADS = 4,     /* all that one reader of a pipe can feed; each holds a piece */
    FILE_STEP = 1 << 14,    /* samples read at once */
    STREAM_STEP = 1 << 10,  /* samples read between looks at a pipe */
};

static const uint64_t BAD_FILE = UINT64_MAX; /* as a number of pieces */

/* Audio that is read from one piece into the next. */
typedef struct {
    bwe_audio *audio;
    bwe_cutting cutting;
    uint64_t piece, position;
    float *overlap; /* what has been read of the next piece */
    size_t overlap_capacity;
} feed;

typedef struct {
    const bwe_corpus *corpus;
    const bwe_analyser *analyser;
    bwe_reorder relay;
    size_t *long_files;
    uint64_t *pieces; /* for each recording: 0 if it is one job */

    pthread_mutex_t dealing; /* also held while a piece of a stream is read */
    size_t job, recording;
    uint64_t piece;
    feed stream;

    struct worker *workers;
} extractor;

typedef struct worker {
    extractor *shared;
    bwe_arena arena;
    bwe_chunk piece;
    bwe_slot *parcel;
    float *samples;
    size_t capacity;
} worker;

static bwe_status open_feed(const extractor *self, feed *from, const bwe_recording *recording,
                            bwe_error *err)
{
    BWE_TRY(bwe_audio_open(&from->audio, recording->path, &self->corpus->options, err));
    const int rate = bwe_audio_rate(from->audio);
    BWE_TRY(bwe_analyser_accepts(self->analyser, rate, bwe_audio_name(from->audio), err));
    from->cutting = bwe_cutting_for(self->analyser, rate);
    return BWE_OK;
}

static void close_feed(feed *from)
{
    bwe_audio_destroy(from->audio);
    free(from->overlap);
    *from = (feed){0};
}

static uint64_t piece_start(const feed *from, uint64_t piece)
{
    return piece ? piece * from->cutting.length - from->cutting.before : 0;
}

static bool has_piece(const feed *from)
{
    return from->position > from->piece * from->cutting.length;
}

static bwe_status read_through(bwe_audio *audio, bwe_error *err)
{
    float samples[FILE_STEP];
    for (size_t got = FILE_STEP; got == FILE_STEP;)
        BWE_TRY(bwe_audio_read(audio, samples, FILE_STEP, &got, err));
    return BWE_OK;
}

/* Frames that are written cannot be taken back, so a long file that may have to be skipped is
 * read through first. A bad one stays one job, and meets its error again there. */
static void plan_file(void *context, size_t index, int thread)
{
    (void)thread;
    extractor *self = context;
    const size_t recording = self->long_files[index];
    feed from = {0};
    if (open_feed(self, &from, &self->corpus->recordings[recording], NULL) == BWE_OK)
        self->pieces[recording] =
            self->relay.how->skip && read_through(from.audio, NULL) != BWE_OK
                ? BAD_FILE
                : bwe_divide_up(bwe_audio_seekable_length(from.audio), from.cutting.length);
    close_feed(&from);
}

static bwe_status collect(void *context, const float *features, size_t frames, bwe_error *err)
{
    worker *self = context;
    return bwe_reorder_add(&self->shared->relay, self->parcel, features, frames, err);
}

static bwe_status begin_piece(worker *self, const feed *from, size_t room, bwe_error *err)
{
    const bwe_analyser *analyser = self->shared->analyser;
    if (!self->piece.scratch)
        BWE_TRY(bwe_chunk_prepare(&self->piece, &self->arena, analyser, collect, self, err));
    BWE_TRY(bwe_reserve(&self->samples, &self->capacity, room, sizeof(float), err));
    self->parcel->resampled = from->cutting.rate != bwe_analyser_rate(analyser);
    BWE_TRY(bwe_chunk_start(&self->piece, &from->cutting, from->piece, err));
    const size_t carried = from->position - piece_start(from, from->piece);
    return carried ? bwe_chunk_push(&self->piece, from->overlap, carried, err) : BWE_OK;
}

/* Reads up to `step` more samples of the piece. *complete is set with the last of them. */
static bwe_status read_piece(feed *from, float *samples, size_t step, size_t *got, bool *complete,
                             bwe_error *err)
{
    const uint64_t next = piece_start(from, from->piece + 1);
    const uint64_t end = (from->piece + 1) * from->cutting.length + from->cutting.after;
    const size_t wanted = bwe_min(step, end - from->position);
    BWE_TRY(bwe_audio_read(from->audio, samples, wanted, got, err));
    from->position += *got;
    if (from->position > next) {
        const size_t kept = from->position - next, fresh = bwe_min(kept, *got);
        BWE_TRY(
            bwe_reserve(&from->overlap, &from->overlap_capacity, end - next, sizeof(float), err));
        memcpy(from->overlap + kept - fresh, samples + *got - fresh, fresh * sizeof(float));
    }
    *complete = *got < wanted || from->position == end;
    from->piece += *complete;
    return BWE_OK;
}

static bwe_status analyse_file_piece(worker *self, feed *from, bwe_error *err)
{
    BWE_TRY(begin_piece(self, from, FILE_STEP, err));
    for (bool complete = false; !complete;) {
        size_t got;
        BWE_TRY(read_piece(from, self->samples, FILE_STEP, &got, &complete, err));
        BWE_TRY(bwe_chunk_push(&self->piece, self->samples, got, err));
    }
    return bwe_chunk_push(&self->piece, NULL, 0, err);
}

static bwe_status analyse_file(worker *self, feed *from, uint64_t piece, bwe_error *err)
{
    const bool whole = self->parcel->begins && self->parcel->ends;
    from->piece = piece;
    from->position = piece_start(from, piece);
    if (piece)
        BWE_TRY(bwe_audio_seek(from->audio, from->position, err));
    do
        BWE_TRY(analyse_file_piece(self, from, err));
    while (whole && has_piece(from));
    return BWE_OK;
}

/* Leaves self->samples[*held] to be analysed once the stream is free for the next thread. Only
 * when the pipe runs dry is there time to analyse and pass on what has come. */
static bwe_status read_stream_piece(worker *self, feed *from, size_t *held, bwe_error *err)
{
    if (!from->audio)
        BWE_TRY(open_feed(self->shared, from, self->parcel->recording, err));
    BWE_TRY(begin_piece(self, from, from->cutting.length + from->cutting.after, err));
    for (bool complete = false; !complete;) {
        if (*held && bwe_audio_would_wait(from->audio, STREAM_STEP)) {
            BWE_TRY(bwe_chunk_push(&self->piece, self->samples, *held, err));
            BWE_TRY(bwe_chunk_flush(&self->piece, err));
            BWE_TRY(bwe_reorder_flush(&self->shared->relay, self->parcel, err));
            *held = 0;
        }
        size_t got;
        BWE_TRY(read_piece(from, self->samples + *held, STREAM_STEP, &got, &complete, err));
        *held += got;
    }
    return BWE_OK;
}

static void move_on(extractor *self, bool ends)
{
    self->piece = ends ? 0 : self->piece + 1;
    self->recording += ends;
    pthread_mutex_unlock(&self->dealing);
}

static bwe_status do_stream_job(worker *self, bwe_error *err)
{
    feed *from = &self->shared->stream;
    size_t held = 0;
    const bwe_status status = read_stream_piece(self, from, &held, err);
    self->parcel->ends = status != BWE_OK || !has_piece(from);
    if (self->parcel->ends)
        close_feed(from);
    move_on(self->shared, self->parcel->ends);
    BWE_TRY(status);
    BWE_TRY(bwe_chunk_push(&self->piece, self->samples, held, err));
    return bwe_chunk_push(&self->piece, NULL, 0, err);
}

static bwe_status do_file_job(worker *self, bwe_error *err)
{
    extractor *shared = self->shared;
    const uint64_t piece = shared->piece, pieces = shared->pieces[shared->recording];
    self->parcel->ends = pieces == BAD_FILE || piece + 1 >= pieces;
    move_on(shared, self->parcel->ends);
    feed from = {0};
    bwe_status status = open_feed(shared, &from, self->parcel->recording, err);
    if (status == BWE_OK && pieces == BAD_FILE)
        status = read_through(from.audio, err);
    if (status == BWE_OK)
        status = pieces == BAD_FILE ? bwe_fail(err, BWE_EIO, "%s: could not be read at first",
                                               bwe_audio_name(from.audio))
                                    : analyse_file(self, &from, piece, err);
    close_feed(&from);
    return status;
}

/* Returns whether there was one to do. */
static bool do_job(worker *self)
{
    extractor *shared = self->shared;
    pthread_mutex_lock(&shared->dealing);
    bwe_slot *parcel = self->parcel = shared->recording < shared->corpus->count
                                          ? bwe_reorder_take(&shared->relay, shared->job++)
                                          : NULL;
    if (!parcel) {
        pthread_mutex_unlock(&shared->dealing);
        return false;
    }
    parcel->recording = &shared->corpus->recordings[shared->recording];
    parcel->begins = shared->piece == 0;
    parcel->status =
        (parcel->recording->is_stream ? do_stream_job : do_file_job)(self, &parcel->error);
    bwe_reorder_finish(&shared->relay, parcel);
    return true;
}

static void work(void *context, size_t index, int thread)
{
    (void)index;
    while (do_job(&((extractor *)context)->workers[thread]))
        continue;
}

/* Returns how many threads the work can keep busy. */
static size_t plan(extractor *self)
{
    size_t long_files = 0;
    uint64_t bytes = 0;
    bool has_stream = false;
    for (size_t i = 0; i < self->corpus->count; i++) {
        const bwe_recording *recording = &self->corpus->recordings[i];
        if (recording->bytes > LONG_FILE_BYTES)
            self->long_files[long_files++] = i;
        bytes += recording->bytes;
        has_stream |= recording->is_stream;
    }
    bwe_parallel_for(self->relay.how->pool, long_files, plan_file, self);
    const size_t for_files = self->corpus->count + long_files > 1 ? bytes / THREAD_BYTES + 1 : 1;
    return bwe_min((size_t)bwe_pool_threads(self->relay.how->pool),
                   bwe_max(for_files, has_stream ? STREAM_THREADS : 1));
}

static void run(extractor *self, size_t threads)
{
    pthread_mutex_init(&self->dealing, NULL);
    for (size_t i = 0; i < threads; i++)
        self->workers[i].shared = self;
    /* Only its first piece tells whether a stream is long enough for threads. */
    if (self->corpus->count && self->corpus->recordings[0].is_stream)
        do_job(self->workers);
    if (self->recording < self->corpus->count)
        bwe_parallel_for(self->relay.how->pool, threads, work, self);
    for (worker *each = self->workers; each < self->workers + threads; each++) {
        bwe_resampler_stop(&each->piece.resampler);
        bwe_arena_release(&each->arena);
        free(each->samples);
    }
    close_feed(&self->stream);
    pthread_mutex_destroy(&self->dealing);
}

bwe_status bwe_extract(const bwe_corpus *corpus, const bwe_analyser *analyser,
                       const bwe_extraction *how, bwe_writer *writer, bwe_extract_totals *totals,
                       bwe_error *err)
{
    BWE_SCRATCH(arena);
    extractor self = {
        .corpus = corpus,
        .analyser = analyser,
        .relay = {corpus, how, writer, bwe_layout_width(bwe_analyser_layout(analyser))},
        .long_files = BWE_NEW(&arena, corpus->count, size_t),
        .pieces = BWE_NEW(&arena, corpus->count, uint64_t),
        .workers = BWE_NEW(&arena, (size_t)bwe_pool_threads(how->pool), worker)};
    BWE_TRY(bwe_arena_check(&arena, err));
    const size_t threads = plan(&self);
    BWE_TRY(bwe_reorder_start(&self.relay, &arena, threads, err));
    run(&self, threads);
    bwe_reorder_stop(&self.relay);
    *totals = self.relay.totals;
    if (self.relay.status != BWE_OK)
        return bwe_fail_because(err, self.relay.status, self.relay.error.cause, "%s",
                                self.relay.error.message);
    if (totals->skipped && !totals->utterances)
        return bwe_fail(err, BWE_EDATA, "every file was skipped, so there is nothing to write");
    return BWE_OK;
}

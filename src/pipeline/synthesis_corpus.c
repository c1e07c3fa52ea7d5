/* Widens a corpus into a directory. Each thread takes the next recording, and with it the next
 * utterance of the side information, which it stores so that the others can go on reading. */
#include "pipeline/synthesis.h"

#include "base/memory.h"
#include "parallel/parallel.h"
#include "pipeline/names.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { READ_STEP = 4096 };

typedef struct {
    const bwe_corpus *corpus;
    const bwe_synthesis_settings *settings;
    const bwe_corpus_synthesis *how;
    pthread_mutex_t lock; /* guards the rest, the reader and the staging directory */
    size_t next;
    const char *utterance; /* the reader's next one, whose frames are unread; NULL at its end */
    bwe_name_check names;
    bwe_synthesis_totals *totals;
    bwe_status status; /* of the first failure, which stops all threads */
    bwe_error *err;
} corpus_job;

typedef struct {
    float *rows;
    size_t capacity;
    bwe_side_frames side;
    bwe_output *output;
    bwe_audio *audio;
    bwe_error error;
} worker;

static bwe_status store_side_information(corpus_job *job, worker *self, const bwe_recording *file)
{
    bwe_reader *reader = job->settings->reader;
    const char *name = job->utterance;
    if (!name)
        return bwe_fail(&self->error, BWE_EMISMATCH,
                        "%s: ends after %zu utterances, and has none for %s",
                        bwe_reader_name(reader), job->next - 1, file->path);
    if (!job->how->by_order)
        BWE_TRY(bwe_check_names(&job->names, (bwe_named_utterance){file->name, "the audio"},
                                bwe_utterance_of(reader, name), &self->error));
    const size_t width = bwe_layout_width(bwe_reader_layout(reader));
    self->side = (bwe_side_frames){bwe_reader_name(reader), true};
    for (size_t got = READ_STEP; got == READ_STEP; self->side.count += got) {
        BWE_TRY(bwe_reserve(&self->rows, &self->capacity, self->side.count + READ_STEP,
                            width * sizeof(float), &self->error));
        BWE_TRY(bwe_reader_read(reader, self->rows + self->side.count * width, READ_STEP, &got,
                                &self->error));
    }
    self->side.rows = self->rows;
    return bwe_reader_next(reader, &job->utterance, &self->error);
}

/* Side information that was extracted past bad files has no utterance for those. */
static bool was_left_out(const corpus_job *job, worker *self, const bwe_recording *file)
{
    if (!job->how->skip || file->is_stream ||
        (job->utterance && strcmp(basename(job->utterance), basename(file->name)) == 0))
        return false;
    return bwe_audio_verify(file->path, &job->corpus->options, &self->error) != BWE_OK;
}

/* Only a fault of the recording itself lets it be skipped, and never one of the output. */
static bwe_status widen_file(corpus_job *job, worker *self, const bwe_recording *file,
                             bwe_synthesis_totals *done)
{
    bwe_status status =
        bwe_audio_open(&self->audio, file->path, &job->corpus->options, &self->error);
    bool is_bad_audio = status != BWE_OK && status != BWE_ENOMEM;
    if (status == BWE_OK) {
        status =
            bwe_widen(self->audio, job->settings, self->side, self->output, done, &self->error);
        is_bad_audio = status == BWE_EDATA;
    }
    bwe_audio_destroy(self->audio);
    if (status == BWE_OK)
        return bwe_output_commit(self->output, &self->error);
    *done = (bwe_synthesis_totals){.skipped = 1};
    return is_bad_audio && job->how->skip ? BWE_OK : status;
}

/* The lock is held at the start and at the end, but not while the audio is widened. */
static bwe_status run_job(corpus_job *job, worker *self, const bwe_recording *file)
{
    const bwe_corpus_synthesis *how = job->how;
    if (job->settings->reader && was_left_out(job, self, file)) {
        how->skip(how->user, &self->error);
        job->totals->skipped++;
        return BWE_OK;
    }
    if (job->settings->reader)
        BWE_TRY(store_side_information(job, self, file));
    BWE_TRY(bwe_staging_create(how->directory, file->name, &self->output, &self->error));
    pthread_mutex_unlock(&job->lock);
    bwe_synthesis_totals done;
    const bwe_status status = widen_file(job, self, file, &done);
    bwe_output_destroy(self->output);
    pthread_mutex_lock(&job->lock);
    BWE_TRY(status);
    if (done.skipped)
        how->skip(how->user, &self->error);
    else
        BWE_TRY(bwe_staging_keep(how->directory, file->name, &self->error));
    job->totals->files += done.files;
    job->totals->skipped += done.skipped;
    job->totals->replaced += done.replaced;
    job->totals->seconds += done.seconds;
    if (how->report)
        how->report(how->user, file, job->totals);
    return BWE_OK;
}

static void run_jobs(void *context, size_t index, int thread)
{
    (void)index, (void)thread;
    corpus_job *job = context;
    worker self = {0};
    pthread_mutex_lock(&job->lock);
    while (job->status == BWE_OK && job->next < job->corpus->count) {
        const bwe_status status = run_job(job, &self, &job->corpus->recordings[job->next++]);
        if (status != BWE_OK && job->status == BWE_OK) {
            job->status = status;
            if (job->err)
                *job->err = self.error;
        }
    }
    pthread_mutex_unlock(&job->lock);
    free(self.rows);
}

bwe_status bwe_synthesize_corpus(const bwe_corpus *corpus, const bwe_synthesis_settings *settings,
                                 const bwe_corpus_synthesis *how, bwe_synthesis_totals *totals,
                                 bwe_error *err)
{
    *totals = (bwe_synthesis_totals){0};
    BWE_TRY(bwe_check_synthesis(settings, err));
    corpus_job job = {corpus,           settings,  how, PTHREAD_MUTEX_INITIALIZER,
                      .totals = totals, .err = err};
    if (settings->reader)
        BWE_TRY(bwe_reader_next(settings->reader, &job.utterance, err));
    bwe_parallel_for(how->pool, bwe_min(corpus->count, (size_t)bwe_pool_threads(how->pool)),
                     run_jobs, &job);
    BWE_TRY(job.status);
    if (job.utterance)
        return bwe_fail(err, BWE_EMISMATCH, "%s: goes on with '%.400s' after the last recording",
                        bwe_reader_name(settings->reader), job.utterance);
    if (!totals->files)
        return bwe_fail(err, BWE_EDATA, "every file was skipped, so there is nothing to write");
    return BWE_OK;
}

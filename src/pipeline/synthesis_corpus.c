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
    bool *is_bad;         /* [recordings], if bad ones are skipped and there is side information */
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

static void verify(void *context, size_t index, int thread)
{
    (void)thread;
    corpus_job *job = context;
    const bwe_recording *file = &job->corpus->recordings[index];
    job->is_bad[index] =
        !file->is_stream && bwe_audio_verify(file->path, &job->corpus->options, NULL) != BWE_OK;
}

/* Side information that was extracted past a bad file has no utterance for it. Many files may have
 * one base name, so the next utterance is the bad file's only if the next good file's name fits it
 * no better. */
static bool has_utterance(const corpus_job *job, size_t index)
{
    if (!job->is_bad || !job->is_bad[index])
        return true;
    if (!job->utterance)
        return false;
    const bwe_recording *files = job->corpus->recordings;
    const size_t fit = bwe_shared_components(job->utterance, files[index].name);
    while (fit && index < job->corpus->count && job->is_bad[index])
        index++;
    return fit && (index == job->corpus->count ||
                   fit >= bwe_shared_components(job->utterance, files[index].name));
}

/* Sets *done only if the recording was widened. Only a fault of the recording itself lets it be
 * skipped, and never one of the output. */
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
        status = bwe_output_commit(self->output, &self->error);
    bwe_output_destroy(self->output);
    return is_bad_audio && job->how->skip ? BWE_OK : status;
}

/* Reads a bad file again, since a message for each file of a corpus would take much memory. */
static bwe_status describe_fault(const corpus_job *job, const bwe_recording *file, bwe_error *fault)
{
    const bwe_status status = bwe_audio_verify(file->path, &job->corpus->options, fault);
    if (status == BWE_OK)
        return bwe_fail(fault, BWE_EIO, "%s: changed while it was read", file->path);
    return status == BWE_ENOMEM ? status : BWE_OK;
}

/* The staging directory knows only the utterance, so this names the two files that share one. */
static bwe_status create_output(const corpus_job *job, worker *self, const bwe_recording *file)
{
    const bwe_status status =
        bwe_staging_create(job->how->directory, file->name, &self->output, &self->error);
    for (const bwe_recording *other = job->corpus->recordings; status == BWE_EDATA && other < file;
         other++)
        if (strcmp(other->name, file->name) == 0)
            return bwe_fail(&self->error, status,
                            "%s and %s would both be written as %s.%s in %s; rename one",
                            other->path, file->path, file->name, job->how->directory->extension,
                            job->how->directory->path);
    return status;
}

/* The lock is held at the start and at the end, but not while the audio is widened. */
static bwe_status run_job(corpus_job *job, worker *self, size_t index)
{
    const bwe_corpus_synthesis *how = job->how;
    const bwe_recording *file = &job->corpus->recordings[index];
    const bool is_bad = job->is_bad && job->is_bad[index];
    if (job->settings->reader && has_utterance(job, index))
        BWE_TRY(store_side_information(job, self, file));
    if (!is_bad)
        BWE_TRY(create_output(job, self, file));
    pthread_mutex_unlock(&job->lock);
    bwe_synthesis_totals done = {.skipped = 1};
    const bwe_status status =
        is_bad ? describe_fault(job, file, &self->error) : widen_file(job, self, file, &done);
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
        const bwe_status status = run_job(job, &self, job->next++);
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
    corpus_job job = {corpus,           settings,  how, .lock = PTHREAD_MUTEX_INITIALIZER,
                      .totals = totals, .err = err};
    BWE_SCRATCH(arena);
    if (settings->reader && how->skip) {
        job.is_bad = BWE_NEW(&arena, corpus->count, bool);
        BWE_TRY(bwe_arena_check(&arena, err));
        bwe_parallel_for(how->pool, corpus->count, verify, &job);
    }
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

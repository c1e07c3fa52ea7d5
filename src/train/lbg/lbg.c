#include "train/lbg/lbg.h"

#include "base/memory.h"
#include "train/checkpoint.h"
#include "train/distinct.h"
#include "train/lbg/lloyd.h"
#include "train/lbg/stages.h"

#include <stdio.h>
#include <string.h>

enum { STAGE_ITERATIONS = 6 }; /* for a stage on its own: the joint refinement does the rest */

typedef struct {
    const bwe_training *training;
    const bwe_vectors *vectors;
    const bwe_codebook *codebook;
    float *codewords;
    bool started, frugal;
    uint64_t finished; /* parts */
} design;

static bwe_status train_part(const design *job, size_t number, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const bwe_codebook *codebook = job->codebook;
    const bwe_part *part = &codebook->part[number];
    bwe_training training = *job->training;
    char name[64] = "the training data";
    bwe_lloyd lloyd = {.vectors = bwe_vectors_columns(job->vectors, part->first),
                       .dim = part->width,
                       .size = part->size,
                       .codewords = job->codewords + (part->codewords - job->codewords),
                       .started = job->started,
                       .frugal = job->frugal,
                       .name = name};
    if (codebook->structure == BWE_SPLIT)
        snprintf(name, sizeof name, "columns %zu-%zu of the training data", part->first,
                 part->first + part->width - 1);
    if (codebook->structure == BWE_MULTISTAGE)
        training.iterations = (int)bwe_min((size_t)training.iterations, STAGE_ITERATIONS);
    if (codebook->structure == BWE_MULTISTAGE && number > 0) {
        float *residuals = BWE_NEW(&arena, job->vectors->count * codebook->dim, float);
        BWE_TRY(bwe_arena_check(&arena, err));
        BWE_TRY(bwe_stages_subtract(training.pool, job->vectors, codebook, number, residuals, err));
        lloyd.vectors.values = residuals;
        lloyd.vectors.stride = codebook->dim;
        snprintf(name, sizeof name, "what stage %zu leaves of the training data", number);
    }
    return bwe_lloyd_train(&training, &lloyd, err);
}

static bwe_status train_parts(design *job, bwe_error *err)
{
    const bool staged = job->codebook->structure == BWE_MULTISTAGE;
    for (; job->finished < job->codebook->parts && !(staged && job->started); job->finished++)
        BWE_TRY(train_part(job, job->finished, err));
    if (!staged)
        return BWE_OK;
    if (job->started && job->training->iterations > 0)
        BWE_TRY(bwe_require_distinct(job->training->pool, job->vectors, job->codebook->dim,
                                     bwe_largest_part(job->codebook), "codewords", err));
    return bwe_stages_refine(job->training, job->vectors, job->codebook, job->codewords,
                             job->started, err);
}

static bwe_status train(design *job, bwe_codebook *codebook, bwe_error *err)
{
    const char *flaw = bwe_codebook_validate(codebook);
    if (flaw)
        return bwe_fail(err, BWE_EINVAL, "no such codebook: %s", flaw);
    const size_t bytes = bwe_codebook_values(codebook) * sizeof(float);
    job->codebook = codebook;
    bwe_codebook_attach(codebook, job->codewords);
    if (!job->started)
        memset(job->codewords, 0, bytes);
    bwe_status status =
        bwe_checkpoint_register(job->training, "codewords", job->codewords, bytes, err);
    if (status != BWE_OK)
        return status;
    status = bwe_checkpoint_register(job->training, "finished_parts", &job->finished,
                                     sizeof job->finished, err);
    if (status == BWE_OK)
        status = train_parts(job, err);
    bwe_checkpoint_unregister(job->training, 2);
    return status;
}

bwe_status bwe_codebook_train(const bwe_training *training, const bwe_vectors *vectors,
                              bwe_codebook *codebook, float *codewords, bool started,
                              bwe_error *err)
{
    return train(&(design){training, vectors, .codewords = codewords, .started = started}, codebook,
                 err);
}

bwe_status bwe_lbg_cluster(const bwe_training *training, const float *vectors, size_t stride,
                           size_t count, size_t dim, size_t size, float *codewords, uint32_t *cells,
                           bwe_error *err)
{
    const bwe_vectors plain = {.count = count, .values = vectors, .stride = stride};
    bwe_codebook codebook = {BWE_FULL, dim, 1, 1, {{.size = size, .width = dim}}};
    BWE_TRY(
        train(&(design){training, &plain, .codewords = codewords, .frugal = true}, &codebook, err));
    return cells ? bwe_codebook_encode(training->pool, &codebook, &plain, cells, err) : BWE_OK;
}

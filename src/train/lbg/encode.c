/* Encoding a set of training vectors on all threads. */
#include "parallel/parallel.h"
#include "train/lbg/job.h"

enum { BLOCK = 1024 }; /* vectors in one task */

typedef struct {
    const bwe_vectors *vectors;
    uint32_t *indices;
    bwe_search search;
    bwe_search_scratch *scratch;  /* one for each thread */
    const bwe_training *training; /* NULL if no progress is reported */
    bwe_progress progress;
} encoding;

static void encode_block(void *context, size_t block, int worker)
{
    const encoding *job = context;
    const bwe_vectors some = bwe_vectors_slice(job->vectors, block * BLOCK, BLOCK);
    bwe_search_run(&job->search, &job->scratch[worker], &some,
                   job->indices + block * BLOCK * job->search.codebook->parts);
    bwe_progress progress = job->progress;
    progress.done = (double)(block * BLOCK) / (double)job->vectors->count;
    const bwe_codebook *codebook = job->search.codebook;
    bwe_lbg_advance(job->training, job->vectors,
                    bwe_codebook_values(codebook) * codebook->survivors, worker, &progress);
}

static bwe_status encode(encoding job, bwe_pool *pool, const bwe_codebook *codebook, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const bwe_vectors *vectors = job.vectors;
    const size_t blocks = bwe_divide_up(vectors->count, BLOCK);
    const size_t workers = bwe_min(blocks, (size_t)bwe_pool_threads(pool));
    job.scratch = BWE_NEW(&arena, workers, bwe_search_scratch);
    for (size_t worker = 0; job.scratch && worker < workers; worker++)
        job.scratch[worker] = bwe_search_scratch_reserve(&arena, codebook);
    float ones[BWE_MAX_DIM];
    for (size_t j = 0; j < codebook->dim; j++)
        ones[j] = 1;
    BWE_TRY(bwe_search_build(&job.search, codebook, vectors->weights ? ones : NULL,
                             bwe_pool_executor(pool), &arena, err));
    bwe_parallel_for(pool, blocks, encode_block, &job);
    return BWE_OK;
}

bwe_status bwe_codebook_encode(bwe_pool *pool, const bwe_codebook *codebook,
                               const bwe_vectors *vectors, uint32_t *indices, bwe_error *err)
{
    return encode((encoding){vectors, indices}, pool, codebook, err);
}

bwe_status bwe_codebook_encode_reporting(const bwe_training *training, bwe_progress progress,
                                         const bwe_codebook *codebook, const bwe_vectors *vectors,
                                         uint32_t *indices, bwe_error *err)
{
    return encode((encoding){vectors, indices, .training = training, .progress = progress},
                  training->pool, codebook, err);
}

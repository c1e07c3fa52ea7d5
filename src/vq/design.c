/* From a dataset to a stored codebook, and its score. */
#include "bwekit/lbg.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "vq/lbg.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 4096, SCORED_FRAMES = 256 };

static bwe_vectors y_of(const bwe_dataset *data)
{
    const bwe_vectors frames = {data->frames, data->values,
                                .stride = bwe_layout_width(&data->layout)};
    return bwe_vectors_columns(&frames, data->layout.x.dim);
}

typedef struct {
    const bwe_dataset *data;
    bwe_weighting weighting;
    float *weights;
} preparation;

/* Weighs the frames, and sums their columns and then their count. */
static void prepare_block(void *context, size_t block, int worker, double *sums)
{
    (void)worker;
    const preparation *job = context;
    const bwe_side *side = &job->data->layout.y;
    const bwe_vectors all = y_of(job->data), some = bwe_vectors_slice(&all, block * BLOCK, BLOCK);
    const size_t dim = side->dim;
    if (job->weights)
        bwe_lsf_weights(job->weighting, side, some.values, some.stride, some.count,
                        job->weights + block * BLOCK * dim, dim);
    for (size_t t = 0; t < some.count; t++)
        for (size_t j = 0; j < dim; j++)
            sums[j] += bwe_values_at(&some, t)[j];
    sums[dim] = (double)some.count;
}

static bwe_status check_design(const bwe_layout *layout, const bwe_codebook *shape,
                               bwe_weighting weighting, bwe_error *err)
{
    const char *flaw =
        shape->dim == layout->y.dim ? bwe_codebook_flaw(shape) : "y has another width";
    if (flaw)
        return bwe_fail(err, BWE_EINVAL, "no such codebook for %s: %s",
                        bwe_layout_describe(layout).text, flaw);
    if (bwe_codebook_values(shape) >= BWE_MAX_CONTAINER_BYTES / sizeof(float))
        return bwe_fail(err, BWE_EINVAL, "the codebook would take over %llu bytes",
                        BWE_MAX_CONTAINER_BYTES);
    if (weighting != BWE_WEIGHTS_NONE && !bwe_layout_is_lsf(layout))
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s weights need whole LSF vectors, but the training data is %s; use -W "
                        "none, or declare foreign LSFs with -K lsf",
                        bwe_weighting_names[weighting], bwe_layout_describe(layout).text);
    return BWE_OK;
}

bwe_status bwe_lbg_train(bwe_container **out, const bwe_training *training, const bwe_dataset *data,
                         const bwe_codebook *shape, bwe_weighting weighting, bwe_error *err)
{
    *out = NULL;
    BWE_TRY(check_design(&data->layout, shape, weighting, err));
    BWE_SCRATCH(arena);
    const size_t dim = shape->dim;
    preparation job = {data, weighting};
    if (weighting != BWE_WEIGHTS_NONE)
        job.weights = BWE_NEW(&arena, data->frames * dim, float);
    double *sums = BWE_NEW(&arena, dim + 1, double);
    float *mean = BWE_NEW(&arena, dim, float);
    float *words = BWE_NEW(&arena, bwe_codebook_values(shape), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(bwe_reduce(training->team, bwe_divide_up(data->frames, BLOCK), prepare_block, &job,
                       sums, dim + 1, err));
    for (size_t j = 0; j < dim; j++)
        mean[j] = (float)(sums[j] / sums[dim]);

    const bool started = shape->part[0].words != NULL;
    for (size_t p = 0, at = 0; started && p < shape->parts; p++) {
        const size_t values = shape->part[p].size * shape->part[p].width;
        memcpy(words + at, shape->part[p].words, values * sizeof *words);
        at += values;
    }
    bwe_codebook book = *shape;
    bwe_vectors vectors = y_of(data);
    vectors.weights = job.weights;
    vectors.weight_stride = dim;
    BWE_TRY(bwe_codebook_train(training, &vectors, &book, words, started, err));
    return bwe_codebook_store(out, &book, &data->layout, weighting, mean, training->settings, err);
}

typedef struct {
    const bwe_quantizer *quantizer;
    bwe_vectors vectors;
    bwe_searcher *searchers[BWE_MAX_THREADS];
    float *decoded; /* [worker][SCORED_FRAMES][dim] */
} scoring;

static double sum_scores(const bwe_layout *layout, const bwe_vectors *some, const float *decoded)
{
    const size_t dim = layout->y.dim;
    double sum = 0;
    if (bwe_layout_is_lsf(layout)) {
        float sd_db[SCORED_FRAMES];
        bwe_spectral_distortion(&layout->y, some->values, some->stride, decoded, dim, some->count,
                                sd_db);
        for (size_t t = 0; t < some->count; t++)
            sum += sd_db[t];
        return sum;
    }
    for (size_t t = 0; t < some->count; t++)
        for (size_t j = 0; j < dim; j++) {
            const double difference = (double)bwe_values_at(some, t)[j] - decoded[t * dim + j];
            sum += difference * difference;
        }
    return sum;
}

static void score_block(void *context, size_t block, int worker, double *sums)
{
    const scoring *job = context;
    const bwe_layout *layout = bwe_quantizer_layout(job->quantizer);
    const bwe_vectors frames = bwe_vectors_slice(&job->vectors, block * BLOCK, BLOCK);
    float *decoded = job->decoded + (size_t)worker * SCORED_FRAMES * layout->y.dim;
    for (size_t first = 0; first < frames.count; first += SCORED_FRAMES) {
        const bwe_vectors some = bwe_vectors_slice(&frames, first, SCORED_FRAMES);
        uint32_t indices[SCORED_FRAMES * BWE_MAX_PARTS];
        bwe_searcher_encode(job->searchers[worker], some.values, some.stride, some.count, indices);
        bwe_quantizer_decode(job->quantizer, indices, some.count, decoded);
        sums[0] += sum_scores(layout, &some, decoded);
    }
    sums[1] = (double)frames.count;
}

bwe_status bwe_quantizer_score(const bwe_quantizer *quantizer, bwe_team *team,
                               const bwe_dataset *data, double *score, bwe_error *err)
{
    const bwe_layout *layout = bwe_quantizer_layout(quantizer);
    BWE_TRY(bwe_layout_match(&data->layout, "the data", layout,
                             bwe_container_name(bwe_quantizer_container(quantizer)), BWE_USES_Y,
                             err));
    BWE_SCRATCH(arena);
    const size_t blocks = bwe_divide_up(data->frames, BLOCK);
    const size_t workers = bwe_min(blocks, (size_t)bwe_team_threads(team));
    scoring job = {quantizer, y_of(data),
                   .decoded = BWE_NEW(&arena, workers * SCORED_FRAMES * layout->y.dim, float)};
    bwe_status status = bwe_arena_check(&arena, err);
    for (size_t worker = 0; status == BWE_OK && worker < workers; worker++)
        status = bwe_searcher_create(&job.searchers[worker], quantizer, err);
    double sums[2] = {0};
    if (status == BWE_OK)
        status = bwe_reduce(team, blocks, score_block, &job, sums, 2, err);
    for (size_t worker = 0; worker < workers; worker++)
        bwe_searcher_destroy(job.searchers[worker]);
    *score = bwe_layout_is_lsf(layout) ? sums[0] / sums[1] : sqrt(sums[0] / sums[1]);
    return status;
}

double bwe_codebook_beta(const bwe_codebook *book, double vectors)
{
    return vectors / (double)bwe_largest_part(book);
}

double bwe_advised_beta(bwe_structure structure)
{
    return structure == BWE_SPLIT ? 256 : 128;
}

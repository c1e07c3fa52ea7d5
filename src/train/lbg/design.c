/* From a dataset to a stored codebook. */
#include "bwekit/lbg.h"

#include "base/memory.h"
#include "parallel/parallel.h"
#include "train/lbg/lbg.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 4096 };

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
        shape->dim == layout->y.dim ? bwe_codebook_validate(shape) : "y has another width";
    if (flaw)
        return bwe_fail(err, BWE_EINVAL, "no such codebook for %s: %s",
                        bwe_layout_describe(layout).text, flaw);
    if (bwe_codebook_values(shape) >= BWE_MAX_CONTAINER_BYTES / sizeof(float))
        return bwe_fail(err, BWE_EINVAL, "the codebook would take over %llu bytes",
                        BWE_MAX_CONTAINER_BYTES);
    if (weighting != BWE_WEIGHTS_NONE && !bwe_layout_is_lsf(layout))
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_WEIGHTS_NEED_LSFS,
                                "%s weights need whole LSF vectors, but the training data is %s",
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
    float *codewords = BWE_NEW(&arena, bwe_codebook_values(shape), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    BWE_TRY(bwe_reduce(training->pool, bwe_divide_up(data->frames, BLOCK), prepare_block, &job,
                       sums, dim + 1, err));
    for (size_t j = 0; j < dim; j++)
        mean[j] = (float)(sums[j] / sums[dim]);

    const bool started = shape->part[0].codewords != NULL;
    for (size_t p = 0, at = 0; started && p < shape->parts; p++) {
        const size_t values = shape->part[p].size * shape->part[p].width;
        memcpy(codewords + at, shape->part[p].codewords, values * sizeof *codewords);
        at += values;
    }
    bwe_codebook codebook = *shape;
    bwe_vectors vectors = y_of(data);
    vectors.weights = job.weights;
    vectors.weight_stride = dim;
    BWE_TRY(bwe_codebook_train(training, &vectors, &codebook, codewords, started, err));
    return bwe_codebook_store(out, &codebook, &data->layout, weighting, mean, training->settings,
                              err);
}

double bwe_codebook_beta(const bwe_codebook *codebook, double vectors)
{
    return vectors / (double)bwe_largest_part(codebook);
}

double bwe_advised_beta(bwe_structure structure)
{
    return structure == BWE_SPLIT ? 256 : 128;
}

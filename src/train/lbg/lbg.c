/* The entry points of codebook training, and the order in which the parts are trained. */
#include "bwekit/lbg.h"

#include "parallel/parallel.h"
#include "train/checkpoint.h"
#include "train/columns.h"
#include "train/distinct.h"
#include "train/lbg/job.h"
#include "train/lbg/numbering.h"
#include "train/lbg/rate.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A stage is trained only briefly on its own, since the joint refinement moves it anyway. */
enum { STAGE_ITERATIONS = 6 };

/* Lambda and the lengths need this many iterations to settle, even if the codewords get fewer. */
enum { LEAST_RATE_ITERATIONS = 20 };

enum { WEIGHT_BLOCK = 4096 }; /* frames */

/* Says what a part is trained on, for messages. `stage` counts from 0. */
static bwe_string describe_part(const bwe_part *part, size_t dim, size_t stage)
{
    char columns[64] = "", left[48] = "";
    if (part->gap)
        snprintf(columns, sizeof columns, "columns %zu, %zu and so on of ", part->first,
                 bwe_part_column(part, 1));
    else if (part->width < dim)
        snprintf(columns, sizeof columns, "columns %zu-%zu of ", part->first,
                 part->first + part->width - 1);
    if (stage)
        snprintf(left, sizeof left, "what stage %zu leaves of ", stage);
    bwe_string name;
    snprintf(name.text, sizeof name.text, "%s%sthe training data", columns, left);
    return name;
}

/* job.vectors are what the earlier stages leave. */
static bwe_status train_part(bwe_lbg_job job, const bwe_part *part, size_t stage, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_training training = *job.training;
    if (job.codebook->structure == BWE_MULTISTAGE)
        training.iterations = (int)bwe_min((size_t)training.iterations, STAGE_ITERATIONS);
    float *columns = BWE_NEW(&arena, job.vectors->count * bwe_part_buffer(part), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    const bwe_vectors vectors = bwe_part_vectors(part, job.vectors, columns);
    job.training = &training;
    job.vectors = &vectors;
    return bwe_part_train(&job, part, describe_part(part, job.codebook->dim, stage).text, err);
}

/* Trains the parts from number *finished on, and counts them there. */
static bwe_status train_parts(bwe_lbg_job job, uint64_t *finished, bwe_error *err)
{
    BWE_SCRATCH(arena);
    const bwe_codebook *codebook = job.codebook;
    bwe_vectors vectors = *job.vectors;
    job.vectors = &vectors;
    const bool staged = codebook->structure == BWE_MULTISTAGE;
    float *residuals = BWE_NEW(&arena, staged ? vectors.count * codebook->dim : 0, float);
    BWE_TRY(bwe_arena_check(&arena, err));
    for (size_t first = 0, stage = 0; *finished < codebook->parts; stage++) {
        const size_t end = first + bwe_stage_parts(codebook, first);
        for (; *finished < end; ++*finished)
            BWE_TRY(train_part(job, &codebook->part[*finished], stage, err));
        if (end < codebook->parts)
            BWE_TRY(bwe_stage_residuals(&job, first, residuals, err));
        vectors.values = residuals;
        vectors.stride = codebook->dim;
        first = end;
    }
    return BWE_OK;
}

static bwe_status register_codewords(const bwe_training *training, const bwe_codebook *codebook,
                                     float *codewords, bwe_error *err)
{
    const size_t values = bwe_codebook_values(codebook);
    BWE_TRY(bwe_checkpoint_register(training, "codewords", codewords, values * sizeof(float), err));
    bool valid = true;
    for (size_t i = 0; bwe_checkpoint_is_resuming(training) && i < values; i++)
        valid &= fabsf(codewords[i]) <= BWE_MAX_CODEWORD_VALUE;
    return bwe_checkpoint_check(training, valid, err);
}

bwe_status bwe_codebook_train(const bwe_training *training, const bwe_vectors *vectors,
                              bwe_codebook *codebook, float *codewords, unsigned flags,
                              bwe_error *err)
{
    const bool from_start = flags & BWE_LBG_FROM_START, low_memory = flags & BWE_LBG_LOW_MEMORY;
    const bool plain = from_start && training->tolerance == 0;
    const bwe_lbg_job job = {training, vectors, codebook, from_start, low_memory, plain};
    const size_t bytes = bwe_codebook_values(codebook) * sizeof(float);
    bwe_codebook_attach(codebook, codewords);
    for (size_t p = 0; p < codebook->parts; p++)
        codebook->part[p].lengths = NULL;
    if (!from_start)
        memset(codewords, 0, bytes);
    uint64_t finished = 0;
    BWE_TRY(register_codewords(training, codebook, codewords, err));
    BWE_TRY(bwe_checkpoint_register(training, "finished_parts", &finished, sizeof finished, err));
    BWE_TRY(bwe_checkpoint_check(training, finished <= codebook->parts, err));

    /* Stages that come from a start go straight to the joint refinement. */
    const bool staged = codebook->structure == BWE_MULTISTAGE;
    if (!(staged && from_start))
        BWE_TRY(train_parts(job, &finished, err));
    if (staged && from_start && training->iterations > 0)
        BWE_TRY(bwe_require_distinct(training->pool, vectors, codebook->dim,
                                     bwe_largest_part(codebook), "codewords", err));
    if (staged)
        BWE_TRY(bwe_multistage_refine(&job, err));
    bwe_checkpoint_unregister(training, 2);
    return BWE_OK;
}

static bwe_status count_indices(void *job, double *counts, double *error, bwe_error *err)
{
    return bwe_joint_iteration(job, 0, counts, error, err);
}

/* The mean error of the best single codeword. */
static bwe_status find_variance(bwe_lbg_job job, double *variance, bwe_error *err)
{
    const size_t dim = job.codebook->dim;
    float centroid[BWE_MAX_DIM] = {0};
    job.codebook = &(bwe_codebook){BWE_FULL, dim, 1, 1, {{1, 0, dim, centroid}}};
    double count;
    BWE_TRY(bwe_joint_iteration(&job, 1, &count, variance, err));
    return bwe_joint_iteration(&job, 0, &count, variance, err);
}

/* Runs the iterations of entropy-constrained VQ that are left after *done. */
static bwe_status constrain_rate(bwe_lbg_job *job, bwe_rate_control *control, uint64_t *done,
                                 bwe_error *err)
{
    const bwe_training *training = job->training;
    const size_t iterations = bwe_max((size_t)training->iterations, LEAST_RATE_ITERATIONS);
    /* Over-relaxed stages would drift in opposite directions, and leave their unused codewords
     * behind. Those mislead a search with few survivors, and the error then grows without limit. */
    const bool exact = job->plain || job->codebook->structure == BWE_MULTISTAGE;
    const double relaxation = training->iterations == 0 ? 0 : exact ? 1 : BWE_OVERRELAXATION;
    while (*done < iterations) {
        bwe_progress progress = {"variable rate", control->codewords, (int)++*done, "error"};
        BWE_TRY(bwe_joint_iteration(job, *done == iterations ? fmin(relaxation, 1) : relaxation,
                                    control->counts, &progress.score, err));
        if (*done == 1 && job->codebook->dim > BWE_FEW_COLUMNS) {
            double variance;
            BWE_TRY(find_variance(*job, &variance, err));
            bwe_rate_fit_dimension(control, progress.score, variance);
        }
        const bwe_length_kind kind =
            3 * *done <= 2 * iterations ? BWE_IDEAL_LENGTHS : BWE_HUFFMAN_LENGTHS;
        if (3 * *done <= iterations)
            bwe_rate_estimate(control, progress.score);
        else if (control->state.dimension <= BWE_FEW_COLUMNS)
            bwe_rate_update(control, kind);
        else
            bwe_rate_update_by_dropping(control, kind, progress.score);
        progress.done = (double)*done / (double)iterations;
        BWE_TRY(bwe_training_step(training, &progress, err));
    }
    return bwe_rate_finish(control, count_indices, job, err);
}

bwe_status bwe_codebook_train_for_rate(const bwe_training *training, const bwe_vectors *vectors,
                                       bwe_codebook *codebook, float *codewords, unsigned flags,
                                       double mean_bits, bwe_arena *arena, bwe_error *err)
{
    if (mean_bits == 0)
        return bwe_codebook_train(training, vectors, codebook, codewords, flags, err);
    BWE_TRY(bwe_rate_check(codebook, mean_bits, err));
    uint64_t done = 0;
    BWE_TRY(bwe_checkpoint_register(training, "rate_iterations", &done, sizeof done, err));
    if (done == 0)
        BWE_TRY(bwe_codebook_train(training, vectors, codebook, codewords, flags, err));
    bwe_codebook_attach(codebook, codewords);
    BWE_TRY(register_codewords(training, codebook, codewords, err));
    bwe_rate_control control;
    BWE_TRY(bwe_rate_start(&control, codebook, mean_bits, arena, err));
    BWE_TRY(bwe_rate_register(&control, training, err));
    bwe_lbg_job job = {training, vectors, codebook,
                       .plain = flags & BWE_LBG_FROM_START && training->tolerance == 0};
    BWE_TRY(constrain_rate(&job, &control, &done, err));
    bwe_checkpoint_unregister(training, 2 + BWE_RATE_REGIONS);
    return BWE_OK;
}

typedef struct {
    bwe_vectors y;
    const bwe_side *side;
    bwe_weighting weighting;
} weighted_data;

static void compute_weights(void *context, size_t block, int worker)
{
    (void)worker;
    const weighted_data *data = context;
    const bwe_vectors y = bwe_vectors_slice(&data->y, block * WEIGHT_BLOCK, WEIGHT_BLOCK);
    bwe_lsf_weights(data->weighting, data->side, y.values, y.stride, y.count, (float *)y.weights,
                    y.weight_stride);
}

static bwe_status check_shape(const bwe_layout *layout, const bwe_codebook *shape,
                              bwe_weighting weighting, bwe_error *err)
{
    const char *reason =
        shape->dim == layout->y.dim ? bwe_codebook_validate(shape) : "y has another width";
    if (reason)
        return bwe_fail(err, BWE_EINVAL, "no such codebook for %s: %s",
                        bwe_layout_describe(layout).text, reason);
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
    return bwe_lbg_train_design(out, training, data, &(bwe_lbg_design){*shape, weighting}, err);
}

bwe_status bwe_lbg_train_design(bwe_container **out, const bwe_training *training,
                                const bwe_dataset *data, const bwe_lbg_design *design,
                                bwe_error *err)
{
    *out = NULL;
    const bwe_codebook *shape = &design->shape;
    const bwe_weighting weighting = design->weighting;
    const bwe_layout *layout = &data->layout;
    BWE_TRY(check_shape(layout, shape, weighting, err));
    if (design->mean_bits != 0 && design->bit_error_rate > 0)
        return bwe_fail(err, BWE_EINVAL, "the codewords of a variable rate cannot be renumbered");
    BWE_SCRATCH(arena);
    const size_t dim = shape->dim, width = bwe_layout_width(layout);
    const bwe_vectors frames = {data->frames, data->values, NULL, width, dim};
    weighted_data job = {bwe_vectors_columns(&frames, layout->x.dim), &layout->y, weighting};
    const bool computes_weights = !design->weights && weighting != BWE_WEIGHTS_NONE;
    job.y.weights = computes_weights ? BWE_NEW(&arena, data->frames * dim, float) : design->weights;
    double *column_means = BWE_NEW(&arena, width + 1, double);
    float *mean = BWE_NEW(&arena, dim, float);
    float *codewords = BWE_NEW(&arena, bwe_codebook_values(shape), float);
    BWE_TRY(bwe_arena_check(&arena, err));
    if (computes_weights)
        bwe_parallel_for(training->pool, bwe_divide_up(data->frames, WEIGHT_BLOCK), compute_weights,
                         &job);
    BWE_TRY(bwe_column_moments(data, NULL, training->pool, NULL, column_means, err));
    for (size_t j = 0; j < dim; j++)
        mean[j] = (float)column_means[layout->x.dim + j];

    const unsigned flags = shape->part[0].codewords ? BWE_LBG_FROM_START : 0;
    for (size_t p = 0, at = 0; flags && p < shape->parts; p++) {
        const size_t values = shape->part[p].size * shape->part[p].width;
        memcpy(codewords + at, shape->part[p].codewords, values * sizeof *codewords);
        at += values;
    }
    bwe_codebook codebook = *shape;
    BWE_TRY(bwe_codebook_train_for_rate(training, &job.y, &codebook, codewords, flags,
                                        design->mean_bits, &arena, err));
    if (design->bit_error_rate > 0)
        BWE_TRY(bwe_codebook_renumber(training, &job.y, &codebook, design->bit_error_rate, err));
    return bwe_codebook_store(out, &codebook, layout, weighting, mean, training->settings, err);
}

double bwe_codebook_beta(const bwe_codebook *codebook, double vectors)
{
    return vectors / (double)bwe_largest_part(codebook);
}

size_t bwe_default_survivors(const bwe_codebook *codebook)
{
    return codebook->structure == BWE_MULTISTAGE
               ? bwe_min(BWE_DEFAULT_SURVIVORS, BWE_MAX_PATHS / bwe_largest_part(codebook))
               : 1;
}

int bwe_default_iterations(const bwe_codebook *codebook, double vectors)
{
    enum { SPARSE_BETA = 32, SPARSE_ITERATIONS = 10 };
    return codebook->structure == BWE_FULL && bwe_codebook_beta(codebook, vectors) < SPARSE_BETA
               ? SPARSE_ITERATIONS
               : BWE_LBG_ITERATIONS;
}

double bwe_advised_beta(bwe_structure structure)
{
    return structure == BWE_SPLIT ? 256 : 128;
}

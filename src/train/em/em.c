/* The iterations of EM, for both GMMs and HMMs. */
#include "train/em/em.h"

#include "train/checkpoint.h"
#include "train/columns.h"
#include "train/distinct.h"
#include "train/outliers.h"

#include <math.h>

/* With the mixture's parameters, this is all that a checkpoint keeps. The flags are not bools,
 * since a damaged file may give them any value. */
typedef struct {
    int iterations;
    double log_likelihood; /* of the parameters before the last update */
    size_t reseeded;
    uint8_t started;    /* the parameters have been initialized */
    uint8_t comparable; /* the last update reseeded nothing, so the next score shows its gain */
    uint8_t finished;   /* only training for prediction is left to do */
} em_state;

static bwe_status prepare_pass(bwe_em_pass *pass, const bwe_mixture *mixture,
                               const bwe_dataset *data, bwe_pool *pool, bwe_arena *arena,
                               bwe_error *err)
{
    BWE_TRY(bwe_em_pass_init(pass, mixture, data, pool, arena, err));
    return mixture->is_hmm ? bwe_baum_welch_init(pass, arena, err) : BWE_OK;
}

static bwe_status maximize(bwe_mixture *mixture, const bwe_em_pass *pass, em_state *state,
                           bwe_error *err)
{
    BWE_TRY(bwe_em_maximize(pass, mixture, err));
    if (mixture->is_hmm)
        bwe_baum_welch_maximize(pass, mixture);
    size_t reseeded = 0;
    for (size_t k = 0; k < mixture->count; k++)
        reseeded += pass->split_from[k] != k;
    state->reseeded += reseeded;
    state->iterations++;
    state->comparable = reseeded == 0;
    return BWE_OK;
}

static bwe_status iterate(bwe_mixture *mixture, const bwe_dataset *data,
                          const bwe_training *training, em_state *state, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_em_pass pass;
    BWE_TRY(prepare_pass(&pass, mixture, data, training->pool, &arena, err));
    pass.training = training;
    for (;;) {
        const double before = state->log_likelihood;
        const bool last = state->iterations >= training->iterations;
        pass.progress = (bwe_progress){mixture->is_hmm ? "baum-welch" : "em", mixture->count,
                                       state->iterations};
        BWE_TRY(bwe_em_expect(&pass, !last, &state->log_likelihood, err));
        const double score = state->log_likelihood;
        bwe_progress progress = pass.progress;
        progress.measure = "log_likelihood";
        progress.score = score;
        progress.done = state->iterations / fmax(training->iterations, 1);
        /* The tolerance is relative to the log-likelihood of the standardized frames, since that
         * does not depend on the units of the features. */
        const double standard_score = score - M_LN2 * pass.gaussians.log_jacobian;
        if (last || (state->comparable &&
                     bwe_training_converged(training, score - before, standard_score))) {
            if (training->report)
                training->report(training->user, &progress);
            return BWE_OK;
        }
        BWE_TRY(maximize(mixture, &pass, state, err));
        BWE_TRY(bwe_training_step(training, &progress, err));
    }
}

/* Parameters from a checkpoint must pass the checks on those of a model file. */
static bwe_status check_resumed(const bwe_mixture *mixture, const bwe_layout *layout,
                                const bwe_training *training, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_container *model;
    bwe_status status = bwe_mixture_store(&model, mixture, layout, NULL, err);
    if (status == BWE_OK)
        status = bwe_mixture_load(&(bwe_mixture){0}, model, &arena, err);
    bwe_container_destroy(model);
    return status == BWE_ENOMEM ? status : bwe_checkpoint_check(training, status == BWE_OK, err);
}

/* The floors are relative to the scales, so the few remote frames that are kept must not inflate
 * those. They still count in EM. So a scale shrinks only so far that their squares stay well within
 * the precision of a double, for the eigenvalues of a full covariance, or else within the range of
 * a float. */
static bwe_status discount_outliers(bwe_mixture *m, const bwe_dataset *data, bwe_pool *pool,
                                    bwe_error *err)
{
    BWE_SCRATCH(arena);
    bool *is_inlier = BWE_NEW(&arena, data->frames, bool);
    float *scale = BWE_NEW(&arena, m->dim, float);
    BWE_TRY(bwe_arena_check(&arena, err));
    bwe_outliers outliers;
    BWE_TRY(bwe_find_outliers(&outliers, data, pool, is_inlier, err));
    if (!outliers.count)
        return BWE_OK;
    double frames;
    BWE_TRY(bwe_measure_columns(data, is_inlier, pool, m->centre, scale, &frames, err));
    for (size_t d = 0; d < m->dim; d++)
        m->scale[d] = fminf(m->scale[d], fmaxf(scale[d], (m->full ? 1e-2F : 1e-9F) * m->scale[d]));
    return BWE_OK;
}

/* With `prediction`, EM is followed by training for prediction error, whose result goes there.
 *
 * A frame with an ordinary x and a wild y would get its own Gaussian, which would add its wild mean
 * to the estimates of ordinary frames. So wild frames are left out, unless they may be a true
 * cluster, remote in both x and y. If those are not true, they only waste a Gaussian. */
static bwe_status train(bwe_container **out, const bwe_dataset *all, bwe_mixture_shape shape,
                        const bwe_container *start, const bwe_training *training,
                        bwe_em_result *result, bwe_network_result *prediction, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_mixture mixture, given = {0};
    if (start)
        BWE_TRY(
            (prediction ? bwe_mixture_load : bwe_mixture_load_density)(&given, start, &arena, err));
    bwe_dataset kept;
    bwe_outliers wild;
    BWE_TRY(bwe_drop_wild_frames(&kept, &wild, all, training->pool, &arena, err));
    const bwe_dataset *data = &kept;
    BWE_TRY(bwe_mixture_init(&mixture, shape, bwe_layout_width(&data->layout), &arena, err));
    double frames;
    BWE_TRY(bwe_measure_columns(data, NULL, training->pool, mixture.centre, mixture.scale, &frames,
                                err));
    if (frames < (double)mixture.count)
        return bwe_fail(err, BWE_EDATA, "%.0f frames are too few for %zu Gaussians", frames,
                        mixture.count);
    if (wild.spared)
        BWE_TRY(discount_outliers(&mixture, data, training->pool, err));
    const bwe_vectors vectors = {data->frames, data->values, .stride = mixture.dim};
    BWE_TRY(bwe_require_distinct(training->pool, &vectors, mixture.dim, mixture.count, "Gaussians",
                                 err));
    /* EM would undo the training of a discriminative start. */
    em_state state = {.finished = given.is_discriminative};
    BWE_TRY(bwe_checkpoint_register(training, "em_state", &state, sizeof state, err));
    BWE_TRY(bwe_checkpoint_register(training, "em_parameters", mixture.parameters,
                                    mixture.parameter_count * sizeof *mixture.parameters, err));
    const int done = state.iterations;
    BWE_TRY(bwe_checkpoint_check(training, done >= 0 && done <= training->iterations, err));
    BWE_TRY(state.started ? check_resumed(&mixture, &data->layout, training, err)
                          : bwe_em_initialize(&mixture, data, start, training, err));
    state.started = true;
    if (!state.finished)
        BWE_TRY(iterate(&mixture, data, training, &state, err));
    state.finished = true;
    if (prediction)
        BWE_TRY(bwe_minimize_prediction_error(&mixture, all, training, prediction, err));
    bwe_checkpoint_unregister(training, 2);
    *result = (bwe_em_result){state.iterations, state.log_likelihood, state.reseeded, wild.count,
                              wild.first};
    return bwe_mixture_store(out, &mixture, &data->layout, training->settings, err);
}

bwe_status bwe_mixture_train(bwe_container **out, const bwe_dataset *data, bwe_mixture_shape shape,
                             const bwe_container *start, const bwe_training *training,
                             bwe_em_result *result, bwe_error *err)
{
    *out = NULL;
    if (shape.states && data->layout.sampled)
        return bwe_fail_because(
            err, BWE_EDATA, BWE_CAUSE_SAMPLED_FRAMES,
            "the training frames were sampled, but an HMM needs them in time order");
    return train(out, data, shape, start, training, result, NULL, err);
}

bwe_status bwe_gmm_train_for_prediction(bwe_container **out, const bwe_dataset *data,
                                        size_t components, const bwe_container *start,
                                        const bwe_training *training, bwe_network_result *result,
                                        bwe_error *err)
{
    *out = NULL;
    if (bwe_pool_ranks(training->pool) > 1)
        return bwe_fail(err, BWE_EINVAL,
                        "training for prediction needs all the frames in one process, and this "
                        "job has %d ranks",
                        bwe_pool_ranks(training->pool));
    if (!data->layout.x.dim || !data->layout.y.dim)
        return bwe_fail_because(err, BWE_EDATA, BWE_CAUSE_SPLIT_UNKNOWN,
                                "the training data (%s) needs both x and y",
                                bwe_layout_describe(&data->layout).text);
    return train(out, data, (bwe_mixture_shape){.components = components}, start, training,
                 &(bwe_em_result){0}, result, err);
}

bwe_status bwe_mixture_score(const bwe_container *model, const bwe_dataset *data, bwe_pool *pool,
                             double *log_likelihood, bwe_error *err)
{
    BWE_SCRATCH(arena);
    bwe_mixture mixture;
    BWE_TRY(bwe_mixture_load_density(&mixture, model, &arena, err));
    BWE_TRY(bwe_layout_match(&data->layout, "the data to score", bwe_container_layout(model),
                             bwe_container_name(model),
                             BWE_USES_X | BWE_USES_Y | (mixture.is_hmm ? BWE_USES_TIME : 0), err));
    bwe_em_pass pass;
    BWE_TRY(prepare_pass(&pass, &mixture, data, pool, &arena, err));
    return bwe_em_expect(&pass, false, log_likelihood, err);
}

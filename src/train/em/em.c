/* The one EM driver, for GMMs and HMMs. */
#include "train/checkpoint.h"
#include "train/columns.h"
#include "train/distinct.h"
#include "train/em/expectation.h"
#include "train/em/start.h"

#include <math.h>

/* With the mixture's parameters, this is all that a checkpoint keeps. */
typedef struct {
    bwe_em_result result; /* its score is that of the parameters before the last update */
    bool started, comparable;
} em_state;

static bwe_status maximize(bwe_mixture *mixture, const bwe_expectation *pass, size_t *donor,
                           em_state *state, bwe_error *err)
{
    BWE_TRY(bwe_moments_estimate(mixture, &pass->gaussians, pass->sums + BWE_SUM_MOMENTS,
                                 pass->pool, donor, err));
    if (mixture->is_hmm)
        bwe_baum_welch_estimate(pass, donor, mixture);
    size_t reseeded = 0;
    for (size_t k = 0; k < mixture->count; k++)
        reseeded += donor[k] != k;
    state->result.reseeded += reseeded;
    state->result.iterations++;
    state->comparable = reseeded == 0;
    return BWE_OK;
}

static bwe_status iterate(bwe_mixture *mixture, const bwe_dataset *data,
                          const bwe_training *training, em_state *state, bwe_error *err)
{
    BWE_SCRATCH(arena);
    size_t *donor = BWE_NEW(&arena, mixture->count, size_t);
    bwe_expectation pass;
    BWE_TRY(bwe_expectation_init(&pass, mixture, data, training->pool, &arena, err));
    for (bwe_em_result *result = &state->result;;) {
        const double before = result->log_likelihood;
        const bool last = result->iterations >= training->iterations;
        BWE_TRY(bwe_expectation_run(&pass, !last, &result->log_likelihood, err));
        const double score = result->log_likelihood;
        const bwe_progress progress = {mixture->is_hmm ? "baum-welch" : "em",
                                       mixture->count,
                                       result->iterations,
                                       "log_likelihood",
                                       score,
                                       result->iterations / fmax(training->iterations, 1)};
        /* The gain is relative to the score on standardized columns, which has no unit. */
        const double standard_score = score - M_LN2 * pass.gaussians.log_gain;
        if (last || (state->comparable &&
                     bwe_training_converged(training, score - before, standard_score))) {
            if (training->report)
                training->report(training->user, &progress);
            return BWE_OK;
        }
        BWE_TRY(maximize(mixture, &pass, donor, state, err));
        BWE_TRY(bwe_training_step(training, &progress, err));
    }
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
    BWE_SCRATCH(arena);
    bwe_mixture mixture;
    BWE_TRY(bwe_mixture_init(&mixture, shape, bwe_layout_width(&data->layout), &arena, err));
    double frames;
    BWE_TRY(bwe_measure_columns(data, training->pool, mixture.centre, mixture.scale, &frames, err));
    if (frames < (double)mixture.count)
        return bwe_fail(err, BWE_EDATA, "%.0f frames are too few for %zu Gaussians", frames,
                        mixture.count);
    const bwe_vectors vectors = {data->frames, data->values, .stride = mixture.dim};
    BWE_TRY(bwe_require_distinct(training->pool, &vectors, mixture.dim, mixture.count, "Gaussians",
                                 err));
    em_state state = {0};
    BWE_TRY(bwe_checkpoint_register(training, "em_state", &state, sizeof state, err));
    BWE_TRY(bwe_checkpoint_register(training, "em_parameters", mixture.parameters,
                                    mixture.parameter_count * sizeof *mixture.parameters, err));
    if (!state.started)
        BWE_TRY(start ? bwe_em_start_from_model(&mixture, data, start, err)
                      : bwe_em_start_from_lbg(&mixture, data, training, err));
    state.started = true;
    BWE_TRY(iterate(&mixture, data, training, &state, err));
    bwe_checkpoint_unregister(training, 2);
    *result = state.result;
    return bwe_mixture_store(out, &mixture, &data->layout, training->settings, err);
}

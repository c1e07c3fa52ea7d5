#include "model/caution.h"

#include "bwekit/limits.h"

/* These were fitted on speakers held out of the training set, for the best PESQ that leaves the
 * log-spectral distance and the level of the sibilants near those of the mean. */
static const float deviations = 1.15F, spared_deviations = 1.35F;
static const float inaudible_db = 42, inaudible_width_db = 4.5F;
static const float fricative_db = 4.5F, fricative_width_db = 4;

/* Speech seldom reaches these log odds, even in its pauses. */
static const float least_log_odds = -1, db_per_log_odds = 15, most_muting_db = 40;

static float logistic(float value)
{
    return 1 / (1 + expf(-bwe_clamp_magnitude(value, 30)));
}

void bwe_apply_caution(const bwe_mlp *mlp, float caution, const float *outputs,
                       bwe_frame_evidence evidence, float *y)
{
    const size_t bands = mlp->context.y_dim;
    const float unit_db = mlp->context.scale[mlp->context.x_dim], up_to_one = fminf(caution, 1);
    const float fricative =
        logistic((y[0] - evidence.level_db - fricative_db) / fricative_width_db);
    const float multiple = deviations * caution - spared_deviations * up_to_one * fricative;
    float lowered_db[BWE_MAX_MFCCS];
    for (size_t b = 0; b < bands; b++) {
        float level = 0;
        for (size_t d = 0; d < bands; d++)
            level += mlp->basis[b * bands + d] * y[d];
        lowered_db[b] = multiple * unit_db * expf(bwe_mlp_log_deviation(outputs[bands + b])) *
                        logistic((level - evidence.peak_db + inaudible_db) / inaudible_width_db);
    }
    for (size_t b = 0; b < bands; b++)
        for (size_t d = 0; d < bands; d++)
            y[d] -= lowered_db[b] * mlp->basis[b * bands + d] / (float)bands;
    y[0] -= up_to_one *
            fminf(fmaxf(db_per_log_odds * (evidence.log_odds - least_log_odds), 0), most_muting_db);
}

#include "model/caution.h"

#include "bwekit/limits.h"

/* The constants were fitted on speakers held out of the training set. The weights are near the
 * least-squares fit. */
static const float predicted_share = 0.5F, first_edge_weight = 0.066F, edge_weight = 0.036F;
static const float edge_mean_leak = 1.0F / 256, largest_edge_db = 20;

/* These are for the best PESQ that leaves the log-spectral distance and the level of the sibilants
 * near those of the mean. */
static const float lowered_deviations = 0.82F, spared_deviations = 1.22F;
static const float inaudible_db = 49, inaudible_width_db = 4.5F;
static const float fricative_db = 4.5F, fricative_width_db = 4;

/* Speech seldom reaches these log odds, even in its pauses. */
static const float least_log_odds = -1, db_per_log_odds = 15, most_muting_db = 40;

static float logistic(float value)
{
    return 1 / (1 + expf(-bwe_clamp_magnitude(value, 30)));
}

/* Returns f less its running mean, times the weight of the edge. */
static float edge_innovation(bwe_band_edge edge, float predicted_db, bwe_edge_mean *running)
{
    if (!(edge.weight > 0))
        return 0;
    const float f =
        edge.level_db - edge.below_db - predicted_share * (predicted_db - edge.below_db);
    running->weight += 1 - edge_mean_leak * running->weight;
    running->mean += (f - running->mean) / running->weight;
    return edge.weight * bwe_clamp_magnitude(f - running->mean, largest_edge_db);
}

void bwe_apply_caution(const bwe_mlp *mlp, float caution, const float *outputs,
                       bwe_frame_evidence evidence, bwe_edge_mean *edge_mean, float *y)
{
    const size_t bands = mlp->context.y_dim;
    const float unit_db = mlp->context.scale[mlp->context.x_dim], up_to_one = fminf(caution, 1);
    float levels[BWE_MAX_MFCCS] = {0}, deviation[BWE_MAX_MFCCS], mean_level = 0;
    for (size_t b = 0; b < bands; b++)
        for (size_t d = 0; d < bands; d++)
            levels[b] += mlp->basis[b * bands + d] * y[d];
    const float innovation = up_to_one * edge_innovation(evidence.edge, levels[0], edge_mean);
    for (size_t b = 0; b < bands; b++) {
        deviation[b] = unit_db * expf(bwe_mlp_log_deviation(outputs[bands + b]));
        levels[b] += (b ? edge_weight : first_edge_weight) * deviation[b] * innovation;
        mean_level += levels[b] / (float)bands;
        y[b] = 0;
    }
    const float fricative =
        logistic((mean_level - evidence.level_db - fricative_db) / fricative_width_db);
    const float multiple =
        lowered_deviations * cbrtf(caution * caution) - spared_deviations * up_to_one * fricative;
    for (size_t b = 0; b < bands; b++) {
        const float audible =
            logistic((levels[b] - evidence.peak_db + inaudible_db) / inaudible_width_db);
        for (size_t d = 0; d < bands; d++)
            y[d] += (levels[b] - multiple * deviation[b] * audible) * mlp->basis[b * bands + d] /
                    (float)bands;
    }
    const float muting_db = db_per_log_odds * (evidence.log_odds - least_log_odds);
    y[0] -= up_to_one * fminf(fmaxf(muting_db, 0), most_muting_db);
}

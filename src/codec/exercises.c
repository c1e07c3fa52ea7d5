#include "codec/drill.h"

#include <string.h>

/* The forecast is fitted as a Student t of this many degrees: nearly Gaussian, but no single frame
 * can throw the network off. Targets get this much dither, so that no spread collapses. */
static const float degrees = 12, dither = 0.03F;

/* The distortion's own gradient is mostly the quantizer's noise, so the likelihood keeps a say. */
static const float likelihood_share = 0.5F;

/* Past this many typical errors, a frame pulls no harder. */
static const float error_cap = 25;

/* A follower's gap from its leader counts in typical rms errors. Its price rises to the full one
 * with the square of the frames astray, and it is back on track under `closed_gap`. */
enum { FULL_PRICE_FRAMES = 30, MOST_FRAMES_ASTRAY = 100 };
static const float full_price = 8, soft_gap = 0.1F, closed_gap = 0.05F;

static const float *weights_of(const bwe_drill *drill, const bwe_desk *desk, size_t pupil)
{
    return desk->weights + pupil % BWE_WALKER_GROUP * drill->loop.dim;
}

static void remember(bwe_drill *drill, size_t pupil, size_t leader, const float *decoded,
                     const float *word)
{
    bwe_memory_observe(&drill->loop, bwe_drill_memory(drill, pupil), bwe_drill_state(drill, leader),
                       decoded, word);
}

/* Given pull[dim], the derivatives of a loss by the placed word, adds those by the outputs. */
static void pull_outputs(const bwe_loop *loop, const float *outputs, const float *spread,
                         const float *word, const float *placed, const float *pull,
                         float *restrict deltas)
{
    float *shear = deltas + 2 * loop->dim, *bend = deltas + loop->first_bend;
    for (size_t i = 0; i < loop->dim; i++) {
        deltas[i] += pull[i];
        deltas[loop->dim + i] += (float)M_LN2 * pull[i] * (placed[i] - outputs[i]);
        for (size_t j = i - bwe_loop_shears_in_row(loop, i); j < i; j++)
            *shear++ += pull[i] * spread[i] * word[j];
        for (size_t j = loop->dim; j < loop->width; j++)
            *bend++ += pull[i] * spread[i] * word[j];
    }
}

/* Finds the word that is placed exactly on the target, and returns its squared length. */
static float whiten(const bwe_loop *loop, const float *outputs, const bwe_desk *desk,
                    float *restrict word)
{
    const float *shear = outputs + 2 * loop->dim;
    float length = 0;
    memset(word + loop->dim, 0, BWE_LATENT * sizeof *word);
    for (size_t i = 0; i < loop->dim; i++) {
        float value = (desk->target[i] - outputs[i]) / desk->spread[i];
        for (size_t j = i - bwe_loop_shears_in_row(loop, i); j < i; j++)
            value -= *shear++ * word[j];
        word[i] = bwe_bounded(value);
        length += word[i] * word[i];
    }
    return length;
}

/* Solves U' v = v in place. */
static void unshear_back(const bwe_loop *loop, const float *outputs, float *restrict v)
{
    const float *shear = outputs + loop->first_bend;
    for (size_t i = loop->dim; i-- > 0;) {
        v[i] = bwe_bounded(v[i]);
        for (size_t j = i; j-- > i - bwe_loop_shears_in_row(loop, i);)
            v[j] -= *--shear * v[i];
    }
}

/* The error that a unit step in each column of the word makes. */
static void weigh_word(const bwe_loop *loop, const float *outputs, const float *spread,
                       const float *weights, float *restrict word_weights)
{
    const float *shear = outputs + 2 * loop->dim;
    for (size_t i = 0; i < loop->dim; i++) {
        const float weight = weights[i] * spread[i] * spread[i];
        word_weights[i] = weight + 1e-20F;
        for (size_t j = i - bwe_loop_shears_in_row(loop, i); j < i; j++, shear++)
            word_weights[j] += weight * *shear * *shear;
    }
}

/* Writes the exact word, adds a share of the derivatives of the target's negative log-likelihood,
 * and returns that in bits. */
static double learn_likelihood(const bwe_loop *loop, bwe_desk *desk, bwe_random *random,
                               float share, const float *outputs, float *word, float *deltas)
{
    const size_t dim = loop->dim;
    for (size_t j = 0; j < dim; j++)
        desk->target[j] += dither * bwe_even_noise(random);
    const float length = whiten(loop, outputs, desk, word);
    const float trust = (degrees + (float)dim) / (degrees + length);
    memcpy(desk->pull, word, dim * sizeof *word);
    unshear_back(loop, outputs, desk->pull);
    for (size_t j = 0; j < dim; j++)
        desk->pull[j] *= -share * trust / desk->spread[j];
    pull_outputs(loop, outputs, desk->spread, word, desk->target, desk->pull, deltas);
    double bits = (degrees + (double)dim) / 2 * log2f(1 + length / degrees);
    for (size_t j = 0; j < dim; j++) {
        deltas[dim + j] += share * (float)M_LN2;
        bits += log2f(desk->spread[j]);
    }
    return bits;
}

/* What a quantizer 1.8 dB short of the ideal would make of the word: it spends its bits so that all
 * columns err alike under the weights, and none on a column that matters less than that. */
static void imitate_quantizer(const bwe_drill *drill, bwe_random *random, const float *exact,
                              const float *weights, float *restrict word)
{
    const size_t dim = drill->loop.dim;
    float logs = 0;
    for (size_t j = 0; j < dim; j++)
        logs += log2f(weights[j]);
    const float level = 1.5F * exp2f((logs - 2 * drill->bits) / (float)dim);
    for (size_t j = 0; j < dim; j++) {
        const float lost = level < weights[j] ? level / weights[j] : 1;
        word[j] = (1 - lost) * bwe_within(exact[j], 3) +
                  sqrtf(lost * (1 - lost)) * bwe_even_noise(random);
    }
}

double bwe_forecast_exercise(bwe_drill *drill, bwe_desk *desk, size_t pupil, const float *outputs,
                             float *deltas)
{
    const bwe_loop *loop = &drill->loop;
    bwe_random *random = &drill->pupils[pupil].walker.random;
    float *exact = bwe_drill_lesson(drill, pupil), *weights = exact + loop->width;
    const double bits = learn_likelihood(loop, desk, random, 1, outputs, exact, deltas);
    weigh_word(loop, outputs, desk->spread, weights_of(drill, desk, pupil), weights);
    imitate_quantizer(drill, random, exact, weights, desk->word);
    bwe_loop_place(loop, outputs, desk->spread, desk->word, desk->decoded);
    remember(drill, pupil, pupil, desk->decoded, desk->word);
    return bits;
}

/* Sets difference = weights * (a - b), and returns the weighted squared error. */
static float weigh_difference(size_t dim, const float *weights, const float *a, const float *b,
                              float *restrict difference)
{
    float error = 0;
    for (size_t j = 0; j < dim; j++) {
        difference[j] = weights[j] * (a[j] - b[j]);
        error += difference[j] * (a[j] - b[j]);
    }
    return error;
}

/* Gives a follower that is on track wrong indices, or loses its frame. */
static void lead_astray(bwe_drill *drill, bwe_desk *desk, size_t leader, size_t follower,
                        const float *outputs)
{
    const bwe_loop *loop = &drill->loop;
    bwe_random *random = &drill->pupils[follower].walker.random;
    uint32_t indices[BWE_MAX_PARTS];
    for (size_t p = 0; p < loop->book.parts; p++)
        indices[p] = (uint32_t)bwe_random_below(random, loop->book.part[p].size);
    float *word = desk->other_pull;
    bwe_loop_sum_words(loop, indices, word);
    if (bwe_random_below(random, 4) == 0)
        memset(word, 0, loop->width * sizeof *word);
    bwe_loop_place(loop, outputs, desk->spread, word, desk->other_decoded);
    remember(drill, follower, leader, desk->other_decoded, word);
    drill->pupils[follower].astray = 1;
}

/* A follower is a decoder that has had a channel error, and gets its leader's indices since. The
 * longer it stays off the leader's track, the more that costs them both. Once back, it gets a new
 * error, so the followers gather wherever errors are slow to fade. Adds to the leader's pull. */
static double follow(bwe_drill *drill, bwe_desk *desk, size_t leader, const float *outputs,
                     float *deltas)
{
    const bwe_loop *loop = &drill->loop;
    const size_t follower = leader + bwe_drill_leaders(drill);
    bwe_pupil *pupil = &drill->pupils[follower];
    if (!pupil->astray) {
        lead_astray(drill, desk, leader, follower, outputs);
        return 0;
    }
    bwe_loop_spread(loop, outputs, desk->other_spread);
    bwe_loop_place(loop, outputs, desk->other_spread, desk->word, desk->other_decoded);
    remember(drill, follower, leader, desk->other_decoded, desk->word);
    const float gap = sqrtf(weigh_difference(loop->dim, weights_of(drill, desk, leader),
                                             desk->other_decoded, desk->decoded, desk->other_pull) /
                            drill->typical);
    const float lateness = (float)bwe_min(pupil->astray, FULL_PRICE_FRAMES) / FULL_PRICE_FRAMES;
    const float price = full_price * lateness * lateness;
    const float soft = sqrtf(gap * gap + soft_gap * soft_gap);
    for (size_t j = 0; j < loop->dim; j++) {
        desk->other_pull[j] *= price / (soft * drill->typical);
        desk->pull[j] -= desk->other_pull[j];
    }
    pull_outputs(loop, outputs, desk->other_spread, desk->word, desk->other_decoded,
                 desk->other_pull, deltas);
    pupil->astray = gap < closed_gap || pupil->astray == MOST_FRAMES_ASTRAY ? 0 : pupil->astray + 1;
    return price * gap;
}

/* The derivatives by the word: [U | B]' (s * pull). */
static void pull_word(const bwe_loop *loop, const float *outputs, const bwe_desk *desk,
                      float *restrict lesson)
{
    const float *shear = outputs + 2 * loop->dim, *bend = outputs + loop->first_bend;
    memset(lesson + loop->dim, 0, BWE_LATENT * sizeof *lesson);
    for (size_t i = 0; i < loop->dim; i++) {
        lesson[i] = desk->pull[i] * desk->spread[i];
        for (size_t j = i - bwe_loop_shears_in_row(loop, i); j < i; j++)
            lesson[j] += *shear++ * lesson[i];
        for (size_t j = loop->dim; j < loop->width; j++)
            lesson[j] += *bend++ * lesson[i];
    }
}

/* The search has made the error least, so its derivatives at the chosen word are those of the
 * coder's distortion itself. */
double bwe_coding_exercise(bwe_drill *drill, bwe_desk *desk, size_t pupil, const float *outputs,
                           float *deltas)
{
    const bwe_loop *loop = &drill->loop;
    const float *weights = weights_of(drill, desk, pupil);
    uint32_t *indices = drill->indices + pupil * loop->book.parts;
    bwe_loop_search(loop, &desk->searcher, outputs, desk->spread, desk->target, weights, indices);
    bwe_loop_sum_words(loop, indices, desk->word);
    bwe_loop_place(loop, outputs, desk->spread, desk->word, desk->decoded);
    remember(drill, pupil, pupil, desk->decoded, desk->word);

    const float error =
        weigh_difference(loop->dim, weights, desk->decoded, desk->target, desk->pull) /
        drill->typical;
    const float capped = error < error_cap ? error : error_cap;
    const float slope =
        (1 + 2 * drill->outlier_price * capped) * (error > capped ? sqrtf(capped / error) : 1);
    double loss = error + drill->outlier_price * capped * (2 * error - capped);
    for (size_t j = 0; j < loop->dim; j++)
        desk->pull[j] *= 2 * slope / drill->typical;
    pull_word(loop, outputs, desk, bwe_drill_lesson(drill, pupil));
    const size_t apart = bwe_drill_leaders(drill) * loop->network.stride;
    if (pupil % BWE_WALKER_GROUP < drill->followers)
        loss += follow(drill, desk, pupil, outputs + apart, deltas + apart);
    pull_outputs(loop, outputs, desk->spread, desk->word, desk->decoded, desk->pull, deltas);
    learn_likelihood(loop, desk, &drill->pupils[pupil].walker.random, likelihood_share, outputs,
                     desk->word, deltas);
    return loss;
}

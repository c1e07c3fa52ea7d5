#include "train/closed_loop/losses.h"

#include <string.h>

static const float degrees_of_freedom = 12;
static const float largest_error = 25;

/* Just after an error the gap cannot be helped, so its weight grows over 0.6 s. */
enum { FULL_WEIGHT_FRAMES = 30 };
static const float gap_smoothing = 0.1F;

void bwe_backpropagate_to_outputs(const bwe_loop *loop, const bwe_decoding *frame,
                                  const float *codeword, const float *reconstruction)
{
    const float *gradient = frame->gradient, *scales = frame->scales;
    float *restrict deltas = frame->deltas;
    float *cholesky = deltas + 2 * loop->dim, *loading = deltas + loop->first_loading;
    for (size_t i = 0; i < loop->dim; i++) {
        deltas[i] += gradient[i];
        deltas[loop->dim + i] += bwe_loop_log_scale_slope(loop, frame->outputs, i) * gradient[i] *
                                 (reconstruction[i] - frame->outputs[i]);
        for (size_t j = i - bwe_loop_terms_in_row(loop, i); j < i; j++)
            *cholesky++ += gradient[i] * scales[i] * codeword[j];
        for (size_t j = loop->dim; j < loop->width; j++)
            *loading++ += gradient[i] * scales[i] * codeword[j];
    }
}

/* [U | B]' S gradient */
void bwe_backpropagate_to_codeword(const bwe_loop *loop, const bwe_decoding *frame,
                                   float *restrict codeword_gradient)
{
    const float *cholesky = frame->outputs + 2 * loop->dim,
                *loading = frame->outputs + loop->first_loading;
    memset(codeword_gradient + loop->dim, 0, loop->latents * sizeof *codeword_gradient);
    for (size_t i = 0; i < loop->dim; i++) {
        const float scaled = codeword_gradient[i] = frame->gradient[i] * frame->scales[i];
        for (size_t j = i - bwe_loop_terms_in_row(loop, i); j < i; j++)
            codeword_gradient[j] += *cholesky++ * scaled;
        for (size_t j = loop->dim; j < loop->width; j++)
            codeword_gradient[j] += *loading++ * scaled;
    }
}

/* Solves S U z = t - m by forward substitution, and returns |z|^2. */
static float whiten(const bwe_loop *loop, const bwe_decoding *frame, const float *target,
                    float *restrict z)
{
    const float *cholesky = frame->outputs + 2 * loop->dim;
    float squared_length = 0;
    memset(z + loop->dim, 0, loop->latents * sizeof *z);
    for (size_t i = 0; i < loop->dim; i++) {
        float value = (target[i] - frame->outputs[i]) / frame->scales[i];
        for (size_t j = i - bwe_loop_terms_in_row(loop, i); j < i; j++)
            value -= *cholesky++ * z[j];
        z[i] = bwe_keep_finite(value);
        squared_length += z[i] * z[i];
    }
    return squared_length;
}

/* Replaces v by the solution u of U' u = v, by back substitution. */
static void solve_transposed(const bwe_loop *loop, const float *outputs, float *restrict v)
{
    const float *cholesky = outputs + loop->first_loading;
    for (size_t i = loop->dim; i-- > 0;) {
        v[i] = bwe_keep_finite(v[i]);
        for (size_t j = i; j-- > i - bwe_loop_terms_in_row(loop, i);)
            v[j] -= *--cholesky * v[i];
    }
}

/* Differentiating m + S U z = t at a fixed target gives dz = -(S U)^-1 dr, where dr is what the
 * change of the outputs does to the reconstruction of the fixed codeword z. So the first term has
 *
 *   dL = q z' dz = -q ((S U)^-T z)' dr,  with q = (n + D) / (n + |z|^2), the robust weight
 *
 * and the chain rule for reconstructions serves for this loss too. */
double bwe_likelihood_loss(const bwe_loop *loop, bwe_decoding *frame, const float *target,
                           float weight, float *whitened)
{
    const size_t dim = loop->dim;
    const float squared_length = whiten(loop, frame, target, whitened);
    const float robust_weight =
        (degrees_of_freedom + (float)dim) / (degrees_of_freedom + squared_length);
    memcpy(frame->gradient, whitened, dim * sizeof *whitened);
    solve_transposed(loop, frame->outputs, frame->gradient);
    for (size_t j = 0; j < dim; j++)
        frame->gradient[j] *= -weight * robust_weight / frame->scales[j];
    bwe_backpropagate_to_outputs(loop, frame, whitened, target);
    double bits =
        (degrees_of_freedom + (double)dim) / 2 * log2f(1 + squared_length / degrees_of_freedom);
    for (size_t j = 0; j < dim; j++) {
        frame->deltas[dim + j] += weight * bwe_loop_log_scale_slope(loop, frame->outputs, j);
        bits += log2f(frame->scales[j]);
    }
    return bits;
}

/* log d is the sum of two outputs, and the chain rule for scales has served the first. */
double bwe_likelihood_loss_of_deviations(const bwe_loop *loop, bwe_decoding *frame,
                                         const float *target, float weight, float *whitened)
{
    const size_t first = bwe_loop_first_deviation(loop);
    bwe_loop_deviations(loop, frame->outputs, frame->scales, frame->scales);
    const double bits = bwe_likelihood_loss(loop, frame, target, weight, whitened);
    for (size_t j = 0; j < loop->dim; j++)
        if (fabsf(frame->outputs[first + j]) < BWE_MOST_LOG_SCALE)
            frame->deltas[first + j] +=
                (float)M_LN2 * (weight + frame->gradient[j] * (target[j] - frame->outputs[j]));
    return bits;
}

/* Sets difference = w (a - b), and returns |a - b|_w^2. */
static float weighted_difference(size_t dim, const float *weights, const float *a, const float *b,
                                 float *restrict difference)
{
    float error = 0;
    for (size_t j = 0; j < dim; j++) {
        difference[j] = weights[j] * (a[j] - b[j]);
        error += difference[j] * (a[j] - b[j]);
    }
    return error;
}

/* The search has minimized the error over the codewords. The gradient of that minimum is the
 * gradient at the chosen codeword, so the quantizer needs no straight-through approximation. */
double bwe_distortion_loss(const bwe_loop *loop, bwe_loss_settings settings, bwe_decoding *frame,
                           const float *target, const float *weights)
{
    const float error =
        weighted_difference(loop->dim, weights, frame->decoded, target, frame->gradient) /
        settings.normalizer;
    const float capped = error < largest_error ? error : largest_error;
    const float excess = error > capped ? sqrtf(error / capped) : 1;
    const float slope = 1 + 2 * settings.outlier_weight * capped;
    for (size_t j = 0; j < loop->dim; j++)
        frame->gradient[j] *= 2 * slope / (excess * settings.normalizer);
    return capped * (1 + settings.outlier_weight * capped + 2 * slope * (excess - 1));
}

double bwe_recovery_loss(const bwe_loop *loop, bwe_loss_settings settings,
                         size_t frames_since_error, bwe_decoding *clean, bwe_decoding *corrupted,
                         const float *weights, float *gap)
{
    *gap = sqrtf(weighted_difference(loop->dim, weights, corrupted->decoded, clean->decoded,
                                     corrupted->gradient) /
                 settings.normalizer);
    const float lateness =
        (float)bwe_min(frames_since_error, FULL_WEIGHT_FRAMES) / FULL_WEIGHT_FRAMES;
    const float weight = settings.recovery_weight * lateness * lateness;
    const float smoothed = sqrtf(*gap * *gap + gap_smoothing * gap_smoothing);
    for (size_t j = 0; j < loop->dim; j++) {
        corrupted->gradient[j] *= weight / (smoothed * settings.normalizer);
        clean->gradient[j] -= corrupted->gradient[j];
    }
    return weight * (smoothed - gap_smoothing);
}

void bwe_whitened_weights(const bwe_loop *loop, const bwe_decoding *frame, const float *weights,
                          float *restrict whitened_weights)
{
    const float *cholesky = frame->outputs + 2 * loop->dim;
    for (size_t i = 0; i < loop->dim; i++) {
        const float weight = weights[i] * frame->scales[i] * frame->scales[i];
        whitened_weights[i] = weight + 1e-20F; /* its logarithm is taken */
        for (size_t j = i - bwe_loop_terms_in_row(loop, i); j < i; j++, cholesky++)
            whitened_weights[j] += weight * *cholesky * *cholesky;
    }
}

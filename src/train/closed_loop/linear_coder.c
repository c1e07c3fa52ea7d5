#include "train/closed_loop/linear_coder.h"

#include "bwekit/lbg.h"
#include "train/lbg/lbg.h"
#include "train/network/context_fit.h"
#include "train/segments.h"

static void subtract_prediction(const bwe_linear_map *map, const bwe_layout *layout,
                                const float *frame, float *residual)
{
    const size_t x_dim = layout->x.dim, y_dim = layout->y.dim;
    double left[BWE_MAX_DIM];
    for (size_t j = 0; j < y_dim; j++)
        left[j] = frame[x_dim + j] - map->intercept[j];
    for (size_t i = 0; i < x_dim; i++)
        for (size_t j = 0; j < y_dim; j++)
            left[j] -= map->weights[i * y_dim + j] * frame[i];
    for (size_t j = 0; j < y_dim; j++)
        residual[j] = (float)left[j];
}

static bwe_status collect_residuals(bwe_vectors *vectors, const bwe_linear_map *map,
                                    const bwe_dataset *data, const bool *chosen, size_t most_frames,
                                    bwe_arena *arena, bwe_error *err)
{
    const bwe_layout *layout = &data->layout;
    const size_t dim = layout->y.dim, available = (size_t)map->frames;
    const size_t count = bwe_min(most_frames, available);
    const bool weighted = bwe_layout_is_lsf(layout);
    float *residuals = BWE_NEW(arena, count * dim, float);
    float *weights = weighted ? BWE_NEW(arena, count * dim, float) : NULL;
    float *y = weighted ? BWE_NEW(arena, count * dim, float) : NULL;
    BWE_TRY(bwe_arena_check(arena, err));
    for (size_t t = 0, seen = 0, taken = 0; taken < count; t++) {
        if (!chosen[t] || seen++ < taken * available / count)
            continue;
        subtract_prediction(map, layout, bwe_frame_of(data, t), residuals + taken * dim);
        for (size_t j = 0; weighted && j < dim; j++)
            y[taken * dim + j] = bwe_frame_of(data, t)[layout->x.dim + j];
        taken++;
    }
    if (weighted)
        bwe_lsf_weights(BWE_WEIGHTS_SD, &layout->y, y, dim, count, weights, dim);
    *vectors = (bwe_vectors){count, residuals, weights, dim, dim};
    return BWE_OK;
}

/* Stores the codewords, which are in the units of y, in those of the target. */
static void set_codewords(const bwe_loop *loop, const bwe_codebook *codebook, float *values,
                          float *parameters)
{
    const float *scale = loop->context.scale + loop->context.x_dim;
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        for (size_t i = 0; i < part->size * part->width; i++)
            *values++ /= scale[part->first + i % part->width];
        bwe_loop_put_columns(loop, p, part->first, part->width, part->codewords,
                             parameters + loop->network.size);
    }
}

bwe_status bwe_linear_coder_train(bwe_loop *loop, const bwe_dataset *data, const bool *chosen,
                                  size_t most_frames, double mean_bits,
                                  const bwe_training *training, bwe_arena *arena, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    const bwe_network *network = &loop->network;
    bwe_codebook codebook = loop->codebook;
    const bwe_context before = loop->context;
    float *parameters = BWE_NEW(arena, network->size + bwe_loop_codeword_values(loop), float);
    float *codewords = BWE_NEW(&scratch, bwe_codebook_values(&codebook), float);
    BWE_TRY(
        bwe_context_fit(&loop->context, data, chosen, BWE_LEVELS_NO, training->pool, arena, err));
    loop->context.span = before.span;
    loop->context.is_short = before.is_short;
    bwe_linear_map map;
    BWE_TRY(bwe_linear_fit(&map, data, chosen, true, training, &scratch, err));
    bwe_vectors residuals;
    BWE_TRY(collect_residuals(&residuals, &map, data, chosen, most_frames, &scratch, err));
    bwe_training lbg = *training;
    lbg.iterations = bwe_default_iterations(&codebook, (double)residuals.count);
    lbg.tolerance = BWE_LBG_TOLERANCE;
    BWE_TRY(bwe_codebook_train_for_rate(&lbg, &residuals, &codebook, codewords, 0, mean_bits,
                                        &scratch, err));

    /* The hidden layers have no effect, but are random so that the coder can be trained further. */
    bwe_random random = bwe_random_start(training->seed, 0);
    bwe_network_randomize(network, &random, parameters);
    bwe_network_set_linear(network, &loop->context, &map, parameters);
    float *biases = parameters + network->layer[network->layers - 1].weights;
    for (size_t j = 0; j < loop->dim; j++)
        biases[loop->dim + j] = 1; /* log2(2 s) for s = 1 */
    set_codewords(loop, &codebook, codewords, parameters);
    loop->parameters = parameters;
    return BWE_OK;
}

#include "train/network/context_fit.h"

#include "train/columns.h"

static bool has_level(const bwe_side *side)
{
    return (side->kind == BWE_KIND_LOWER_MFCC || side->kind == BWE_KIND_UPPER_MFCC) &&
           side->first == 0;
}

bwe_status bwe_context_fit(bwe_context *context, const bwe_dataset *data, const bool *chosen,
                           bwe_levels levels, bwe_pool *pool, bwe_arena *arena, bwe_error *err)
{
    const bwe_layout *layout = &data->layout;
    if (layout->sampled)
        return bwe_fail_because(
            err, BWE_EMISMATCH, BWE_CAUSE_SAMPLED_FRAMES,
            "the training data holds sampled frames, but a network needs them in time order");
    float *centre = BWE_NEW(arena, bwe_layout_width(layout), float);
    float *scale = BWE_NEW(arena, bwe_layout_width(layout), float);
    BWE_TRY(bwe_arena_check(arena, err));
    double frames;
    BWE_TRY(bwe_measure_columns(data, chosen, pool, centre, scale, &frames, err));
    *context = (bwe_context){layout->x.dim, layout->y.dim, .centre = centre, .scale = scale,
                             .span = BWE_CONTEXT_LONG_SPAN};
    if (levels == BWE_LEVELS_AUTO) {
        context->x_level = has_level(&layout->x) && layout->y.kind != BWE_KIND_FOREIGN;
        context->y_level = context->x_level && has_level(&layout->y) && !layout->residual_of;
    } else {
        context->x_level = context->y_level = levels == BWE_LEVELS_YES && layout->x.dim;
    }
    return BWE_OK;
}

/* The first two blocks of the inputs add up to the current frame, so both get the same weights. */
void bwe_network_set_linear(const bwe_network *network, const bwe_context *context,
                            const bwe_linear_map *map, float *weights)
{
    const bwe_layer *last = &network->layer[network->layers - 1];
    const size_t x_dim = context->x_dim, y_dim = context->y_dim;
    for (size_t j = 0; j < y_dim; j++) {
        float *bias = weights + last->weights + j;
        double at_centre = map->intercept[j] - context->centre[x_dim + j];
        for (size_t i = 0; i < x_dim; i++) {
            const double weight = map->weights[i * y_dim + j];
            const bool in_target = context->y_level && i == 0 && j == 0;
            bias[(1 + i) * last->columns] = bias[(1 + x_dim + i) * last->columns] =
                (float)((weight - in_target) * context->scale[i] / context->scale[x_dim + j]);
            at_centre += weight * context->centre[i];
        }
        *bias = (float)(at_centre / context->scale[x_dim + j]);
    }
}

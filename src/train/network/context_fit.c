#include "train/network/context_fit.h"

#include "train/columns.h"

static bool has_level(const bwe_side *side)
{
    return (side->kind == BWE_KIND_LOWER_MFCC || side->kind == BWE_KIND_UPPER_MFCC) &&
           side->first == 0;
}

bwe_status bwe_context_fit(bwe_context *context, const bwe_dataset *data, bwe_levels levels,
                           bwe_pool *pool, bwe_arena *arena, bwe_error *err)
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
    BWE_TRY(bwe_measure_columns(data, pool, centre, scale, &frames, err));
    *context = (bwe_context){layout->x.dim, layout->y.dim, .centre = centre, .scale = scale};
    if (levels == BWE_LEVELS_AUTO) {
        context->x_level = has_level(&layout->x) && layout->y.kind != BWE_KIND_FOREIGN;
        context->y_level = context->x_level && has_level(&layout->y) && !layout->residual_of;
    } else {
        context->x_level = context->y_level = levels == BWE_LEVELS_YES && layout->x.dim;
    }
    return BWE_OK;
}

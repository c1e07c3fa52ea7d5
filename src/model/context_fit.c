#include "model/columns.h"
#include "model/mlp.h"

/* The trial of foreign vectors: a small network learns them with and without their level. */
enum { TRIAL_UNITS = 32, TRIAL_FRAMES = 100000, TRIAL_EPOCHS = 8 };
static const double trial_margin = 1.2, least_correlation = 0.3;

static bwe_status try_context(const bwe_context *context, const bwe_dataset *data,
                              const bwe_training *training, double *loss, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    bwe_mlp mlp = {*context};
    BWE_TRY(bwe_network_plan(&mlp.network, bwe_context_inputs(context),
                             &(bwe_network_design){1, {TRIAL_UNITS}}, context->y_dim, err));
    float *weights = BWE_NEW(&scratch, mlp.network.size, float);
    BWE_TRY(bwe_arena_check(&scratch, err));
    const bwe_training brief = {training->team, training->seed, TRIAL_EPOCHS};
    return bwe_mlp_learn(&mlp, data, TRIAL_FRAMES, &brief, weights, loss, err);
}

static bool first_is_widest(const float *scale, size_t dim)
{
    for (size_t d = 1; d < dim; d++)
        if (scale[d] > scale[0])
            return false;
    return true;
}

/* In a cepstrum the level varies most. The two levels are in one unit, and go with each other and
 * with the frame before. */
static bool move_like_levels(const bwe_context *context, const bwe_dataset *data)
{
    const size_t y = context->x_dim;
    const float ratio = context->scale[y] / context->scale[0];
    if (ratio < 0.5F || ratio > 2 || !first_is_widest(context->scale, context->x_dim) ||
        !first_is_widest(context->scale + y, context->y_dim))
        return false;
    double with_past = 0, with_y = 0;
    for (size_t t = 1; t < data->frames; t++) {
        const double x0 = bwe_frame_of(data, t)[0] - context->centre[0];
        with_past += x0 * (bwe_frame_of(data, t - 1)[0] - context->centre[0]);
        with_y += x0 * (bwe_frame_of(data, t)[y] - context->centre[y]);
    }
    const double least = least_correlation * (double)data->frames * context->scale[0];
    return with_past > least * context->scale[0] && with_y > least * context->scale[y];
}

/* Foreign first columns are levels if they move like levels, and hiding the gain costs little. */
static bwe_status try_levels(bwe_context *context, const bwe_dataset *data,
                             const bwe_training *training, bwe_error *err)
{
    if (!move_like_levels(context, data))
        return BWE_OK;
    bwe_context relative = *context;
    relative.x_level = relative.y_level = true;
    double absolute_loss, relative_loss;
    BWE_TRY(try_context(context, data, training, &absolute_loss, err));
    BWE_TRY(try_context(&relative, data, training, &relative_loss, err));
    if (relative_loss <= trial_margin * absolute_loss)
        *context = relative;
    return BWE_OK;
}

static bool has_level(const bwe_side *side)
{
    return (side->kind == BWE_KIND_LOWER_MFCC || side->kind == BWE_KIND_UPPER_MFCC) &&
           side->first == 0;
}

static bool may_have_level(const bwe_side *side)
{
    return side->dim && (side->kind == BWE_KIND_FOREIGN || has_level(side));
}

bwe_status bwe_context_fit(bwe_context *context, const bwe_dataset *data, bwe_levels levels,
                           const bwe_training *training, bwe_arena *arena, bwe_error *err)
{
    const bwe_layout *layout = &data->layout;
    if (layout->sampled)
        return bwe_fail(err, BWE_EMISMATCH,
                        "the training data holds sampled frames, but a network needs them in their "
                        "order; sample whole utterances with feat-copy -N");
    float *centre = BWE_NEW(arena, bwe_layout_width(layout), float);
    float *scale = BWE_NEW(arena, bwe_layout_width(layout), float);
    BWE_TRY(bwe_arena_check(arena, err));
    double frames;
    BWE_TRY(bwe_measure_columns(data, training->team, centre, scale, &frames, err));
    *context = (bwe_context){layout->x.dim, layout->y.dim, .centre = centre, .scale = scale};
    if (levels != BWE_LEVELS_AUTO || !layout->x.dim) {
        context->x_level = context->y_level = levels == BWE_LEVELS_YES && layout->x.dim;
        return BWE_OK;
    }
    const bool foreign = layout->x.kind == BWE_KIND_FOREIGN || layout->y.kind == BWE_KIND_FOREIGN;
    if (foreign)
        return may_have_level(&layout->x) && may_have_level(&layout->y)
                   ? try_levels(context, data, training, err)
                   : BWE_OK;
    context->x_level = has_level(&layout->x);
    context->y_level = context->x_level && has_level(&layout->y) && !layout->residual_of;
    return BWE_OK;
}

#include "model/detector.h"

enum { SPAN = 100 };

/* No one frame is trusted beyond these log odds. The average starts as if after speech. */
static const float most_log_odds = 6, first_log_odds = -2, averaging_rate = 0.04F;

bwe_context bwe_detector_context(const bwe_context *predictor)
{
    bwe_context context = *predictor;
    context.lookahead = 0;
    context.span = SPAN;
    return context;
}

bwe_status bwe_detector_save(const bwe_detector *detector, bwe_container *container, bwe_error *err)
{
    return detector->weights
               ? bwe_network_save(&detector->network, detector->weights, "detector", container, err)
               : BWE_OK;
}

bwe_status bwe_detector_load(bwe_detector *detector, const bwe_context *predictor,
                             const bwe_container *container, bwe_arena *arena, bwe_error *err)
{
    *detector = (bwe_detector){bwe_detector_context(predictor)};
    float *weights = NULL;
    if (bwe_container_has(container, "detector_1"))
        BWE_TRY(bwe_network_load(&detector->network, &weights,
                                 bwe_context_inputs(&detector->context), 1, 0, "detector",
                                 container, arena, err));
    detector->weights = weights;
    return BWE_OK;
}

bwe_detection bwe_detection_make(const bwe_detector *detector, bwe_arena *arena)
{
    return (bwe_detection){BWE_NEW(arena, bwe_context_state(&detector->context), float),
                           bwe_network_rows(&detector->network, 1, arena)};
}

float bwe_detect(const bwe_detector *detector, bwe_detection *detection, const float *x,
                 bool is_first)
{
    const bwe_network *network = &detector->network;
    (is_first ? bwe_context_begin : bwe_context_observe)(&detector->context, detection->context, x);
    bwe_context_write_inputs(&detector->context, detection->context,
                             detection->row + network->first_input);
    bwe_network_forward(network, detector->weights, detection->row, NULL, 1);
    const float log_odds = detection->row[network->first_output],
                before = is_first ? first_log_odds : detection->log_odds;
    detection->log_odds =
        before + averaging_rate * (bwe_clamp_magnitude(log_odds, most_log_odds) - before);
    return log_odds;
}

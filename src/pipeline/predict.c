/* Prediction as a filter, and the layout of its results. */
#include "bwekit/coding.h"

#include "model/kind.h"
#include "pipeline/filter.h"

static bwe_status create_state(const bwe_filter *filter, void **state, bwe_error *err)
{
    bwe_predictor *predictor;
    BWE_TRY(bwe_predictor_create(&predictor, filter->engine, err));
    *state = predictor;
    return BWE_OK;
}

static void destroy_state(void *state)
{
    bwe_predictor_destroy(state);
}

static size_t predict(void *state, const float *frames, size_t width, size_t count, float *results)
{
    return count ? bwe_predictor_push(state, frames, width, count, results)
                 : bwe_predictor_flush(state, results);
}

bwe_filter bwe_prediction_filter(const bwe_model *model, bwe_filter_job job)
{
    return (bwe_filter){.engine = model,
                        .job = job,
                        .has_memory = model->has_memory,
                        .lookahead = model->delay,
                        .result_width = model->y_dim,
                        .create_state = create_state,
                        .destroy_state = destroy_state,
                        .step = predict};
}

bwe_status bwe_prediction_layout(const bwe_model *model, const bwe_reader *reader,
                                 bwe_prediction what, bwe_layout *layout, bwe_error *err)
{
    const bwe_layout *input = bwe_reader_layout(reader);
    BWE_TRY(bwe_model_accepts(model, input, bwe_reader_name(reader), what == BWE_RESIDUAL, err));
    *layout = bwe_layout_only_y(bwe_model_layout(model));
    layout->hop_ms = input->hop_ms;
    layout->sampled = input->sampled;
    if (what == BWE_RESIDUAL)
        layout->residual_of = bwe_container_id(model->container);
    return BWE_OK;
}

bwe_status bwe_predict_stream(const bwe_model *model, bwe_reader *reader, bwe_prediction what,
                              bwe_writer *writer, bwe_pool *pool, uint64_t *frames, bwe_error *err)
{
    bwe_layout layout;
    BWE_TRY(bwe_prediction_layout(model, reader, what, &layout, err));
    const bwe_filter filter =
        bwe_prediction_filter(model, what == BWE_RESIDUAL ? BWE_SUBTRACT_PREDICTION : BWE_PREDICT);
    return bwe_filter_run(&filter, reader, writer, pool, frames, err);
}

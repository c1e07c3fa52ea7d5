#include "bwekit/predict.h"

#include "model/kind.h"
#include "model/spread.h"

typedef struct {
    const bwe_model *model;
    bwe_prediction what;
    size_t width;
    bwe_writer *writer;
} prediction;

void bwe_predict_span(bwe_predictor *predictor, const bwe_batch *batch, size_t width,
                      const bwe_span *span, float *estimates)
{
    const size_t seen = span->begins ? 0 : predictor->model->delay;
    const size_t due = bwe_predictor_push(predictor, batch->values + (span->first + seen) * width,
                                          width, span->frames + span->ahead - seen, estimates);
    if (span->ends)
        bwe_predictor_flush(predictor, estimates + due * predictor->model->y_dim);
}

static bwe_status create_state(void *context, void **state, bwe_error *err)
{
    bwe_predictor *predictor;
    BWE_TRY(bwe_predictor_create(&predictor, ((prediction *)context)->model, err));
    *state = predictor;
    return BWE_OK;
}

static void destroy_state(void *state)
{
    bwe_predictor_destroy(state);
}

static void process(void *context, void *state, const bwe_batch *batch, const bwe_span *span,
                    float *results)
{
    const prediction *job = context;
    const size_t y_dim = job->model->y_dim;
    float *result = results + span->first * y_dim;
    bwe_predict_span(state, batch, job->width, span, result);
    const float *y = batch->values + span->first * job->width + job->model->x_dim;
    for (size_t t = 0; job->what == BWE_RESIDUAL && t < span->frames; t++)
        for (size_t j = 0; j < y_dim; j++)
            result[t * y_dim + j] = y[t * job->width + j] - result[t * y_dim + j];
}

static bwe_status deliver(void *context, const bwe_batch *batch, const float *results,
                          bwe_error *err)
{
    return bwe_batch_write(batch, results, ((prediction *)context)->writer, err);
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
                              bwe_writer *writer, bwe_team *team, uint64_t *frames, bwe_error *err)
{
    bwe_layout layout;
    BWE_TRY(bwe_prediction_layout(model, reader, what, &layout, err));
    prediction job = {model, what, bwe_layout_width(bwe_reader_layout(reader)), writer};
    const bwe_filter filter = {.has_memory = model->has_memory,
                               .lookahead = model->delay,
                               .context = &job,
                               .create_state = create_state,
                               .destroy_state = destroy_state,
                               .process = process,
                               .result_width = model->y_dim,
                               .deliver = deliver};
    return bwe_filter_run(&filter, reader, team, frames, err);
}

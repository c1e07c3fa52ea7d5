/* The open-loop coder: a codebook quantizes y, or the residual of a model's prediction from x. */
#include "bwekit/model.h"
#include "bwekit/quantizer.h"
#include "codec/kind.h"
#include "dsp/lsf_order.h"
#include "model/kind.h"

#include <string.h>

enum { STEP_FRAMES = 512, STEP_VALUES = 1 << 14 };

typedef struct {
    bwe_coder coder;
    bwe_quantizer *quantizer;
    bwe_model *model;
} open_coder;

typedef struct {
    bwe_end end;
    bwe_predictor *predictor;
    bwe_search_state *search_state;
    size_t step; /* frames that it takes at once */
    /* A model with look-ahead gives its estimates late. Until then, an encoder keeps those frames'
     * y here, with any weights, and a decoder their decoded residuals. */
    float *waiting;
    size_t waiting_frames, waiting_width;
    float *estimates;
    size_t x_lead; /* in a decoder: the frames of x whose indices have not come */
} open_end;

static bwe_status check_pair(const open_coder *self, bwe_error *err)
{
    const bwe_coder *coder = &self->coder;
    const bwe_layout *trained = bwe_quantizer_layout(self->quantizer);
    const char *name = bwe_container_name(coder->container);
    const char *model_name = bwe_container_name(coder->model);
    if (!trained->residual_of)
        return bwe_fail_because(err, BWE_EMISMATCH, BWE_CAUSE_NOT_A_RESIDUAL,
                                "%s quantizes y itself, not the residual of %s", name, model_name);
    if (trained->residual_of != coder->code.model_id)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s quantizes the residual of model %08x, but %s is model %08x", name,
                        trained->residual_of, model_name, coder->code.model_id);
    bwe_layout residual = coder->code.layout;
    residual.residual_of = coder->code.model_id;
    return bwe_layout_match(trained, name, &residual, model_name, BWE_USES_Y, err);
}

static bwe_status open_parts(bwe_coder *coder, bwe_error *err)
{
    open_coder *self = (open_coder *)coder;
    BWE_TRY(bwe_quantizer_open(&self->quantizer, coder->container, err));
    if (coder->model) {
        BWE_TRY(bwe_model_open(&self->model, coder->model, err));
        coder->has_memory = bwe_model_has_memory(self->model);
        coder->delay = bwe_model_delay(self->model);
        coder->multiplications = bwe_model_multiplications(self->model);
        BWE_TRY(check_pair(self, err));
    }
    bwe_code_take_parts(&coder->code, bwe_quantizer_codebook(self->quantizer));
    return BWE_OK;
}

static void close_parts(bwe_coder *coder)
{
    bwe_quantizer_destroy(((open_coder *)coder)->quantizer);
    bwe_model_destroy(((open_coder *)coder)->model);
}

static const open_coder *coder_of(const bwe_end *end)
{
    return (const open_coder *)end->coder;
}

static bwe_status start(bwe_end *end, bwe_error *err)
{
    open_end *self = (open_end *)end;
    const open_coder *coder = coder_of(end);
    if (end->encodes)
        BWE_TRY(bwe_search_state_create(&self->search_state, coder->quantizer, err));
    if (!coder->model)
        return BWE_OK;
    self->step = bwe_min(end->block_frames, bwe_min(STEP_FRAMES, STEP_VALUES / end->coder->y_dim));
    const size_t values = (self->step + end->coder->delay) * end->coder->y_dim;
    const size_t vectors = end->is_weighted ? 2 : 1;
    self->waiting_width = vectors * end->coder->y_dim;
    self->waiting = BWE_NEW(&end->arena, vectors * values, float);
    self->estimates = BWE_NEW(&end->arena, values, float);
    BWE_TRY(bwe_arena_check(&end->arena, err));
    return bwe_predictor_create_for(&self->predictor, coder->model, self->step, err);
}

static void stop(bwe_end *end)
{
    bwe_search_state_destroy(((open_end *)end)->search_state);
    bwe_predictor_destroy(((open_end *)end)->predictor);
}

static size_t release_waiting(open_end *self, size_t frames)
{
    const size_t width = self->waiting_width;
    self->waiting_frames -= frames;
    memmove(self->waiting, self->waiting + frames * width,
            self->waiting_frames * width * sizeof(float));
    return frames;
}

static void quantize(open_end *self, const float *y, size_t stride, size_t frames,
                     uint32_t *indices)
{
    if (self->end.is_weighted)
        bwe_quantizer_encode_weighted(self->search_state, y, stride, y + self->end.coder->y_dim,
                                      stride, frames, indices);
    else
        bwe_quantizer_encode(self->search_state, y, stride, frames, indices);
}

static size_t encode_due(open_end *self, size_t due, uint32_t *indices)
{
    const size_t dim = self->end.coder->y_dim;
    for (size_t t = 0; t < due; t++)
        for (size_t j = 0; j < dim; j++)
            self->waiting[t * self->waiting_width + j] -= self->estimates[t * dim + j];
    quantize(self, self->waiting, self->waiting_width, due, indices);
    return release_waiting(self, due);
}

static size_t decode_due(open_end *self, size_t due, float *y)
{
    const bwe_coder *coder = self->end.coder;
    for (size_t i = 0; i < due * coder->y_dim; i++)
        y[i] = self->waiting[i] + self->estimates[i];
    for (size_t t = 0; bwe_layout_is_lsf(&coder->code.layout) && t < due; t++)
        bwe_order_lsfs(y + t * coder->y_dim, coder->y_dim);
    return release_waiting(self, due);
}

static size_t predict(open_end *self, const float *x, size_t stride, size_t first, size_t frames)
{
    return bwe_predictor_push(self->predictor, x ? x + first * stride : NULL, stride, frames,
                              self->estimates);
}

static size_t encode(bwe_end *end, const float *x, size_t x_stride, const float *y, size_t y_stride,
                     size_t frames, uint32_t *indices)
{
    open_end *self = (open_end *)end;
    if (!self->predictor) {
        quantize(self, y, y_stride, frames, indices);
        return frames;
    }
    const size_t width = self->waiting_width, step = self->step;
    size_t written = 0;
    for (size_t first = 0; first < frames; first += step) {
        const size_t count = bwe_min(step, frames - first);
        for (size_t t = 0; t < count; t++)
            memcpy(self->waiting + self->waiting_frames++ * width, y + (first + t) * y_stride,
                   width * sizeof *y);
        written += encode_due(self, predict(self, x, x_stride, first, count),
                              indices + written * end->coder->code.parts);
    }
    return written;
}

/* Decodes each run of frames that arrived. A lost frame takes the mean of the training data, or
 * with a model a residual of zero, which leaves the prediction. */
static void look_up(const open_coder *self, const uint32_t *indices, size_t frames, float *y)
{
    const bwe_code *code = &self->coder.code;
    const size_t dim = self->coder.y_dim;
    for (size_t first = 0, lost; first < frames; first = lost + 1) {
        for (lost = first; lost < frames && !bwe_frame_is_lost(code, indices, lost);)
            lost++;
        if (lost > first)
            bwe_quantizer_decode(self->quantizer, indices + first * code->parts, lost - first,
                                 y + first * dim);
        if (lost == frames)
            break;
        for (size_t j = 0; j < dim; j++)
            y[lost * dim + j] = self->model ? 0 : bwe_quantizer_mean(self->quantizer)[j];
        if (!self->model && bwe_layout_is_lsf(&code->layout))
            bwe_order_lsfs(y + lost * dim, dim);
    }
}

static void queue_residuals(open_end *self, const uint32_t *indices, size_t frames)
{
    look_up(coder_of(&self->end), indices, frames,
            self->waiting + self->waiting_frames * self->end.coder->y_dim);
    self->waiting_frames += frames;
}

static size_t decode(bwe_end *end, const float *x, size_t x_stride, const uint32_t *indices,
                     size_t frames, float *y)
{
    open_end *self = (open_end *)end;
    if (!self->predictor) {
        look_up(coder_of(end), indices, frames, y);
        return frames;
    }
    if (!x && end->coder->x_dim) {
        const size_t late = bwe_min(frames, self->x_lead);
        queue_residuals(self, indices, late);
        self->x_lead -= late;
        return 0;
    }
    const size_t dim = end->coder->y_dim, step = self->step;
    size_t written = 0;
    for (size_t first = 0; first < frames; first += step) {
        const size_t count = bwe_min(step, frames - first);
        const size_t ahead = indices ? 0 : bwe_min(count, end->coder->delay - self->x_lead);
        self->x_lead += ahead;
        queue_residuals(self, indices ? indices + first * end->coder->code.parts : NULL,
                        count - ahead);
        written += decode_due(self, predict(self, x, x_stride, first, count), y + written * dim);
    }
    return written;
}

static size_t flush(bwe_end *end, uint32_t *indices, float *y)
{
    open_end *self = (open_end *)end;
    const size_t due = self->predictor ? bwe_predictor_flush(self->predictor, self->estimates) : 0;
    if (due == 0)
        return 0;
    queue_residuals(self, NULL, self->x_lead);
    self->x_lead = 0;
    return end->encodes ? encode_due(self, due, indices) : decode_due(self, due, y);
}

const bwe_coder_kind bwe_open_loop_kind = {
    .type = "codebook",
    .takes_model = true,
    .takes_weights = true,
    .coder_bytes = sizeof(open_coder),
    .end_bytes = sizeof(open_end),
    .open = open_parts,
    .start = start,
    .close = close_parts,
    .stop = stop,
    .encode = encode,
    .decode = decode,
    .flush = flush,
};

#include "codec/live.h"

#include "kernels/analysis.h"

#include <math.h>

/* Analyses as the envelope was analysed, with the defaults where that is unknown. */
static bwe_status match_analysis(bwe_live *self, const bwe_layout *layout, const char *name,
                                 unsigned uses, bwe_error *err)
{
    if (layout->residual_of)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: its y is a residual; the envelope itself is needed", name);
    const bwe_layout needed = uses & BWE_USES_X ? *layout : bwe_layout_only_y(layout);
    bwe_mfcc_settings settings = bwe_mfcc_settings_of(&needed);
    if (!needed.x.dim && settings.low_hz >= settings.split_hz)
        settings.low_hz = 0;
    bwe_error cause;
    const bwe_status status = bwe_analyser_create_mfcc(&self->analyser, &settings, &cause);
    if (status != BWE_OK)
        return bwe_fail(err, status == BWE_EINVAL ? BWE_EDATA : status, "%s: %s", name,
                        cause.message);
    return bwe_layout_match(layout, name, bwe_analyser_layout(self->analyser),
                            "what synthesis needs", uses, err);
}

/* A frame completes the upper band up to its centre, or up to a block earlier if the blocks do not
 * fall on the centres. The last block reads the lower band for another block's hop, where it must
 * be final. */
static void plan_packets(bwe_live *self, int core_rate)
{
    const size_t factor = self->filter.factor, block_hop = self->synthesis.block_hop;
    const size_t hop = bwe_analyser_hop(self->analyser),
                 window = bwe_analyser_window(self->analyser);
    size_t frames = 1;
    while (frames * hop % factor)
        frames++;
    self->frame_hops = bwe_divide_up(
        bwe_max(window, window / 2 + block_hop + self->filter.half_length * factor), hop);
    self->format =
        (bwe_live_format){core_rate,
                          bwe_analyser_rate(self->analyser),
                          frames * hop / factor,
                          frames * hop,
                          frames,
                          window,
                          self->coder ? frames * bwe_code_bits(bwe_coder_code(self->coder)) : 0,
                          (self->frame_hops + self->lookahead) * hop - window / 2 +
                              (hop % block_hop ? block_hop - 1 : 0)};
}

static bwe_status complete(bwe_live *self, const bwe_layout *layout, const char *name,
                           int core_rate, bwe_error *err)
{
    const bool reads_x = layout->x.dim && (self->coder || self->model);
    BWE_TRY(match_analysis(
        self, layout, name,
        BWE_USES_Y | BWE_USES_TIME * !(self->coder || self->model) | BWE_USES_X * reads_x, err));
    const bwe_side *y = &bwe_analyser_layout(self->analyser)->y;
    if (core_rate < BWE_LEAST_CORE_RATE || core_rate < 2 * y->low_hz ||
        y->rate % (uint32_t)core_rate)
        return bwe_fail(err, BWE_EMISMATCH,
                        "%s: has a lower band up to %u Hz and a rate of %u Hz, which audio at %d "
                        "Hz cannot be extended to",
                        name, y->low_hz, y->rate, core_rate);
    self->filter = bwe_upsampling_filter_make(core_rate, y->rate / (uint32_t)core_rate, y->low_hz,
                                              &self->arena);
    BWE_TRY(bwe_synthesis_tables_make(&self->synthesis, self->analyser, &self->arena, err));
    plan_packets(self, core_rate);
    return BWE_OK;
}

static bwe_status open_predictor(bwe_live *self, const bwe_container *codebook,
                                 const bwe_container *model, bwe_error *err)
{
    BWE_TRY(codebook ? bwe_coder_open(&self->coder, codebook, model, err)
                     : bwe_model_open(&self->model, model, err));
    self->lookahead = codebook ? bwe_coder_delay(self->coder) : bwe_model_delay(self->model);
    return BWE_OK;
}

static bwe_status create(bwe_live **out, const bwe_container *codebook, const bwe_container *model,
                         const bwe_layout *layout, const char *name, int core_rate, bwe_error *err)
{
    bwe_arena arena = {.is_compact = true};
    bwe_live *self = *out = BWE_NEW(&arena, 1, bwe_live);
    if (!self)
        return bwe_fail_memory(err);
    self->arena = arena;
    bwe_status status = codebook || model ? open_predictor(self, codebook, model, err) : BWE_OK;
    if (status == BWE_OK)
        status = complete(self, layout, name, core_rate, err);
    if (status != BWE_OK) {
        bwe_live_destroy(self);
        *out = NULL;
    }
    return status;
}

bwe_status bwe_live_open(bwe_live **out, const bwe_container *codebook, const bwe_container *model,
                         int core_rate, bwe_error *err)
{
    *out = NULL;
    const bwe_container *defining = model ? model : codebook;
    if (!defining)
        return bwe_fail(err, BWE_EINVAL, "a call needs a model or a coder");
    return create(out, codebook, model, bwe_container_layout(defining),
                  bwe_container_name(defining), core_rate, err);
}

bwe_status bwe_live_open_envelope(bwe_live **out, const bwe_layout *layout, const char *name,
                                  int core_rate, bwe_error *err)
{
    return create(out, NULL, NULL, layout, name, core_rate, err);
}

void bwe_live_destroy(bwe_live *live)
{
    if (!live)
        return;
    bwe_coder_destroy(live->coder);
    bwe_model_destroy(live->model);
    bwe_analyser_destroy(live->analyser);
    bwe_arena_release(&live->arena);
}

const bwe_live_format *bwe_live_describe(const bwe_live *live)
{
    return &live->format;
}

size_t bwe_live_delay(const bwe_live *live)
{
    return live->format.delay;
}

bwe_front_end bwe_front_end_make(const bwe_live *live, size_t length, bwe_arena *arena)
{
    const size_t analysed =
        (live->frame_hops + live->format.frames - 1) * bwe_analyser_hop(live->analyser);
    return (bwe_front_end){live,
                           bwe_upsampler_make(&live->filter, live->format.core_samples,
                                              bwe_max(length, analysed), arena),
                           NULL, live->frame_hops - 1,
                           BWE_NEW(arena, bwe_analyser_scratch(live->analyser), float)};
}

void bwe_take_samples(const int16_t *integers, const float *restrict floats, size_t count,
                      float *restrict to)
{
    if (integers)
        bwe_analysis()->pcm16_to_float(integers, count, to);
    for (size_t t = 0; floats && t < count; t++)
        to[t] = fabsf(floats[t]) <= BWE_MAX_SAMPLE ? floats[t] : 0;
}

size_t bwe_front_end_push(bwe_front_end *front, const int16_t *integers, const float *floats)
{
    const bwe_live_format *format = &front->live->format;
    bwe_take_samples(integers, floats, format->core_samples, front->upsampler.input);
    front->end = bwe_upsample(&front->upsampler);
    const size_t waited = bwe_min(front->hops_to_wait, format->frames);
    front->hops_to_wait -= waited;
    return format->frames - waited;
}

void bwe_front_end_analyse(const bwe_front_end *front, const float *end, size_t age, float *frame)
{
    const bwe_live *live = front->live;
    bwe_analyse(live->analyser, end - (live->frame_hops + age) * bwe_analyser_hop(live->analyser),
                1, frame, front->scratch);
}

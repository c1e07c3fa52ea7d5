/* The two ends of the closed-loop coder. An encoder is a decoder that also chooses the indices. */
#include "codec/kind.h"
#include "codec/loop.h"
#include "vq/order.h"

#include <string.h>

enum { WEIGHTED_FRAMES = 64 }; /* at a time */

typedef struct {
    bwe_coder coder;
    bwe_loop loop;
} closed_coder;

typedef struct {
    bwe_end end;
    bwe_loop_end loop;
} closed_end;

bwe_loop_end bwe_loop_end_start(const bwe_loop *loop, bool encodes, bwe_arena *arena)
{
    const size_t dim = loop->dim;
    return (bwe_loop_end){
        .state = BWE_NEW(arena, bwe_context_state(&loop->context), float),
        .memory = BWE_NEW(arena, bwe_memory_size(loop), float),
        .row = bwe_network_rows(&loop->network, 1, arena),
        .spread = BWE_NEW(arena, dim, float),
        .word = BWE_NEW(arena, loop->width, float),
        .target = BWE_NEW(arena, dim, float),
        .weights = encodes ? BWE_NEW(arena, (WEIGHTED_FRAMES * dim), float) : NULL,
        .searcher = encodes ? bwe_loop_searcher_start(loop, arena) : (bwe_loop_searcher){0}};
}

/* Returns the network's outputs for frame t. */
static const float *forecast(const bwe_loop *loop, bwe_loop_end *end, const float *x, size_t stride,
                             size_t t)
{
    const bwe_context *context = &loop->context;
    if (context->x_dim)
        (end->begun ? bwe_context_observe : bwe_context_begin)(context, end->state, x + t * stride);
    if (!end->begun)
        memset(end->memory, 0, bwe_memory_size(loop) * sizeof(float));
    end->begun = true;
    float *inputs = end->row + loop->network.first_input;
    bwe_context_describe(context, end->state, inputs);
    memcpy(inputs + bwe_context_inputs(context), end->memory,
           bwe_memory_size(loop) * sizeof(float));
    bwe_network_forward(&loop->network, loop->parameters, end->row, NULL, 1);
    const float *outputs = end->row + loop->network.first_output;
    bwe_loop_spread(loop, outputs, end->spread);
    return outputs;
}

/* NULL indices are a lost frame, and y may be NULL. */
static void settle(const bwe_loop *loop, bwe_loop_end *end, const uint32_t *indices, float *y)
{
    const bwe_context *context = &loop->context;
    if (indices)
        bwe_loop_sum_words(loop, indices, end->word);
    else
        memset(end->word, 0, loop->width * sizeof(float));
    bwe_loop_place(loop, end->row + loop->network.first_output, end->spread, end->word,
                   end->target);
    bwe_memory_observe(loop, end->memory, end->state, end->target, end->word);
    if (!y)
        return;
    bwe_context_from_target(context, bwe_context_level(context, end->state), end->target, y);
    if (bwe_layout_is_lsf(&loop->layout))
        bwe_order_lsfs(y, loop->dim);
}

void bwe_loop_encode(const bwe_loop *loop, bwe_loop_end *end, const float *x, size_t x_stride,
                     const float *y, size_t y_stride, size_t frames, uint32_t *indices,
                     float *decoded)
{
    const bwe_context *context = &loop->context;
    for (size_t t = 0; t < frames; t++, y += y_stride, indices += loop->book.parts) {
        if (t % WEIGHTED_FRAMES == 0)
            bwe_loop_weights(loop, y, y_stride, bwe_min(WEIGHTED_FRAMES, frames - t), end->weights);
        const float *outputs = forecast(loop, end, x, x_stride, t);
        bwe_context_to_target(context, bwe_context_level(context, end->state), y, end->target);
        bwe_loop_search(loop, &end->searcher, outputs, end->spread, end->target,
                        end->weights + t % WEIGHTED_FRAMES * loop->dim, indices);
        settle(loop, end, indices, decoded ? decoded + t * loop->dim : NULL);
    }
}

const bwe_loop *bwe_coder_loop(const bwe_coder *coder)
{
    return coder->kind == &bwe_closed_loop_kind ? &((const closed_coder *)coder)->loop : NULL;
}

static bwe_status open_file(bwe_coder *coder, bwe_error *err)
{
    bwe_loop *loop = &((closed_coder *)coder)->loop;
    BWE_TRY(bwe_loop_load(loop, coder->container, &coder->arena, err));
    coder->code.parts = (uint32_t)loop->book.parts;
    for (size_t p = 0; p < loop->book.parts; p++)
        coder->code.size[p] = (uint32_t)loop->book.part[p].size;
    coder->has_memory = true;
    coder->multiplications = bwe_network_weights(&loop->network);
    return BWE_OK;
}

static bwe_status start(bwe_end *end, bwe_error *err)
{
    ((closed_end *)end)->loop =
        bwe_loop_end_start(bwe_coder_loop(end->coder), end->encodes, &end->arena);
    return bwe_arena_check(&end->arena, err);
}

static size_t encode(bwe_end *end, const float *x, size_t x_stride, const float *y, size_t y_stride,
                     size_t frames, uint32_t *indices)
{
    bwe_loop_encode(bwe_coder_loop(end->coder), &((closed_end *)end)->loop, x, x_stride, y,
                    y_stride, frames, indices, NULL);
    return frames;
}

static size_t decode(bwe_end *end, const float *x, size_t x_stride, const uint32_t *indices,
                     size_t frames, float *y)
{
    const bwe_loop *loop = bwe_coder_loop(end->coder);
    bwe_loop_end *self = &((closed_end *)end)->loop;
    for (size_t t = 0; t < frames; t++, indices += loop->book.parts) {
        forecast(loop, self, x, x_stride, t);
        settle(loop, self, bwe_frame_is_lost(&end->coder->code, indices) ? NULL : indices,
               y + t * loop->dim);
    }
    return frames;
}

static size_t flush(bwe_end *end, uint32_t *indices, float *y)
{
    (void)indices;
    (void)y;
    ((closed_end *)end)->loop.begun = false;
    return 0;
}

const bwe_coder_kind bwe_closed_loop_kind = {
    .type = "pvq",
    .coder_bytes = sizeof(closed_coder),
    .end_bytes = sizeof(closed_end),
    .open = open_file,
    .start = start,
    .encode = encode,
    .decode = decode,
    .flush = flush,
};

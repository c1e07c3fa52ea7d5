/* The encoder and the decoder of the closed-loop coder. The encoder runs the decoder's own steps,
 * so that both predict from the same past, and in between it chooses the indices. */
#include "codec/kind.h"
#include "codec/loop.h"
#include "dsp/lsf_order.h"

#include <string.h>

/* The weights of LSFs are computed for this many frames at once, to fill the vector kernels. */
enum { WEIGHTED_FRAMES = 64 };

typedef struct {
    bwe_coder coder;
    bwe_loop loop;
} closed_coder;

typedef struct {
    bwe_end end;
    const bwe_loop *loop;
    bool begun;            /* whether the utterance has had a frame */
    float *state, *memory; /* the context of x, and the decoder's memory */
    float *row;            /* the network's activations */
    float *scales, *codeword, *target;
    float *weights;               /* only in an encoder */
    bwe_loop_search_state search; /* likewise */
} closed_end;

const bwe_loop *bwe_coder_loop(const bwe_coder *coder)
{
    return coder->kind == &bwe_closed_loop_kind ? &((const closed_coder *)coder)->loop : NULL;
}

static bwe_status open_coder(bwe_coder *coder, bwe_error *err)
{
    bwe_loop *loop = &((closed_coder *)coder)->loop;
    BWE_TRY(bwe_loop_load(loop, coder->container, &coder->arena, err));
    bwe_code_take_parts(&coder->code, &loop->codebook);
    coder->has_memory = true;
    coder->multiplications = bwe_network_weights(&loop->network);
    return BWE_OK;
}

static bwe_status start(bwe_end *end, bwe_error *err)
{
    closed_end *self = (closed_end *)end;
    bwe_arena *arena = &end->arena;
    const bwe_loop *loop = self->loop = &((const closed_coder *)end->coder)->loop;
    self->state = BWE_NEW(arena, bwe_context_state(&loop->context), float);
    self->memory = BWE_NEW(arena, bwe_memory_size(loop), float);
    self->row = bwe_network_rows(&loop->network, 1, arena);
    self->scales = BWE_NEW(arena, loop->dim, float);
    self->codeword = BWE_NEW(arena, loop->width, float);
    self->target = BWE_NEW(arena, loop->dim, float);
    if (end->encodes) {
        self->weights = BWE_NEW(arena, (WEIGHTED_FRAMES * loop->dim), float);
        self->search = bwe_layout_is_lsf(&loop->layout) ? bwe_loop_rescoring_reserve(loop, arena)
                                                        : bwe_loop_search_reserve(loop, arena);
    }
    return bwe_arena_check(arena, err);
}

/* Runs the network for frame t, which leaves its predictive distribution in the row and the scales.
 */
static void predict(closed_end *self, const float *x, size_t stride, size_t t)
{
    const bwe_loop *loop = self->loop;
    const bwe_context *context = &loop->context;
    const size_t memory_bytes = bwe_memory_size(loop) * sizeof(float);
    if (context->x_dim)
        (self->begun ? bwe_context_observe : bwe_context_begin)(context, self->state,
                                                                x + t * stride);
    if (!self->begun)
        memset(self->memory, 0, memory_bytes);
    self->begun = true;
    float *inputs = self->row + loop->network.first_input;
    bwe_context_write_inputs(context, self->state, inputs);
    memcpy(inputs + bwe_context_inputs(context), self->memory, memory_bytes);
    bwe_network_forward(&loop->network, loop->parameters, self->row, NULL, 1);
    bwe_loop_scales(loop, self->row + loop->network.first_output, self->scales);
}

/* Decodes the frame into the target, and adds it to the memory. NULL indices mean a lost frame,
 * which takes the zero codeword and so the predicted mean. */
static void reconstruct(closed_end *self, const uint32_t *indices)
{
    const bwe_loop *loop = self->loop;
    if (indices)
        bwe_loop_sum_codewords(loop, indices, self->codeword);
    else
        memset(self->codeword, 0, loop->width * sizeof(float));
    bwe_loop_reconstruct(loop, self->row + loop->network.first_output, self->scales, self->codeword,
                         self->target);
    bwe_memory_observe(loop, self->memory, self->state, self->target, self->codeword);
}

static void write_decoded(const closed_end *self, float *y)
{
    const bwe_context *context = &self->loop->context;
    bwe_context_from_target(context, bwe_context_level(context, self->state), self->target, y);
    if (bwe_layout_is_lsf(&self->loop->layout))
        bwe_order_lsfs(y, self->loop->dim);
}

static size_t encode_and_decode(bwe_end *end, const float *x, size_t x_stride, const float *y,
                                size_t y_stride, size_t frames, uint32_t *indices, float *decoded)
{
    closed_end *self = (closed_end *)end;
    const bwe_loop *loop = self->loop;
    const bwe_context *context = &loop->context;
    for (size_t t = 0; t < frames; t++, y += y_stride, indices += loop->codebook.parts) {
        if (t % WEIGHTED_FRAMES == 0)
            bwe_loop_weights(loop, y, y_stride, bwe_min(WEIGHTED_FRAMES, frames - t),
                             self->weights);
        predict(self, x, x_stride, t);
        bwe_context_to_target(context, bwe_context_level(context, self->state), y, self->target);
        const float *weights = self->weights + t % WEIGHTED_FRAMES * loop->dim;
        bwe_loop_search(loop, &self->search, self->row + loop->network.first_output, self->scales,
                        self->target, weights, indices);
        if (bwe_layout_is_lsf(&loop->layout))
            bwe_loop_rescore(loop, &self->search, y, weights, indices);
        reconstruct(self, indices);
        if (decoded)
            write_decoded(self, decoded + t * loop->dim);
    }
    return frames;
}

static size_t encode(bwe_end *end, const float *x, size_t x_stride, const float *y, size_t y_stride,
                     size_t frames, uint32_t *indices)
{
    return encode_and_decode(end, x, x_stride, y, y_stride, frames, indices, NULL);
}

static size_t decode(bwe_end *end, const float *x, size_t x_stride, const uint32_t *indices,
                     size_t frames, float *y)
{
    closed_end *self = (closed_end *)end;
    const bwe_loop *loop = self->loop;
    for (size_t t = 0; t < frames; t++, y += loop->dim) {
        predict(self, x, x_stride, t);
        reconstruct(self, bwe_frame_is_lost(&end->coder->code, indices, t)
                              ? NULL
                              : indices + t * loop->codebook.parts);
        write_decoded(self, y);
    }
    return frames;
}

static size_t flush(bwe_end *end, uint32_t *indices, float *y)
{
    (void)indices;
    (void)y;
    ((closed_end *)end)->begun = false;
    return 0;
}

const bwe_coder_kind bwe_closed_loop_kind = {
    .type = "pvq",
    .coder_bytes = sizeof(closed_coder),
    .end_bytes = sizeof(closed_end),
    .open = open_coder,
    .start = start,
    .encode = encode,
    .decode = decode,
    .encode_and_decode = encode_and_decode,
    .flush = flush,
};

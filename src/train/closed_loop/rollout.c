#include "train/closed_loop/rollout.h"

#include "parallel/parallel.h"
#include "train/checkpoint.h"

#include <string.h>

/* If y is a cepstrum with a level (the context's y_level), a lane in training draws a random offset
 * of this deviation whenever it starts afresh, and adds it to its targets, as another microphone
 * would. The network must then find a speaker's upper band in its memory of decoded frames, and
 * cannot store it in its weights. */
static const float channel_offset = 0.12F;

/* On a steady sound the best prediction of LSFs is nearly the last frame, and a decoder that learns
 * so keeps an error for as long as the sound lasts. In training, the network therefore sees that
 * frame with noise of this deviation, and learns to lean on it less. */
static const float feedback_noise = 0.17F;

/* Targets get noise of this deviation in the likelihood, so that no scale collapses to zero. */
static const float dither = 0.03F;

/* The gradient of the distortion is mostly quantization noise, so the likelihood stays in the loss.
 */
static const float likelihood_weight = 1.2F;

/* A corrupted decoder gets a new error when its gap g is under this, or after this many frames. The
 * corrupted lanes thus spend most of their time where errors are slow to fade. */
static const float recovered_gap = 0.05F;
enum { LONGEST_RECOVERY = 100, LOST_ONE_IN = 4 };

struct bwe_rollout_workspace {
    bwe_loop loop;      /* with the parameters of this step */
    float *y, *weights; /* of each clean decoder of the group */
    float *target, *codeword, *wrong_codeword, *whitened;
    bwe_decoding clean, corrupted;
    bwe_loop_search_state search;
};

static float *memory_of(const bwe_rollout *self, size_t lane)
{
    return self->memories + lane * bwe_memory_size(self->loop);
}

static bwe_random *random_of(bwe_rollout *self, size_t lane)
{
    return &self->batch.cursors[lane].random;
}

/* Uniform, with mean 0 and variance 1. */
static float unit_noise(bwe_random *random)
{
    return (float)(int32_t)bwe_random_bits(random) * 0x1p-31F * 1.7320508F;
}

static void add_noise(float *values, size_t count, float deviation, bwe_random *random)
{
    for (size_t j = 0; j < count; j++)
        values[j] += deviation * unit_noise(random);
}

static bool rescores(const bwe_rollout *self)
{
    return self->searches_as_encoder && bwe_layout_is_lsf(&self->loop->layout);
}

static void reserve_workspace(const bwe_rollout *self, bwe_rollout_workspace *work,
                              bwe_arena *arena)
{
    const bwe_loop *loop = self->loop;
    work->loop = *loop;
    work->y = BWE_NEW(arena, (BWE_ROLLOUT_LANES * loop->dim), float);
    work->weights = BWE_NEW(arena, (BWE_ROLLOUT_LANES * loop->dim), float);
    if (!self->searches_as_encoder)
        work->loop.codebook.survivors = bwe_min(loop->codebook.survivors, BWE_TRAINING_SURVIVORS);
    work->search = rescores(self) ? bwe_loop_rescoring_reserve(&work->loop, arena)
                                  : bwe_loop_search_reserve(&work->loop, arena);
    float **vectors[] = {&work->target,
                         &work->codeword,
                         &work->wrong_codeword,
                         &work->whitened,
                         &work->clean.scales,
                         &work->clean.decoded,
                         &work->clean.gradient,
                         &work->corrupted.scales,
                         &work->corrupted.decoded,
                         &work->corrupted.gradient};
    for (size_t i = 0; i < BWE_COUNT(vectors); i++)
        *vectors[i] = BWE_NEW(arena, loop->width, float);
}

bwe_status bwe_rollout_start(bwe_rollout *self, const bwe_dataset *data,
                             const bwe_segments *segments, const bwe_training *training,
                             size_t number, bwe_arena *arena, bwe_error *err)
{
    const bwe_loop *loop = self->loop;
    double bits = 0;
    for (size_t p = 0; p < loop->codebook.parts; p++)
        bits += log2((double)loop->codebook.part[p].size);
    self->bits = (float)(self->mean_bits > 0 ? self->mean_bits : bits);
    self->batch = (bwe_minibatch){data, segments, &loop->context};
    bwe_minibatch_start(&self->batch, training->seed, number * BWE_LANES, arena);
    self->is_in_order = false;
    memset(self->lanes, 0, sizeof self->lanes);
    self->memories = BWE_NEW(arena, (BWE_LANES * bwe_memory_size(loop)), float);
    self->indices = BWE_NEW(arena, (BWE_LANES * loop->codebook.parts), uint32_t);
    self->results = BWE_NEW(arena, (2 * BWE_LANES * loop->width), float);
    const size_t workers = bwe_min(BWE_ROLLOUT_GROUPS, (size_t)bwe_pool_threads(training->pool));
    self->workspaces = BWE_NEW(arena, workers, bwe_rollout_workspace);
    for (size_t w = 0; self->workspaces && w < workers; w++)
        reserve_workspace(self, &self->workspaces[w], arena);
    return bwe_arena_check(arena, err);
}

bwe_status bwe_rollout_register(bwe_rollout *self, const bwe_training *training, bwe_error *err)
{
    BWE_TRY(bwe_minibatch_register(&self->batch, training, err));
    BWE_TRY(bwe_checkpoint_register(training, "lanes", self->lanes, sizeof self->lanes, err));
    return bwe_checkpoint_register(training, "memories", self->memories,
                                   BWE_LANES * bwe_memory_size(self->loop) * sizeof(float), err);
}

/* Copies a lane's memory to the network's inputs. A seed other than 0 adds the feedback noise. */
static void write_memory(const bwe_rollout *self, size_t lane, uint64_t noise_seed, float *inputs)
{
    memcpy(inputs, memory_of(self, lane), bwe_memory_size(self->loop) * sizeof *inputs);
    if (noise_seed)
        add_noise(bwe_memory_last_lsfs(inputs), self->loop->dim, feedback_noise,
                  &(bwe_random){noise_seed});
}

/* As bwe_lane_advance. A lane that has not begun has its first frame in `end`. */
static bool advance_in_order(bwe_minibatch *batch, size_t lane)
{
    bwe_cursor *cursor = &batch->cursors[lane];
    if (cursor->at + 1 < cursor->end)
        return bwe_lane_advance(batch, lane);
    const bwe_segment *segments = batch->segments->segment;
    cursor->at = cursor->end;
    if (cursor->at == segments[cursor->segment].end) {
        cursor->segment = (cursor->segment + 1) % batch->segments->count;
        cursor->at = segments[cursor->segment].first;
    }
    cursor->end = segments[cursor->segment].end;
    bwe_context_begin(batch->context, bwe_lane_state(batch, lane),
                      bwe_frame_of(batch->data, cursor->at));
    return true;
}

void bwe_rollout_fill(bwe_rollout *self, size_t first, bool augment, float *rows)
{
    const bwe_loop *loop = self->loop;
    const size_t stride = loop->network.stride, x_inputs = bwe_context_inputs(&loop->context);
    const size_t memory_bytes = bwe_memory_size(loop) * sizeof(float);
    float *inputs = rows + loop->network.first_input;
    for (size_t lane = first; lane < first + bwe_clean_lanes(self); lane++, inputs += stride) {
        const bool begins =
            (self->is_in_order ? advance_in_order : bwe_lane_advance)(&self->batch, lane);
        if (begins) {
            memset(memory_of(self, lane), 0, memory_bytes);
            self->lanes[lane].offset_seed =
                augment && loop->context.y_level ? bwe_random_bits(random_of(self, lane)) : 0;
        }
        bwe_lane_inputs(&self->batch, lane, augment, inputs);
        /* A corrupted decoder gets the same noise, so that its gap comes from the error alone. */
        const uint64_t noise_seed = augment && loop->memory_form == BWE_MEMORY_LSFS
                                        ? bwe_random_bits(random_of(self, lane))
                                        : 0;
        write_memory(self, lane, noise_seed, inputs + x_inputs);
        if (lane - first >= self->corrupted_lanes)
            continue;

        const size_t partner = lane + bwe_clean_lanes(self);
        float *partner_inputs = inputs + bwe_clean_lanes(self) * stride;
        if (begins)
            self->lanes[partner].frames_since_error = 0;
        if (self->lanes[partner].frames_since_error == 0)
            memcpy(memory_of(self, partner), memory_of(self, lane), memory_bytes);
        memcpy(partner_inputs, inputs, x_inputs * sizeof *inputs);
        write_memory(self, partner, noise_seed, partner_inputs + x_inputs);
    }
}

/* Reconstructs the codeword, and adds the frame to the memory of `lane`. The context of x is always
 * that of the clean decoder. */
static void decode_frame(bwe_rollout *self, size_t lane, size_t clean_lane, bwe_decoding *frame,
                         const float *codeword)
{
    bwe_loop_reconstruct(self->loop, frame->outputs, frame->scales, codeword, frame->decoded);
    bwe_memory_observe(self->loop, memory_of(self, lane), bwe_lane_state(&self->batch, clean_lane),
                       frame->decoded, codeword);
}

/* The Gaussian test channel of rate-distortion theory: a column z of unit variance that is coded
 * with the error d becomes (1 - d) z plus noise of variance d (1 - d). All columns get the same
 * weighted error, which is 1.5 times (1.8 dB over) the bound for this many bits. As in reverse
 * water-filling, a column whose weight is under that error gets no bits; those that it frees are
 * not shared out again. z is limited to 3, since a codebook has no codewords further out. */
static void imitate_quantizer(const bwe_rollout *self, bwe_random *random, const float *whitened,
                              const float *weights, float *restrict codeword)
{
    const size_t dim = self->loop->dim;
    float log_weights = 0;
    for (size_t j = 0; j < dim; j++)
        log_weights += log2f(weights[j]);
    const float water_level = 1.5F * exp2f((log_weights - 2 * self->bits) / (float)dim);
    for (size_t j = 0; j < dim; j++) {
        const float error = water_level < weights[j] ? water_level / weights[j] : 1;
        codeword[j] = (1 - error) * bwe_clamp_magnitude(whitened[j], 3) +
                      sqrtf(error * (1 - error)) * unit_noise(random);
    }
}

static double step_without_codebook(bwe_rollout *self, bwe_rollout_workspace *work, size_t lane,
                                    const float *weights)
{
    const bwe_loop *loop = &work->loop;
    float *whitened = bwe_lane_results(self, lane), *whitened_weights = whitened + loop->width;
    add_noise(work->target, loop->dim, dither, random_of(self, lane));
    const double bits = bwe_likelihood_loss(loop, &work->clean, work->target, 1, whitened);
    bwe_whitened_weights(loop, &work->clean, weights, whitened_weights);
    imitate_quantizer(self, random_of(self, lane), whitened, whitened_weights, work->codeword);
    decode_frame(self, lane, lane, &work->clean, work->codeword);
    return bits;
}

static void draw_indices(const bwe_rollout *self, bwe_random *random, uint32_t *indices)
{
    const bwe_codebook *codebook = &self->loop->codebook;
    for (size_t p = 0, first = 0; p < codebook->parts; first += codebook->part[p++].size) {
        const size_t size = codebook->part[p].size;
        if (!self->frequencies) {
            indices[p] = (uint32_t)bwe_random_below(random, size);
            continue;
        }
        double left = 0;
        for (size_t k = 0; k < size; k++)
            left += self->frequencies[first + k];
        left *= bwe_random_uniform(random);
        for (indices[p] = 0; indices[p] + 1 < size; indices[p]++)
            if ((left -= self->frequencies[first + indices[p]]) < 0)
                break;
    }
}

/* Steps the corrupted decoder that is paired with a clean one, and returns L_recovery. */
static double step_corrupted(bwe_rollout *self, bwe_rollout_workspace *work, size_t clean_lane,
                             const float *weights)
{
    const bwe_loop *loop = &work->loop;
    const size_t lane = clean_lane + bwe_clean_lanes(self),
                 apart = bwe_clean_lanes(self) * loop->network.stride;
    size_t *frames_since_error = &self->lanes[lane].frames_since_error;
    bwe_decoding *frame = &work->corrupted;
    frame->outputs = work->clean.outputs + apart;
    frame->deltas = work->clean.deltas + apart;
    bwe_loop_scales(loop, frame->outputs, frame->scales);
    if (*frames_since_error == 0) { /* the error: random indices, or now and then a lost frame */
        uint32_t indices[BWE_MAX_PARTS];
        draw_indices(self, random_of(self, lane), indices);
        bwe_loop_sum_codewords(loop, indices, work->wrong_codeword);
        if (bwe_random_below(random_of(self, lane), LOST_ONE_IN) == 0)
            memset(work->wrong_codeword, 0, loop->width * sizeof(float));
        decode_frame(self, lane, clean_lane, frame, work->wrong_codeword);
        *frames_since_error = 1;
        return 0;
    }
    decode_frame(self, lane, clean_lane, frame, work->codeword);
    float gap;
    const double loss = bwe_recovery_loss(loop, self->settings, *frames_since_error, &work->clean,
                                          frame, weights, &gap);
    bwe_backpropagate_to_outputs(loop, frame, work->codeword, frame->decoded);
    const bool is_over = gap < recovered_gap || *frames_since_error == LONGEST_RECOVERY;
    *frames_since_error = is_over ? 0 : *frames_since_error + 1;
    return loss;
}

/* The codewords learn from L_distortion alone, and the network from all three losses. */
static double step_with_codebook(bwe_rollout *self, bwe_rollout_workspace *work, size_t lane,
                                 const float *weights)
{
    const bwe_loop *loop = &work->loop;
    bwe_decoding *frame = &work->clean;
    uint32_t *indices = self->indices + lane * loop->codebook.parts;
    bwe_loop_search(loop, &work->search, frame->outputs, frame->scales, work->target, weights,
                    indices);
    if (rescores(self))
        bwe_loop_rescore(loop, &work->search, bwe_lane_y(&self->batch, lane), weights, indices);
    bwe_loop_sum_codewords(loop, indices, work->codeword);
    decode_frame(self, lane, lane, frame, work->codeword);

    double loss = bwe_distortion_loss(loop, self->settings, frame, work->target, weights);
    bwe_backpropagate_to_codeword(loop, frame, bwe_lane_results(self, lane));
    if (lane % BWE_ROLLOUT_LANES < self->corrupted_lanes)
        loss += step_corrupted(self, work, lane, weights);
    bwe_backpropagate_to_outputs(loop, frame, work->codeword, frame->decoded);
    add_noise(work->target, loop->dim, dither, random_of(self, lane));
    (loop->has_deviations ? bwe_likelihood_loss_of_deviations : bwe_likelihood_loss)(
        loop, frame, work->target, likelihood_weight, work->whitened);
    return loss;
}

double bwe_rollout_decode(bwe_rollout *self, const float *parameters, size_t first,
                          const float *rows, float *deltas, int worker)
{
    bwe_rollout_workspace *work = &self->workspaces[worker];
    work->loop.parameters = parameters;
    work->loop.codebook.lambda = self->loop->codebook.lambda;
    work->loop.lambda = self->loop->lambda;
    const bwe_loop *loop = &work->loop;
    const bwe_network *network = &loop->network;
    const size_t dim = loop->dim;
    for (size_t i = 0; i < bwe_clean_lanes(self); i++)
        memcpy(work->y + i * dim, bwe_lane_y(&self->batch, first + i), dim * sizeof(float));
    bwe_loop_weights(loop, work->y, dim, bwe_clean_lanes(self), work->weights);
    for (size_t i = 0; i < BWE_ROLLOUT_LANES; i++)
        memset(deltas + i * network->stride + network->first_output, 0,
               network->outputs * sizeof *deltas);
    double loss = 0;
    for (size_t i = 0; i < bwe_clean_lanes(self); i++) {
        const size_t lane = first + i, at = i * network->stride + network->first_output;
        bwe_lane_target(&self->batch, lane, work->target);
        if (self->lanes[lane].offset_seed)
            add_noise(work->target, dim, channel_offset,
                      &(bwe_random){self->lanes[lane].offset_seed});
        work->clean.outputs = rows + at;
        work->clean.deltas = deltas + at;
        bwe_loop_scales(loop, rows + at, work->clean.scales);
        loss += (self->has_codebook ? step_with_codebook : step_without_codebook)(
            self, work, lane, work->weights + i * dim);
    }
    return loss;
}

void bwe_rollout_add_codeword_gradient(const bwe_rollout *self, float *gradient)
{
    const bwe_loop *loop = self->loop;
    const size_t parts = loop->codebook.parts;
    for (size_t lane = 0; lane < BWE_LANES; lane++)
        for (size_t p = 0; p < parts && lane % BWE_ROLLOUT_LANES < bwe_clean_lanes(self); p++) {
            const bwe_part *part = &loop->codebook.part[p];
            const float *from = bwe_lane_results(self, lane);
            float *to = gradient + bwe_loop_codeword_at(loop, p, self->indices[lane * parts + p]);
            for (size_t j = part->first; j < part->first + part->width; j++)
                to[j * BWE_PAD] += from[j];
            for (size_t j = loop->dim; j < loop->width; j++)
                to[j * BWE_PAD] += from[j];
        }
}

void bwe_rollout_count(const bwe_rollout *self, size_t first, double *counts)
{
    const bwe_codebook *codebook = &self->loop->codebook;
    for (size_t p = 0; p < codebook->parts; counts += codebook->part[p++].size)
        for (size_t lane = first; lane < first + bwe_clean_lanes(self); lane++)
            counts[self->indices[lane * codebook->parts + p]]++;
}

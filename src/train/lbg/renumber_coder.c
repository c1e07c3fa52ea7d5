/* Numbering the codewords of a closed-loop coder. They reach y through a transform that changes
 * with every frame, and then through the decoder's memory. So the weight of each of their columns
 * is measured: that column is disturbed by a little noise, and the same indices are decoded again.
 */
#include "bwekit/lbg.h"

#include "base/random.h"
#include "codec/loop.h"
#include "core/container.h"
#include "train/lbg/numbering.h"
#include "train/segments.h"

#include <string.h>

enum {
    SEGMENT_FRAMES = 64,
    PROBED_SEGMENTS = 32, /* that are decoded for each column */
    FRAMES_PER_CODEWORD = 64,
    LEAST_COUNTED_FRAMES = 32768,
};

/* Relative to the rms value of the codewords. */
static const double probe_size = 0.05;

/* The two arrays that hold the codewords of a part, with values that can be changed. */
enum { VALUES, LATENTS, ARRAYS };
typedef struct {
    bwe_string name[ARRAYS];
    float *values[ARRAYS];
    size_t size, width[ARRAYS];
} coder_part;

typedef struct {
    const bwe_container *container;
    const bwe_dataset *data;
    bwe_segments sample;
    size_t parts;
    coder_part part[BWE_MAX_PARTS];
    uint32_t *indices;        /* [segment][SEGMENT_FRAMES][parts] */
    float *clean, *disturbed; /* [PROBED_SEGMENTS][SEGMENT_FRAMES][dim]: decoded y */
    float *weights;           /* likewise, of the clean y */
    bwe_random random;
    bwe_arena *arena;
} renumbering;

/* A copy of the coder's container, with the codewords as they now are. */
static bwe_status rebuild(bwe_container **out, const renumbering *self, bwe_error *err)
{
    const bwe_container *old = self->container;
    BWE_TRY(bwe_container_create(out, bwe_container_type(old), bwe_container_layout(old),
                                 bwe_container_settings(old), err));
    bwe_status status = BWE_OK;
    for (size_t i = 0; status == BWE_OK && i < bwe_container_arrays(old); i++) {
        bwe_array array = bwe_container_array(old, i);
        for (size_t j = 0; j < self->parts * ARRAYS; j++)
            if (strcmp(array.name, self->part[j / ARRAYS].name[j % ARRAYS].text) == 0)
                array.values = self->part[j / ARRAYS].values[j % ARRAYS];
        status = bwe_container_add(*out, array, err);
    }
    return bwe_container_keep_if_ok(out, status);
}

static bwe_status copy_part(renumbering *self, size_t p, bwe_error *err)
{
    coder_part *part = &self->part[p];
    for (size_t a = 0; a < ARRAYS; a++) {
        part->name[a] = bwe_part_array_name(a == LATENTS, p);
        bwe_array array = {part->name[a].text, BWE_FLOAT32};
        BWE_TRY(bwe_container_get(self->container, &array, err));
        part->size = array.rows;
        part->width[a] = array.columns;
        part->values[a] = BWE_NEW(self->arena, array.rows * array.columns, float);
        BWE_TRY(bwe_arena_check(self->arena, err));
        memcpy(part->values[a], array.values, array.rows * array.columns * sizeof(float));
    }
    return BWE_OK;
}

/* Encodes segments from all over the data. */
static bwe_status encode_sample(renumbering *self, const bwe_coder *coder, bwe_error *err)
{
    const bwe_layout *layout = &self->data->layout;
    const size_t width = bwe_layout_width(layout);
    const size_t wanted =
        bwe_max(LEAST_COUNTED_FRAMES,
                FRAMES_PER_CODEWORD * bwe_largest_part(&bwe_coder_loop(coder)->codebook));
    bwe_segments *sample = &self->sample;
    BWE_TRY(bwe_segments_cut(self->data, NULL, SEGMENT_FRAMES, sample, self->arena, err));
    const size_t step = bwe_max(1, sample->frames / wanted);
    sample->count = bwe_divide_up(sample->count, step);
    sample->frames = 0;
    self->indices = BWE_NEW(self->arena, sample->count * SEGMENT_FRAMES * self->parts, uint32_t);
    BWE_TRY(bwe_arena_check(self->arena, err));
    bwe_encoder *encoder;
    BWE_TRY(bwe_encoder_create(&encoder, coder, err));
    for (size_t s = 0; s < sample->count; s++) {
        const bwe_segment segment = sample->segment[s] = sample->segment[s * step];
        const float *frames = bwe_frame_of(self->data, segment.first);
        uint32_t *indices = self->indices + s * SEGMENT_FRAMES * self->parts;
        sample->frames += bwe_encoder_push(encoder, frames, width, frames + layout->x.dim, width,
                                           segment.end - segment.first, indices);
        bwe_encoder_flush(encoder, indices);
    }
    bwe_encoder_destroy(encoder);
    return BWE_OK;
}

/* Decodes some of the sample into y, with the codewords as they now are. */
static bwe_status decode_sample(const renumbering *self, float *y, bwe_error *err)
{
    const bwe_layout *layout = &self->data->layout;
    bwe_container *container;
    bwe_coder *coder;
    bwe_decoder *decoder = NULL;
    BWE_TRY(rebuild(&container, self, err));
    bwe_status status = bwe_coder_open(&coder, container, NULL, err);
    if (status == BWE_OK)
        status = bwe_decoder_create(&decoder, coder, err);
    const size_t step = bwe_divide_up(self->sample.count, PROBED_SEGMENTS);
    for (size_t s = 0; status == BWE_OK && s < self->sample.count; s += step) {
        const bwe_segment segment = self->sample.segment[s];
        y += layout->y.dim * bwe_decoder_push(decoder, bwe_frame_of(self->data, segment.first),
                                              bwe_layout_width(layout),
                                              self->indices + s * SEGMENT_FRAMES * self->parts,
                                              segment.end - segment.first, y);
        bwe_decoder_flush(decoder, y);
    }
    bwe_decoder_destroy(decoder);
    bwe_coder_destroy(coder);
    bwe_container_destroy(container);
    return status;
}

/* Finds the weight of one column of a part. It is column k of joined[size][width], which holds the
 * part's two arrays side by side. */
static bwe_status probe_column(renumbering *self, coder_part *part, const float *joined, size_t k,
                               double *weight, bwe_error *err)
{
    const size_t width = part->width[VALUES] + part->width[LATENTS];
    const size_t a = k < part->width[VALUES] ? VALUES : LATENTS;
    float *column = part->values[a] + (a == VALUES ? k : k - part->width[VALUES]);
    double power = 0, error = 0;
    for (size_t i = 0; i < part->size; i++)
        power += pow(joined[i * width + k], 2) / (double)part->size;
    const float noise = (float)(probe_size * sqrt(power));
    for (size_t i = 0; i < part->size; i++)
        column[i * part->width[a]] += bwe_random_bits(&self->random) & 1 ? noise : -noise;
    BWE_TRY(decode_sample(self, self->disturbed, err));
    for (size_t i = 0; i < part->size; i++)
        column[i * part->width[a]] = joined[i * width + k];
    for (size_t i = 0; i < PROBED_SEGMENTS * SEGMENT_FRAMES * self->data->layout.y.dim; i++)
        error += self->weights[i] * pow((double)self->disturbed[i] - self->clean[i], 2);
    *weight = noise > 0 ? error / pow(noise, 2) : 0;
    return BWE_OK;
}

static bwe_status measure_part(renumbering *self, size_t p, bwe_numbering *numbering,
                               bwe_error *err)
{
    coder_part *part = &self->part[p];
    const size_t width = part->width[VALUES] + part->width[LATENTS];
    float *joined = BWE_NEW(self->arena, part->size * width, float);
    double *weights = BWE_NEW(self->arena, part->size * width, double);
    size_t *uses = BWE_NEW(self->arena, part->size, size_t);
    *numbering = (bwe_numbering){part->size, width, joined, weights,
                                 BWE_NEW(self->arena, part->size, uint32_t)};
    BWE_TRY(bwe_arena_check(self->arena, err));
    for (size_t i = 0; i < part->size; i++)
        for (size_t a = 0; a < ARRAYS; a++)
            memcpy(joined + i * width + a * part->width[VALUES],
                   part->values[a] + i * part->width[a], part->width[a] * sizeof(float));
    for (size_t s = 0; s < self->sample.count; s++)
        for (size_t t = 0; t < self->sample.segment[s].end - self->sample.segment[s].first; t++)
            uses[self->indices[(s * SEGMENT_FRAMES + t) * self->parts + p]]++;
    for (size_t k = 0; k < width; k++) {
        double weight;
        BWE_TRY(probe_column(self, part, joined, k, &weight, err));
        for (size_t i = 0; i < part->size; i++)
            weights[i * width + k] = weight * (double)uses[i];
    }
    bwe_add_mean_vector(weights, part->size, width, (double)self->sample.frames);
    return BWE_OK;
}

static bwe_status renumber_coder(renumbering *self, const bwe_coder *coder, double bit_error_rate,
                                 const bwe_training *training, bwe_error *err)
{
    const bwe_layout *layout = &self->data->layout;
    const size_t frames = PROBED_SEGMENTS * SEGMENT_FRAMES, dim = layout->y.dim;
    if (!bwe_coder_loop(coder) || !self->data->frames)
        return bwe_fail(err, BWE_EMISMATCH, "this needs a closed-loop coder, and some frames");
    if (bwe_coder_code(coder)->is_variable)
        return bwe_fail(err, BWE_EINVAL, "the codewords of a variable rate cannot be renumbered");
    BWE_TRY(bwe_coder_accepts(coder, layout, "the training data", true, err));
    self->parts = bwe_coder_code(coder)->parts;
    for (size_t p = 0; p < self->parts; p++)
        BWE_TRY(copy_part(self, p, err));
    self->clean = BWE_NEW(self->arena, frames * dim, float);
    self->disturbed = BWE_NEW(self->arena, frames * dim, float);
    self->weights = BWE_NEW(self->arena, frames * dim, float);
    BWE_TRY(encode_sample(self, coder, err));
    BWE_TRY(decode_sample(self, self->clean, err));
    bwe_lsf_weights(bwe_default_weighting(layout), &layout->y, self->clean, dim, frames,
                    self->weights, dim);
    bwe_numbering numbering[BWE_MAX_PARTS];
    for (size_t p = 0; p < self->parts; p++)
        BWE_TRY(measure_part(self, p, &numbering[p], err));
    BWE_TRY(bwe_find_numbering(training, numbering, self->parts, bit_error_rate, err));
    for (size_t p = 0; p < self->parts; p++)
        for (size_t a = 0; a < ARRAYS; a++) {
            coder_part *part = &self->part[p];
            float *ordered = BWE_NEW(self->arena, part->size * part->width[a], float);
            BWE_TRY(bwe_arena_check(self->arena, err));
            bwe_reorder_rows(ordered, part->values[a], numbering[p].order, part->size,
                             part->width[a]);
            part->values[a] = ordered;
        }
    return BWE_OK;
}

bwe_status bwe_pvq_renumber(bwe_container **out, const bwe_container *coder,
                            const bwe_dataset *data, double bit_error_rate,
                            const bwe_training *training, bwe_error *err)
{
    *out = NULL;
    BWE_SCRATCH(arena);
    renumbering self = {coder, data, .random = bwe_random_start(training->seed, 0),
                        .arena = &arena};
    bwe_coder *opened;
    BWE_TRY(bwe_coder_open(&opened, coder, NULL, err));
    const bwe_status status = renumber_coder(&self, opened, bit_error_rate, training, err);
    bwe_coder_destroy(opened);
    return status == BWE_OK ? rebuild(out, &self, err) : status;
}

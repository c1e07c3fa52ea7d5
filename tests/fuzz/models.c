#include "models.h"

#include "base/checksum.h"
#include "base/random.h"
#include "bwekit/codec.h"
#include "bwekit/model.h"

#include <math.h>

enum { FRAMES = 5 };

/* Frames of valid LSFs, allocated without spare values so that the sanitizer sees any overrun. */
static float *some_frames(size_t width)
{
    float *frames = malloc(FRAMES * width * sizeof *frames + 1);
    require(frames);
    for (size_t i = 0; i < FRAMES * width; i++)
        frames[i] = (float)(3 * (double)(i % width + 1) / (double)(width + 1) + 1e-5 * (double)i);
    return frames;
}

void run_model(const bwe_container *container)
{
    bwe_model *model;
    bwe_predictor *predictor = NULL;
    if (succeeds(bwe_model_open(&model, container, &err)) &&
        succeeds(bwe_predictor_create(&predictor, model, &err))) {
        const bwe_layout *layout = bwe_model_layout(model);
        float *x = some_frames(layout->x.dim), *y = some_frames(layout->y.dim);
        const size_t due = bwe_predictor_push(predictor, x, layout->x.dim, FRAMES, y);
        require(due + bwe_predictor_flush(predictor, y + due * layout->y.dim) == FRAMES);
        free(x);
        free(y);
    }
    bwe_predictor_destroy(predictor);
    bwe_model_destroy(model);
}

static void code_frames(const bwe_coder *coder, bwe_encoder *encoder, bwe_decoder *decoder)
{
    const bwe_layout *layout = bwe_coder_layout(coder);
    const bwe_code *code = bwe_coder_code(coder);
    const size_t x_dim = layout->x.dim, y_dim = layout->y.dim;
    float *x = some_frames(x_dim), *y = some_frames(y_dim);
    uint32_t indices[FRAMES * BWE_MAX_PARTS];
    size_t due = bwe_encoder_push(encoder, x, x_dim, y, y_dim, FRAMES, indices);
    require(due + bwe_encoder_flush(encoder, indices + due * code->parts) == FRAMES);
    for (size_t i = 0; i < FRAMES * code->parts; i++)
        require(indices[i] < code->size[i % code->parts]);
    indices[code->parts] = BWE_LOST;
    due = bwe_decoder_push(decoder, x, x_dim, indices, FRAMES, y);
    require(due + bwe_decoder_flush(decoder, y + due * y_dim) == FRAMES);
    for (size_t i = 0; bwe_layout_is_lsf(layout) && i < FRAMES * y_dim; i++)
        require(y[i] > (i % y_dim ? y[i - 1] : 0) && y[i] < M_PI);
    free(x);
    free(y);
}

void run_coder(const bwe_container *container, const bwe_container *model)
{
    bwe_coder *coder;
    bwe_encoder *encoder = NULL;
    bwe_decoder *decoder = NULL;
    if (succeeds(bwe_coder_open(&coder, container, model, &err)) &&
        succeeds(bwe_encoder_create(&encoder, coder, &err)) &&
        succeeds(bwe_decoder_create(&decoder, coder, &err)))
        code_frames(coder, encoder, decoder);
    bwe_decoder_destroy(decoder);
    bwe_encoder_destroy(encoder);
    bwe_coder_destroy(coder);
}

bwe_container *load_repaired(const uint8_t *data, size_t size)
{
    enum { SIZE_AT = 8, CHECKSUM_BYTES = 4 };
    uint8_t *copy = copy_of(data, size);
    if (size >= SIZE_AT + sizeof(uint64_t) + CHECKSUM_BYTES) {
        const uint64_t checked = size - CHECKSUM_BYTES;
        memcpy(copy + SIZE_AT, &checked, sizeof checked);
        memcpy(copy + checked, &(uint32_t){bwe_crc32(0, copy, checked)}, CHECKSUM_BYTES);
    }
    bwe_container *container;
    succeeds(bwe_container_load(&container, as_file(copy, size), &err));
    return container;
}

uint32_t extreme_word(uint64_t choice)
{
    static const uint32_t extremes[] = {0x7f7fffff, 0xff7fffff, 0x7fefffff, 0xffefffff, 0x00100000,
                                        0x5f000000, 0x80000000, 0xbff00000, 0x7fffffff, 0xffffffff};
    return extremes[choice % BWE_COUNT(extremes)];
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Most ordinary mutations shift the arrays, so that the loader refuses the file. Half of the time,
 * this instead sets one aligned word to a small integer, an extreme float, or the upper half of an
 * extreme double. */
size_t mutate_containers(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (seed % 2 || size < 4)
        return LLVMFuzzerMutate(data, size, room);
    bwe_random random = bwe_random_start(seed, 0);
    const uint32_t word =
        seed & 2 ? extreme_word(bwe_random_bits(&random)) : (uint32_t)bwe_random_below(&random, 9);
    memcpy(data + 4 * bwe_random_below(&random, size / 4), &word, sizeof word);
    return size;
}

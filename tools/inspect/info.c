#include "inspect/info.h"

#include "bwekit/model.h"
#include "bwekit/quantizer.h"
#include "codec/kind.h"
#include "io/formats.h"
#include "io/magic.h"
#include "io/native/container_file.h"
#include "io/source.h"
#include "pipeline/batch.h"

#include <inttypes.h>
#include <math.h>

/* Keeps the first failure, so that a run of lines needs one check. */
typedef struct {
    bwe_output *output;
    bwe_error *err;
    bwe_status status;
} printer;

#define LINE(to, format, ...)                                                                      \
    ((to)->status = (to)->status != BWE_OK                                                         \
                        ? (to)->status                                                             \
                        : bwe_output_print((to)->output, (to)->err, format "\n", __VA_ARGS__))

typedef struct {
    char text[4 * BWE_MAX_NAME + 8];
} escaped;

static const char *escape(escaped *room, const char *text)
{
    bwe_escape(room->text, sizeof room->text, text);
    return room->text;
}

static void print_start(printer *to, const char *type, const char *file)
{
    escaped room;
    LINE(to, "file\t%s", escape(&room, file));
    LINE(to, "type\t%s", escape(&room, type));
}

static void print_side(printer *to, char letter, const bwe_side *side)
{
    static const char *const kinds[BWE_KIND_COUNT] = {"foreign", "lower-mfcc", "upper-mfcc", "lsf"};
    LINE(to, "%c_dim\t%u", letter, side->dim);
    if (side->dim)
        LINE(to, "%c_kind\t%s", letter, kinds[side->kind]);
    if (side->rate)
        LINE(to, "%c_rate\t%u", letter, side->rate);
    if (side->rate && side->window)
        LINE(to, "%c_window_ms\t%g", letter, 1000.0 * side->window / side->rate);
}

static void print_layout(printer *to, const bwe_layout *layout)
{
    LINE(to, "layout\t%s", bwe_layout_describe(layout).text);
    print_side(to, 'x', &layout->x);
    print_side(to, 'y', &layout->y);
    if (layout->hop_ms > 0)
        LINE(to, "hop_ms\t%g", layout->hop_ms);
    LINE(to, "sampled\t%s", layout->sampled ? "yes" : "no");
    if (layout->residual_of)
        LINE(to, "residual_of\t%08x", layout->residual_of);
}

static void print_code(printer *to, const bwe_code *code)
{
    const unsigned bits = bwe_code_bits(code);
    LINE(to, "bits_per_frame\t%u", bits);
    if (code->layout.hop_ms > 0)
        LINE(to, "bit_rate\t%g", 1000 * bits / code->layout.hop_ms);
    LINE(to, "parts\t%u", code->parts);
    for (size_t part = 0; part < code->parts; part++)
        LINE(to, "part_%zu_size\t%u", part + 1, code->size[part]);
}

typedef struct {
    uint64_t utterances, frames;
    const bwe_code *code;          /* NULL for features */
    uint64_t *uses[BWE_MAX_PARTS]; /* of each codeword */
    uint64_t out_of_range;
} census;

static void count_indices(census *counts, const bwe_batch *batch)
{
    const bwe_code *code = counts->code;
    for (size_t t = 0; t < batch->frames; t++)
        for (size_t part = 0; part < code->parts; part++) {
            const uint32_t index = (uint32_t)batch->values[t * code->parts + part];
            ++*(index < code->size[part] ? &counts->uses[part][index] : &counts->out_of_range);
        }
}

static bwe_status count_batches(printer *to, bwe_batch *batch, bwe_info what, census *counts)
{
    escaped room;
    do {
        BWE_TRY(bwe_batch_next(batch, to->err));
        counts->frames += batch->frames;
        if (counts->code)
            count_indices(counts, batch);
        for (const bwe_span *span = batch->span; span < batch->span + batch->spans; span++) {
            counts->utterances += span->ends;
            if (span->ends && what == BWE_INFO_UTTERANCES)
                LINE(to, "%s\t%" PRIu64, escape(&room, span->name), span->position + span->frames);
        }
    } while (batch->spans && to->status == BWE_OK);
    return to->status;
}

static void print_usage(printer *to, const census *counts)
{
    for (size_t part = 0; counts->frames && part < counts->code->parts; part++) {
        const size_t size = counts->code->size[part];
        double used = 0, entropy = 0, total = 0;
        for (size_t codeword = 0; codeword < size; codeword++)
            total += (double)counts->uses[part][codeword];
        for (size_t codeword = 0; codeword < size; codeword++) {
            const double uses = (double)counts->uses[part][codeword];
            used += uses > 0;
            entropy += uses > 0 ? uses / total * log2(total / uses) : 0;
        }
        LINE(to, "part_%zu_efficiency_pct\t%.4f", part + 1, 100 * used / (double)size);
        LINE(to, "part_%zu_entropy_bits\t%.4f", part + 1, entropy);
    }
    if (counts->out_of_range)
        LINE(to, "indices_out_of_range\t%" PRIu64, counts->out_of_range);
}

static bwe_status print_stream(printer *to, bwe_reader *reader, const bwe_code *code, bwe_info what)
{
    BWE_SCRATCH(scratch);
    census counts = {.code = code};
    for (size_t part = 0; code && part < code->parts; part++)
        counts.uses[part] = BWE_NEW(&scratch, code->size[part], uint64_t);
    BWE_TRY(bwe_arena_check(&scratch, to->err));
    bwe_batch *batch;
    BWE_TRY(bwe_batch_create(&batch, reader, 0, to->err));
    const bwe_status status = count_batches(to, batch, what, &counts);
    bwe_batch_destroy(batch);
    if (status != BWE_OK || what == BWE_INFO_UTTERANCES)
        return status;
    const bwe_layout *layout = code ? &code->layout : bwe_reader_layout(reader);
    print_start(to, code ? "bitstream" : "features", bwe_reader_name(reader));
    print_layout(to, layout);
    LINE(to, "utterances\t%" PRIu64, counts.utterances);
    LINE(to, "frames\t%" PRIu64, counts.frames);
    if (layout->hop_ms > 0 && !layout->sampled)
        LINE(to, "seconds\t%.3f", (double)counts.frames * layout->hop_ms / 1000);
    if (code) {
        LINE(to, "codebook\t%08x", code->codebook_id);
        if (code->model_id)
            LINE(to, "model\t%08x", code->model_id);
        print_code(to, code);
        print_usage(to, &counts);
    }
    return to->status;
}

static void print_heading(printer *to, const bwe_container *container)
{
    escaped room;
    print_start(to, bwe_container_type(container), bwe_container_name(container));
    LINE(to, "id\t%08x", bwe_container_id(container));
    LINE(to, "settings\t%s", escape(&room, bwe_container_settings(container)));
}

static void print_prediction(printer *to, size_t multiplications, bool has_memory, size_t delay)
{
    LINE(to, "multiplications\t%zu", multiplications);
    LINE(to, "memory\t%s", has_memory ? "yes" : "no");
    LINE(to, "lookahead\t%zu", delay);
}

static bwe_status print_model(printer *to, const bwe_container *container)
{
    bwe_model *model;
    BWE_TRY(bwe_model_open(&model, container, to->err));
    print_heading(to, container);
    print_layout(to, bwe_model_layout(model));
    print_prediction(to, bwe_model_multiplications(model), bwe_model_has_memory(model),
                     bwe_model_delay(model));
    bwe_model_destroy(model);
    return BWE_OK;
}

static bwe_status print_codebook(printer *to, const bwe_container *container)
{
    bwe_quantizer *quantizer;
    BWE_TRY(bwe_quantizer_open(&quantizer, container, to->err));
    const bwe_codebook *codebook = bwe_quantizer_codebook(quantizer);
    bwe_code code = {.layout = *bwe_quantizer_layout(quantizer)};
    bwe_code_take_parts(&code, codebook);
    print_heading(to, container);
    print_layout(to, &code.layout);
    LINE(to, "structure\t%s", bwe_structure_name(codebook->structure));
    LINE(to, "weights\t%s", bwe_weighting_names[bwe_quantizer_weighting(quantizer)]);
    if (codebook->structure == BWE_MULTISTAGE)
        LINE(to, "survivors\t%zu", codebook->survivors);
    print_code(to, &code);
    for (size_t part = 0; part < codebook->parts; part++)
        LINE(to, "part_%zu_width\t%zu", part + 1, codebook->part[part].width);
    bwe_quantizer_destroy(quantizer);
    return BWE_OK;
}

static bwe_status print_coder(printer *to, const bwe_container *container)
{
    bwe_coder *coder;
    BWE_TRY(bwe_coder_open(&coder, container, NULL, to->err));
    print_heading(to, container);
    print_layout(to, bwe_coder_layout(coder));
    print_prediction(to, coder->multiplications, coder->has_memory, coder->delay);
    print_code(to, &coder->code);
    bwe_coder_destroy(coder);
    return BWE_OK;
}

static bwe_status print_container(printer *to, const bwe_container *container, bwe_info what)
{
    static const char *const elements[BWE_ELEMENT_COUNT] = {"byte", "int32", "float32", "float64"};
    if (what == BWE_INFO_UTTERANCES)
        return bwe_fail(to->err, BWE_EMISMATCH,
                        "%s: is a %s, which has no utterances; leave out -u",
                        bwe_container_name(container), bwe_container_type(container));
    if (bwe_is_model(container))
        BWE_TRY(print_model(to, container));
    else if (bwe_is_quantizer(container))
        BWE_TRY(print_codebook(to, container));
    else if (bwe_is_coder(container))
        BWE_TRY(print_coder(to, container));
    else
        print_heading(to, container);
    for (size_t i = 0; i < bwe_container_arrays(container); i++) {
        const bwe_array array = bwe_container_array(container, i);
        LINE(to, "array_%s\t%zux%zu %s", array.name, array.rows, array.columns,
             elements[array.element]);
    }
    return to->status;
}

static bwe_status print_input(printer *to, bwe_input *input, const bwe_foreign *foreign,
                              bwe_info what)
{
    bwe_content content;
    BWE_TRY(bwe_input_identify(input, &content, to->err));
    if (content == BWE_CONTENT_CONTAINER) {
        bwe_container *container;
        BWE_TRY(bwe_container_read(&container, input, to->err));
        const bwe_status status = print_container(to, container, what);
        bwe_container_destroy(container);
        return status;
    }
    const bool is_bits = content == BWE_CONTENT_BITS;
    bwe_code code;
    bwe_reader *reader = NULL;
    BWE_TRY(is_bits ? bwe_bits_reader_on(&reader, input, &code, to->err)
                    : bwe_reader_on(&reader, input, foreign, to->err));
    const bwe_status status = print_stream(to, reader, is_bits ? &code : NULL, what);
    bwe_reader_destroy(reader);
    return status;
}

bwe_status bwe_info_print(const char *path, const bwe_foreign *foreign, bwe_info what,
                          bwe_output *output, bwe_error *err)
{
    bwe_input *input;
    BWE_TRY(bwe_input_open(&input, path, err));
    const bwe_status status = print_input(&(printer){output, err}, input, foreign, what);
    bwe_input_destroy(input);
    return status;
}

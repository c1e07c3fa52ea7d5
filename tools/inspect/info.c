#include "inspect/info.h"

#include "bwekit/model.h"
#include "bwekit/quantizer.h"
#include "codec/kind.h"
#include "io/formats.h"
#include "io/identify.h"
#include "io/native/container_file.h"
#include "io/tree.h"
#include "pipeline/batch.h"

#include <inttypes.h>
#include <math.h>

/* A failure to write is reported when the output is committed. */
#define PRINT(...) bwe_output_print(output, NULL, __VA_ARGS__)

/* The text with its control characters escaped. The result is valid until the next call. */
static const char *escape(const char *text)
{
    static char escaped[4 * BWE_MAX_NAME + 8];
    bwe_escape(escaped, sizeof escaped, text);
    return escaped;
}

static void print_file_and_type(bwe_output *output, const char *type, const char *file)
{
    PRINT("file\t%s\n", escape(file));
    PRINT("type\t%s\n", escape(type));
}

static void print_side(bwe_output *output, char letter, const bwe_side *side)
{
    static const char *const kinds[BWE_KIND_COUNT] = {"foreign", "lower-mfcc", "upper-mfcc", "lsf"};
    PRINT("%c_dim\t%u\n", letter, side->dim);
    if (side->dim)
        PRINT("%c_kind\t%s\n", letter, kinds[side->kind]);
    if (side->high_hz)
        PRINT("%c_low_hz\t%u\n%c_high_hz\t%u\n", letter, side->low_hz, letter, side->high_hz);
    if (side->rate)
        PRINT("%c_rate\t%u\n", letter, side->rate);
    if (side->rate && side->window)
        PRINT("%c_window_ms\t%g\n", letter, 1000.0 * side->window / side->rate);
}

static void print_layout(bwe_output *output, const bwe_layout *layout)
{
    PRINT("layout\t%s\n", bwe_layout_describe(layout).text);
    print_side(output, 'x', &layout->x);
    print_side(output, 'y', &layout->y);
    if (layout->hop_ms > 0)
        PRINT("hop_ms\t%g\n", layout->hop_ms);
    PRINT("sampled\t%s\n", layout->sampled ? "yes" : "no");
    if (layout->residual_of)
        PRINT("residual_of\t%08x\n", layout->residual_of);
}

static void print_rate(bwe_output *output, const bwe_code *code, double bits)
{
    PRINT("bits_per_frame\t%g\n", bits);
    if (code->layout.hop_ms > 0)
        PRINT("bit_rate\t%g\n", 1000 * bits / code->layout.hop_ms);
}

/* A variable rate has a mean only in a bitstream. */
static void print_mean_rate(bwe_output *output, const bwe_code *code, uint64_t *const *uses,
                            uint64_t frames)
{
    uint64_t bits = 0;
    for (size_t part = 0; part < code->parts; part++)
        for (uint32_t index = 0; index < code->size[part]; index++)
            bits += uses[part][index] * bwe_code_length(code, part, index);
    print_rate(output, code, (double)bits / (double)frames);
}

static void print_code(bwe_output *output, const bwe_code *code)
{
    if (code->is_variable)
        PRINT("most_bits_per_frame\t%u\n", bwe_code_bits(code));
    else
        print_rate(output, code, bwe_code_bits(code));
    PRINT("parts\t%u\n", code->parts);
    for (size_t part = 0; part < code->parts; part++)
        PRINT("part_%zu_size\t%u\n", part + 1, code->size[part]);
}

/* Reads the whole stream. For a bitstream, it counts how often each codeword of each part occurs,
 * in uses[part][index]. All indices past the end of a part count in uses[part][size]. */
static bwe_status read_stream(bwe_output *output, bwe_batch *batch, const bwe_code *code,
                              bwe_info what, uint64_t *const *uses, bwe_error *err)
{
    do {
        BWE_TRY(bwe_batch_next(batch, err));
        const float *index = batch->values;
        for (size_t t = 0; code && t < batch->frames; t++)
            for (size_t part = 0; part < code->parts; part++)
                uses[part][bwe_min((uint32_t)*index++, code->size[part])]++;
        for (const bwe_span *span = batch->span; span < batch->span + batch->spans; span++)
            if (span->ends && what == BWE_INFO_UTTERANCES)
                BWE_TRY(bwe_output_print(output, err, "%s\t%" PRIu64 "\n", escape(span->name),
                                         span->position + span->frames));
        BWE_TRY(bwe_output_flush(output, err));
    } while (batch->spans);
    return BWE_OK;
}

static void print_codeword_usage(bwe_output *output, const bwe_code *code, uint64_t *const *uses,
                                 uint64_t frames)
{
    uint64_t out_of_range = 0;
    for (size_t part = 0; frames && part < code->parts; part++) {
        const size_t size = code->size[part];
        const double total = (double)(frames - uses[part][size]);
        double used = 0, entropy = 0;
        for (size_t codeword = 0; codeword < size; codeword++) {
            const double count = (double)uses[part][codeword];
            used += count > 0;
            entropy += count > 0 ? count / total * log2(total / count) : 0;
        }
        PRINT("part_%zu_efficiency_pct\t%.4f\n", part + 1, 100 * used / (double)size);
        PRINT("part_%zu_entropy_bits\t%.4f\n", part + 1, entropy);
        out_of_range += uses[part][size];
    }
    if (out_of_range)
        PRINT("indices_out_of_range\t%" PRIu64 "\n", out_of_range);
}

/* code is that of a bitstream, and NULL for features. */
static bwe_status print_stream(bwe_output *output, const char *name, bwe_reader *reader,
                               const bwe_code *code, bwe_info what, bwe_error *err)
{
    BWE_SCRATCH(scratch);
    uint64_t *uses[BWE_MAX_PARTS];
    for (size_t part = 0; code && part < code->parts; part++)
        uses[part] = BWE_NEW(&scratch, code->size[part] + 1, uint64_t);
    BWE_TRY(bwe_arena_check(&scratch, err));
    bwe_batch *batch;
    BWE_TRY(bwe_batch_create(&batch, reader, 0, err));
    const bwe_status status = read_stream(output, batch, code, what, uses, err);
    const uint64_t utterances = batch->total_utterances, frames = batch->total_frames;
    bwe_batch_destroy(batch);
    if (status != BWE_OK || what == BWE_INFO_UTTERANCES)
        return status;
    const bwe_layout *layout = code ? &code->layout : bwe_reader_layout(reader);
    print_file_and_type(output, code ? "bitstream" : "features", name);
    print_layout(output, layout);
    PRINT("utterances\t%" PRIu64 "\n", utterances);
    PRINT("frames\t%" PRIu64 "\n", frames);
    if (layout->hop_ms > 0 && !layout->sampled)
        PRINT("seconds\t%.3f\n", (double)frames * layout->hop_ms / 1000);
    if (code) {
        PRINT("codebook\t%08x\n", code->codebook_id);
        if (code->model_id)
            PRINT("model\t%08x\n", code->model_id);
        if (code->is_variable && frames)
            print_mean_rate(output, code, uses, frames);
        print_code(output, code);
        print_codeword_usage(output, code, uses, frames);
    }
    return BWE_OK;
}

static void print_prediction(bwe_output *output, const bwe_layout *layout, size_t multiplications,
                             bool has_memory, size_t delay)
{
    print_layout(output, layout);
    PRINT("multiplications\t%zu\n", multiplications);
    PRINT("memory\t%s\n", has_memory ? "yes" : "no");
    PRINT("lookahead\t%zu\n", delay);
}

static void print_codebook(bwe_output *output, const bwe_quantizer *quantizer)
{
    const bwe_codebook *codebook = bwe_quantizer_codebook(quantizer);
    bwe_code code = {.layout = *bwe_quantizer_layout(quantizer)};
    bwe_code_take_parts(&code, codebook);
    print_layout(output, &code.layout);
    PRINT("structure\t%s\n", bwe_structure_name(codebook->structure));
    PRINT("weights\t%s\n", bwe_weighting_names[bwe_quantizer_weighting(quantizer)]);
    if (codebook->structure == BWE_MULTISTAGE)
        PRINT("survivors\t%zu\n", codebook->survivors);
    print_code(output, &code);
    for (size_t p = 0; p < codebook->parts; p++) {
        const bwe_part *part = &codebook->part[p];
        PRINT("part_%zu_width\t%zu\n", p + 1, part->width);
        if (part->width < codebook->dim)
            PRINT("part_%zu_first_column\t%zu\n", p + 1, part->first);
        if (part->gap)
            PRINT("part_%zu_column_step\t%zu\n", p + 1, part->gap + 1);
    }
}

/* A container is opened as what it holds before anything is printed, since that checks its arrays.
 */
static bwe_status print_container(bwe_output *output, const bwe_container *container, bwe_info what,
                                  bwe_error *err)
{
    static const char *const elements[BWE_ELEMENT_COUNT] = {"byte", "int32", "float32", "float64"};
    const char *name = bwe_container_name(container), *type = bwe_container_type(container);
    if (what == BWE_INFO_UTTERANCES)
        return bwe_fail(err, BWE_EMISMATCH, "%s: is a %s, which has no utterances; leave out -u",
                        name, type);
    bwe_model *model = NULL;
    bwe_quantizer *quantizer = NULL;
    bwe_coder *coder = NULL;
    if (bwe_is_model(container))
        BWE_TRY(bwe_model_open(&model, container, err));
    else if (bwe_is_quantizer(container))
        BWE_TRY(bwe_quantizer_open(&quantizer, container, err));
    else if (bwe_is_coder(container))
        BWE_TRY(bwe_coder_open(&coder, container, NULL, err));

    print_file_and_type(output, type, name);
    PRINT("id\t%08x\n", bwe_container_id(container));
    PRINT("settings\t%s\n", escape(bwe_container_settings(container)));
    if (model)
        print_prediction(output, bwe_model_layout(model), bwe_model_multiplications(model),
                         bwe_model_has_memory(model), bwe_model_delay(model));
    if (quantizer)
        print_codebook(output, quantizer);
    if (coder) {
        print_prediction(output, bwe_coder_layout(coder), coder->multiplications, coder->has_memory,
                         coder->delay);
        print_code(output, &coder->code);
    }
    for (size_t i = 0; i < bwe_container_arrays(container); i++) {
        const bwe_array array = bwe_container_array(container, i);
        PRINT("array_%s\t%zux%zu %s\n", array.name, array.rows, array.columns,
              elements[array.element]);
    }
    bwe_model_destroy(model);
    bwe_quantizer_destroy(quantizer);
    bwe_coder_destroy(coder);
    return BWE_OK;
}

static bwe_status print_input(bwe_output *output, bwe_input *input, const bwe_foreign *foreign,
                              bwe_info what, bwe_error *err)
{
    bwe_content content;
    BWE_TRY(bwe_input_identify(input, &content, err));
    if (content == BWE_CONTENT_CONTAINER) {
        bwe_container *container;
        BWE_TRY(bwe_container_read(&container, input, err));
        const bwe_status status = print_container(output, container, what, err);
        bwe_container_destroy(container);
        return status;
    }
    const bool is_bits = content == BWE_CONTENT_BITS;
    bwe_code code;
    BWE_SCOPED_READER *reader = NULL;
    BWE_TRY(is_bits ? bwe_bits_reader_on(&reader, input, &code, err)
                    : bwe_reader_on(&reader, input, foreign, err));
    return print_stream(output, input->name, reader, is_bits ? &code : NULL, what, err);
}

bwe_status bwe_info_print(const char *path, const bwe_foreign *foreign, bwe_info what,
                          bwe_output *output, bwe_error *err)
{
    if (bwe_is_directory(path)) {
        BWE_SCOPED_READER *reader = NULL;
        BWE_TRY(bwe_reader_open(&reader, &path, 1, foreign, err));
        return print_stream(output, path, reader, NULL, what, err);
    }
    bwe_input *input;
    BWE_TRY(bwe_input_open(&input, path, err));
    const bwe_status status = print_input(output, input, foreign, what, err);
    bwe_input_destroy(input);
    return status;
}

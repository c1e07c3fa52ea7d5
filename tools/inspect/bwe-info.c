#include "bwekit/model.h"
#include "bwekit/quantizer.h"
#include "cli/cli.h"
#include "codec/kind.h"
#include "io/formats.h"
#include "io/identify.h"
#include "io/native/container_file.h"
#include "pipeline/batch.h"

#include <inttypes.h>
#include <math.h>

static bool list_utterances;

static const cli_option options[] = {
    {'u', NULL, "list the utterances and their lengths in frames instead",
     .flag = &list_utterances},
    {0},
};

static const cli_tool tool = {
    .name = "bwe-info",
    .summary = "describe a stream, bitstream, model, codebook or checkpoint",
    .operands = "[FILE...]",
    .description =
        "Prints lines of a name, a tab and a value, for each file in turn. It reads and checks the "
        "whole file. A model shows its multiplications per frame. A bitstream shows its bit rate, "
        "the ids of the codebook and model that it needs, and for each part the efficiency (the "
        "share of codewords used) and the entropy of its indices.",
    .example = "bwe-info g64.model\n"
               "pvq-encode -c lsf.cb test.lsf | bwe-info",
    .options = {options, cli_feature_options},
};

static void print_file_and_type(const char *type, const char *file)
{
    cli_print("file\t%s\n", cli_escape(file));
    cli_print("type\t%s\n", cli_escape(type));
}

static void print_side(char letter, const bwe_side *side)
{
    static const char *const kinds[BWE_KIND_COUNT] = {"foreign", "lower-mfcc", "upper-mfcc", "lsf"};
    cli_print("%c_dim\t%u\n", letter, side->dim);
    if (side->dim)
        cli_print("%c_kind\t%s\n", letter, kinds[side->kind]);
    if (side->rate)
        cli_print("%c_rate\t%u\n", letter, side->rate);
    if (side->rate && side->window)
        cli_print("%c_window_ms\t%g\n", letter, 1000.0 * side->window / side->rate);
}

static void print_layout(const bwe_layout *layout)
{
    cli_print("layout\t%s\n", bwe_layout_describe(layout).text);
    print_side('x', &layout->x);
    print_side('y', &layout->y);
    if (layout->hop_ms > 0)
        cli_print("hop_ms\t%g\n", layout->hop_ms);
    cli_print("sampled\t%s\n", layout->sampled ? "yes" : "no");
    if (layout->residual_of)
        cli_print("residual_of\t%08x\n", layout->residual_of);
}

static void print_code(const bwe_code *code)
{
    const unsigned bits = bwe_code_bits(code);
    cli_print("bits_per_frame\t%u\n", bits);
    if (code->layout.hop_ms > 0)
        cli_print("bit_rate\t%g\n", 1000 * bits / code->layout.hop_ms);
    cli_print("parts\t%u\n", code->parts);
    for (size_t part = 0; part < code->parts; part++)
        cli_print("part_%zu_size\t%u\n", part + 1, code->size[part]);
}

/* Reads the whole stream. For a bitstream, it counts how often each codeword of each part occurs,
 * in uses[part][index]. All indices past the end of a part count in uses[part][size]. */
static void read_stream(bwe_batch *batch, const bwe_code *code, uint64_t *const *uses)
{
    do {
        cli_check(bwe_batch_next(batch, &cli_error));
        const float *index = batch->values;
        for (size_t t = 0; code && t < batch->frames; t++)
            for (size_t part = 0; part < code->parts; part++)
                uses[part][bwe_min((uint32_t)*index++, code->size[part])]++;
        for (const bwe_span *span = batch->span; span < batch->span + batch->spans; span++)
            if (span->ends && list_utterances)
                cli_print("%s\t%" PRIu64 "\n", cli_escape(span->name),
                          span->position + span->frames);
    } while (batch->spans);
}

static void print_codeword_usage(const bwe_code *code, uint64_t *const *uses, uint64_t frames)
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
        cli_print("part_%zu_efficiency_pct\t%.4f\n", part + 1, 100 * used / (double)size);
        cli_print("part_%zu_entropy_bits\t%.4f\n", part + 1, entropy);
        out_of_range += uses[part][size];
    }
    if (out_of_range)
        cli_print("indices_out_of_range\t%" PRIu64 "\n", out_of_range);
}

/* code is that of a bitstream, and NULL for features. */
static void print_stream(bwe_reader *reader, const bwe_code *code)
{
    BWE_SCRATCH(scratch);
    uint64_t *uses[BWE_MAX_PARTS];
    for (size_t part = 0; code && part < code->parts; part++)
        uses[part] = BWE_NEW(&scratch, code->size[part] + 1, uint64_t);
    cli_check(bwe_arena_check(&scratch, &cli_error));
    bwe_batch *batch;
    cli_check(bwe_batch_create(&batch, reader, 0, &cli_error));
    read_stream(batch, code, uses);
    const uint64_t utterances = batch->total_utterances, frames = batch->total_frames;
    bwe_batch_destroy(batch);
    if (list_utterances)
        return;
    const bwe_layout *layout = code ? &code->layout : bwe_reader_layout(reader);
    print_file_and_type(code ? "bitstream" : "features", bwe_reader_name(reader));
    print_layout(layout);
    cli_print("utterances\t%" PRIu64 "\n", utterances);
    cli_print("frames\t%" PRIu64 "\n", frames);
    if (layout->hop_ms > 0 && !layout->sampled)
        cli_print("seconds\t%.3f\n", (double)frames * layout->hop_ms / 1000);
    if (code) {
        cli_print("codebook\t%08x\n", code->codebook_id);
        if (code->model_id)
            cli_print("model\t%08x\n", code->model_id);
        print_code(code);
        print_codeword_usage(code, uses, frames);
    }
}

static void print_identity(const bwe_container *container)
{
    print_file_and_type(bwe_container_type(container), bwe_container_name(container));
    cli_print("id\t%08x\n", bwe_container_id(container));
    cli_print("settings\t%s\n", cli_escape(bwe_container_settings(container)));
}

static void print_prediction(size_t multiplications, bool has_memory, size_t delay)
{
    cli_print("multiplications\t%zu\n", multiplications);
    cli_print("memory\t%s\n", has_memory ? "yes" : "no");
    cli_print("lookahead\t%zu\n", delay);
}

static void print_model(const bwe_container *container)
{
    bwe_model *model;
    cli_check(bwe_model_open(&model, container, &cli_error));
    print_identity(container);
    print_layout(bwe_model_layout(model));
    print_prediction(bwe_model_multiplications(model), bwe_model_has_memory(model),
                     bwe_model_delay(model));
    bwe_model_destroy(model);
}

static void print_codebook(const bwe_container *container)
{
    bwe_quantizer *quantizer;
    cli_check(bwe_quantizer_open(&quantizer, container, &cli_error));
    const bwe_codebook *codebook = bwe_quantizer_codebook(quantizer);
    bwe_code code = {.layout = *bwe_quantizer_layout(quantizer)};
    bwe_code_take_parts(&code, codebook);
    print_identity(container);
    print_layout(&code.layout);
    cli_print("structure\t%s\n", bwe_structure_name(codebook->structure));
    cli_print("weights\t%s\n", bwe_weighting_names[bwe_quantizer_weighting(quantizer)]);
    if (codebook->structure == BWE_MULTISTAGE)
        cli_print("survivors\t%zu\n", codebook->survivors);
    print_code(&code);
    for (size_t part = 0; part < codebook->parts; part++)
        cli_print("part_%zu_width\t%zu\n", part + 1, codebook->part[part].width);
    bwe_quantizer_destroy(quantizer);
}

static void print_coder(const bwe_container *container)
{
    bwe_coder *coder;
    cli_check(bwe_coder_open(&coder, container, NULL, &cli_error));
    print_identity(container);
    print_layout(bwe_coder_layout(coder));
    print_prediction(coder->multiplications, coder->has_memory, coder->delay);
    print_code(&coder->code);
    bwe_coder_destroy(coder);
}

static void print_container(const bwe_container *container)
{
    static const char *const elements[BWE_ELEMENT_COUNT] = {"byte", "int32", "float32", "float64"};
    if (list_utterances)
        cli_fail("%s: is a %s, which has no utterances; leave out -u",
                 bwe_container_name(container), bwe_container_type(container));
    if (bwe_is_model(container))
        print_model(container);
    else if (bwe_is_quantizer(container))
        print_codebook(container);
    else if (bwe_is_coder(container))
        print_coder(container);
    else
        print_identity(container);
    for (size_t i = 0; i < bwe_container_arrays(container); i++) {
        const bwe_array array = bwe_container_array(container, i);
        cli_print("array_%s\t%zux%zu %s\n", array.name, array.rows, array.columns,
                  elements[array.element]);
    }
}

/* The file is read once and in order, so that it may be a pipe. */
static void describe_file(const char *path)
{
    bwe_input *input;
    bwe_content content;
    cli_check(bwe_input_open(&input, path, &cli_error));
    cli_check(bwe_input_identify(input, &content, &cli_error));
    if (content == BWE_CONTENT_CONTAINER) {
        bwe_container *container;
        cli_check(bwe_container_read(&container, input, &cli_error));
        print_container(container);
        bwe_container_destroy(container);
    } else {
        const bool is_bits = content == BWE_CONTENT_BITS;
        bwe_code code;
        bwe_reader *reader;
        cli_check(is_bits ? bwe_bits_reader_on(&reader, input, &code, &cli_error)
                          : bwe_reader_on(&reader, input, &cli.foreign, &cli_error));
        print_stream(reader, is_bits ? &code : NULL);
        bwe_reader_destroy(reader);
    }
    bwe_input_destroy(input);
}

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    cli_claim_operands();
    cli_output(CLI_TEXT); /* so that a bad -o fails before the work */
    for (size_t i = 0; i == 0 || i < cli.operand_count; i++)
        describe_file(*cli_operand(i));
    cli_finish();
    return 0;
}

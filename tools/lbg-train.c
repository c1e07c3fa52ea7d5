#include "base/checksum.h"
#include "base/memory.h"
#include "bwekit/lbg.h"
#include "cli/codebook.h"
#include "cli/train.h"
#include "io/container.h"
#include "io/magic.h"
#include "io/source.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_SURVIVORS = 32 };

/* With so few vectors per code word, more iterations gain only on the training data. */
enum { SPARSE_BETA = 32, SPARSE_ITERATIONS = 10 };

static const char *bits, *sizes, *widths, *start_path;
static int weights = -1, survivors;

static const cli_option options[] = {
    {'b', "BITS", "12 is one full codebook, 12,12 a split one and 8+8+8 a multistage one [8]",
     .text = &bits},
    {'n', "SIZE", "the same in code words, which need not be a power of two", .text = &sizes},
    {'d', "WIDTHS", "columns of each split [4,6 or 3,3,4 of ten, and otherwise even shares]",
     .text = &widths},
    {'W', "KIND", "weights in training and search [sd for LSFs, and otherwise none]",
     .choice = &weights, .choices = bwe_weighting_names},
    {'M', "N", "paths that a multistage search keeps [32]", .integer = &survivors, .min = 1,
     .max = BWE_MAX_SURVIVORS},
    {'I', "FILE", "start from this codebook, or take these vectors as the code words",
     .path = &start_path},
    CLI_HELD_OUT_OPTION,
    {0},
};

static const cli_tool tool = {
    .name = "lbg-train",
    .summary = "train a codebook for y",
    .operands = "[FEATURES...] > CODEBOOK",
    .description =
        "Grows a codebook by splitting cells, at first on a sample, and then iterates over all "
        "the vectors, moving code words that are little missed to where they gain most. The "
        "stages of a multistage codebook are then refined together. With -I, -e 0 runs plain "
        "Lloyd iterations, and -i 0 keeps the start.\n"
        "The summary gives beta, the training vectors per code word of the largest part, and the "
        "distortion of the saved codebook: sd_db for LSFs, and otherwise dcep_db. For a full "
        "codebook with a beta under 32, the default of -i is 10.",
    .example = "lbg-train -b 8+8+8 -t test.lsf train.lsf > lsf24.cb",
    .options = {options, cli_training_options, cli_feature_options},
};

static const bwe_layout *take_codebook(bwe_input *input, bwe_codebook *book)
{
    bwe_container *container;
    bwe_quantizer *quantizer;
    cli_check(bwe_container_read(&container, input, &cli_error));
    cli_check(bwe_quantizer_open(&quantizer, container, &cli_error));
    *book = *bwe_quantizer_codebook(quantizer);
    for (int kind = 0; weights < 0; kind++)
        if (strcmp(bwe_weighting_names[kind], bwe_quantizer_weights(quantizer)) == 0)
            weights = kind;
    return bwe_quantizer_layout(quantizer);
}

static const bwe_layout *take_vectors(bwe_input *input, bwe_codebook *book)
{
    bwe_reader *reader;
    bwe_dataset *words;
    cli_check(bwe_reader_on(&reader, input, &cli.foreign, &cli_error));
    cli_check(bwe_dataset_load(&words, reader, false, &cli_error));
    if (words->frames > 1 << BWE_MAX_BITS)
        cli_fail("%s: holds %zu vectors, and a codebook at most %d", input->name, words->frames,
                 1 << BWE_MAX_BITS);
    const size_t dim = words->layout.y.dim;
    *book = (bwe_codebook){BWE_FULL, dim, 1, 1, {{words->frames, 0, dim, words->values}}};
    return &words->layout;
}

/* What -I gives. A codebook also brings its weights, unless -W is given. */
static bwe_codebook load_start(const bwe_layout *wanted)
{
    bwe_input *input;
    bwe_content content;
    bwe_codebook book;
    cli_check(bwe_input_open(&input, start_path, &cli_error));
    cli_check(bwe_input_identify(input, &content, &cli_error));
    const bwe_layout *layout =
        content == BWE_CONTENT_CONTAINER ? take_codebook(input, &book) : take_vectors(input, &book);
    cli_check(
        bwe_layout_match(layout, input->name, wanted, "the training data", BWE_USES_Y, &cli_error));
    return book;
}

static void check_start(const bwe_codebook *start, const bwe_codebook *asked)
{
    bool same = start->structure == asked->structure && start->parts == asked->parts;
    for (size_t p = 0; same && p < start->parts; p++)
        same = start->part[p].size == asked->part[p].size &&
               (!widths || start->part[p].width == asked->part[p].width);
    if (!same)
        cli_usage_error("-I %s has another shape than -%c asks for; leave that out", start_path,
                        bits ? 'b' : 'n');
}

static const bwe_training *start_training(const cli_corpus *corpus, const bwe_codebook *book)
{
    if (!cli_given('i') && book->structure == BWE_FULL &&
        bwe_codebook_beta(book, (double)corpus->frames) < SPARSE_BETA)
        cli_training.iterations = SPARSE_ITERATIONS;
    uint32_t crc = 0;
    for (const bwe_part *part = book->part; start_path && part < book->part + book->parts; part++)
        crc = bwe_crc32(crc, part->words, part->size * part->width * sizeof(float));
    const size_t start[] = {crc, book->structure, book->survivors, (size_t)weights};
    return cli_start_training(corpus, start, sizeof start);
}

static void warn_of_beta(const bwe_codebook *book, const cli_corpus *corpus)
{
    const double frames = (double)corpus->frames, beta = bwe_codebook_beta(book, frames);
    const double advised = bwe_advised_beta(book->structure), hop_ms = corpus->data->layout.hop_ms;
    if (beta >= advised)
        return;
    const double lacking = frames / beta * advised - frames;
    const int fitting = (int)floor(log2(frames / advised));
    char speech[64] = "", smaller[96] = "";
    if (hop_ms > 0)
        snprintf(speech, sizeof speech, " (%.1f minutes of speech)", lacking * hop_ms / 60000);
    if (fitting > 0)
        snprintf(smaller, sizeof smaller, ", or use %s of at most %d bits",
                 book->structure == BWE_SPLIT ? "splits" : "stages", fitting);
    cli_note("warning: under %.0f vectors per code word, other speech will be coded worse than the "
             "training data; add %.0f vectors%s%s",
             advised, lacking, speech, smaller);
}

static void summarize(const bwe_container *result, const cli_corpus *corpus)
{
    bwe_quantizer *quantizer;
    cli_check(bwe_quantizer_open(&quantizer, result, &cli_error));
    const bwe_codebook *book = bwe_quantizer_codebook(quantizer);
    const char *measure = bwe_layout_is_lsf(&corpus->data->layout) ? "sd_db" : "dcep_db";
    double within, disjoint;
    char held_out[64] = "";
    cli_check(bwe_quantizer_score(quantizer, cli_team(), corpus->data, &within, &cli_error));
    if (corpus->held_out) {
        cli_check(
            bwe_quantizer_score(quantizer, cli_team(), corpus->held_out, &disjoint, &cli_error));
        snprintf(held_out, sizeof held_out, " held_out_%s %.6g", measure, disjoint);
    }
    if (bwe_team_rank(cli_team()) > 0)
        return;
    if (!start_path || cli_training.iterations > 0)
        warn_of_beta(book, corpus);
    cli_note("frames %.0f beta %.6g %s %.6g%s", (double)corpus->frames,
             bwe_codebook_beta(book, (double)corpus->frames), measure, within, held_out);
}

int main(int argc, char **argv)
{
    cli_training.iterations = 30;
    cli_training.tolerance = 3e-4;
    cli_parse(&tool, argc, argv);
    const bwe_codebook asked = cli_parse_codebook(bits, sizes, widths, DEFAULT_SURVIVORS);
    const cli_corpus corpus = cli_load_corpus(CLI_ONLY_Y | CLI_OVER_RANKS);
    const bwe_layout *layout = &corpus.data->layout;

    bwe_codebook book = start_path ? load_start(layout) : asked;
    if (!start_path)
        cli_share_columns(&book, widths, layout->y.dim);
    else if (bits || sizes)
        check_start(&book, &asked);
    if (survivors && book.structure != BWE_MULTISTAGE)
        cli_usage_error("-M is for a multistage codebook, such as -b 8+8+8");
    if (survivors)
        book.survivors = (size_t)survivors;
    if (weights < 0)
        weights = bwe_layout_is_lsf(layout) ? BWE_WEIGHTS_SD : BWE_WEIGHTS_NONE;

    bwe_container *result;
    cli_check(bwe_lbg_train(&result, start_training(&corpus, &book), corpus.data, &book, weights,
                            &cli_error));
    if (!cli.quiet)
        summarize(result, &corpus);
    cli_save(result);
    return 0;
}

#include "base/memory.h"
#include "cli/cli.h"
#include "pipeline/batch.h"
#include "pipeline/join.h"
#include "pipeline/select.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order of bwe_format. */
static const char *const outputs[] = {"feat", "raw", "f64", "text", "npy", "htk", "ark", NULL};
static const char *const inputs[] = {"feat", "raw", "f64", "text",   "npy",
                                     "htk",  "ark", "scp", "codec2", NULL};
static const char *const extensions[] = {"feat", "f32", "f64", "txt", "npy", "htk", "ark"};

static int output_format = BWE_FORMAT_FEAT, input_format = -1;
static uint64_t frames, utterances, seed = 1;
static uint64_t trimmed, dropped; /* frames, by -x and by -k */
static const char *column_text, *x_path;
static size_t columns[BWE_MAX_DIM], column_count; /* of -d */

static const cli_option options[] = {
    {'f', "FORMAT", "output format", .choice = &output_format, .choices = outputs},
    {'T', "FORMAT",
     "format of input that has no magic number; default: guessed from its first bytes",
     .choice = &input_format, .choices = inputs},
    {'x', "FILE", "take x from this stream; the longer utterance of a pair may lose 2 frames",
     .path = &x_path},
    {'d', "x|y|LIST", "keep only these columns of [x | y], counted from 0, as in 0,2,4-6",
     .text = &column_text},
    {'k', NULL, "drop and count frames that are not valid: not finite, or with LSFs out of order",
     .flag = &cli.foreign.pass_invalid},
    {'N', "N", "draw this many utterances at random", .count = &utterances, .min = 1, .max = 1e12},
    {'n', "N", "draw this many frames at random", .count = &frames, .min = 1, .max = 1e12},
    {'s', "SEED", "seed of -n and -N", .count = &seed, .max = UINT32_MAX},
    {0},
};

static const cli_tool tool = {
    .name = "feat-copy",
    .summary = "convert, join, select and sample features",
    .operands = "[FEATURES...]",
    .description =
        "Copies its inputs, one after another, into one output. -x, -d, -k, -N and -n apply in "
        "that "
        "order, and draws are without replacement.\n\n"
        "raw and f64 are headerless float32 and float64, text is a frame a line, and ark and scp "
        "are Kaldi's. codec2 is a codebook of Codec 2, which model-export writes. If -o ends in a "
        "slash or names a directory, each utterance becomes a file "
        "below it. Any format but feat holds LSFs in the unit of -K.",
    .example = "feat-copy -l 15+5 -o train.feat feats.scp\n"
               "feat-copy -d y -n 10000 -f npy -o sample.npy train.feat\n"
               "feat-copy -f htk -o htk/ train.feat",
    .options = {options, cli_pairing_options, cli_feature_options},
};

/* -l and -K describe foreign input. If a file's own header contradicts them, that is an error, so
 * that the option is not silently ignored. */
static void check_declarations(const bwe_reader *reader)
{
    const bwe_layout *layout = bwe_reader_layout(reader);
    const bwe_foreign *given = &cli.foreign;
    if (cli_kind)
        cli_expect_lsfs(layout, bwe_reader_name(reader));
    /* With -d, declared LSFs may have been separated from other columns. */
    const bool separated = given->kept_end && cli_kind && !layout->y.window;
    if (cli_given('l') && !x_path && !separated &&
        (given->x_dim != layout->x.dim || given->y_dim != layout->y.dim))
        cli_fail("%s (%s) has a header of its own, which -l contradicts", bwe_reader_name(reader),
                 bwe_layout_describe(layout).text);
}

static bwe_reader *with_x(bwe_reader *reader)
{
    cli.foreign.lsf = false; /* -K describes y, and this stream gives x */
    bwe_reader *x_source = cli_read_file(&x_path);
    const bwe_layout *layout = bwe_reader_layout(x_source);
    /* Foreign frames that were not split count as all y, and all of them become x. */
    const bool unsplit = !layout->x.dim && layout->y.kind == BWE_KIND_FOREIGN;
    const bwe_pairing pairing = {.take = unsplit ? BWE_USES_Y : BWE_USES_X,
                                 .length_tolerance = 2,
                                 .by_order = cli.by_order,
                                 .trimmed = &trimmed};
    cli_check(bwe_join_open(&reader, x_source, reader, pairing, &cli_error));
    return reader;
}

static void add_columns(size_t first, size_t count)
{
    if (count > BWE_MAX_DIM - column_count)
        cli_usage_error("-d: a frame has at most %d columns", BWE_MAX_DIM);
    for (size_t i = 0; i < count; i++)
        columns[column_count++] = first + i;
}

/* Reads the number at *text, and moves past it. */
static size_t parse_column(const char **text)
{
    const size_t digits = strspn(*text, "0123456789"), column = strtoul(*text, NULL, 10);
    *text += digits;
    if (!digits || column >= BWE_MAX_DIM || (**text && !strchr(",-", **text)))
        cli_usage_error("-d %s: takes x, y, or columns in 0..%d and ranges of them, as in 0,2,4-6",
                        column_text, BWE_MAX_DIM - 1);
    return column;
}

static void parse_column_list(void)
{
    for (const char *text = column_text; text; text = *text ? text + 1 : NULL) {
        const size_t first = parse_column(&text);
        size_t last = first;
        if (*text == '-') {
            text++;
            last = parse_column(&text);
        }
        if (*text == '-')
            cli_usage_error("-d %s: a range has two ends, as in 4-6", column_text);
        if (last < first)
            cli_usage_error("-d %s: the last column comes before the first", column_text);
        add_columns(first, last - first + 1);
    }
    /* With -x, the columns are those of the joined frames, and say nothing about the input. */
    cli.foreign.kept_first = columns[0];
    for (size_t i = 0; !x_path && i < column_count; i++) {
        cli.foreign.kept_first = bwe_min(cli.foreign.kept_first, columns[i]);
        cli.foreign.kept_end = bwe_max(cli.foreign.kept_end, columns[i] + 1);
    }
}

static bwe_reader *with_columns(bwe_reader *reader)
{
    const bwe_layout *layout = bwe_reader_layout(reader);
    if (*column_text == 'x')
        add_columns(0, layout->x.dim);
    if (*column_text == 'y')
        add_columns(layout->x.dim, layout->y.dim);
    cli_check(bwe_select_columns(&reader, reader, columns, column_count, &cli_error));
    return reader;
}

static bwe_reader *open_input(void)
{
    if (cli_given('T'))
        cli.foreign.format = (bwe_format)input_format;
    if (column_text && strcmp(column_text, "x") != 0 && strcmp(column_text, "y") != 0)
        parse_column_list();
    bwe_reader *reader = cli_read_operands();
    check_declarations(reader);
    if (x_path)
        reader = with_x(reader);
    if (cli.foreign.lsf_unit != BWE_RADIANS && output_format != BWE_FORMAT_FEAT)
        cli_check(bwe_select_in_unit(&reader, reader, cli.foreign.lsf_unit, &cli_error));
    if (column_text)
        reader = with_columns(reader);
    if (cli.foreign.pass_invalid)
        cli_check(bwe_select_valid(&reader, reader, &dropped, &cli_error));
    if (utterances)
        cli_check(
            bwe_sample_open(&reader, reader, BWE_SAMPLE_UTTERANCES, utterances, seed, &cli_error));
    if (frames)
        cli_check(bwe_sample_open(&reader, reader, BWE_SAMPLE_FRAMES, frames, seed, &cli_error));
    return reader;
}

static void summarize(const bwe_batch *batch, const bwe_layout *layout)
{
    char of_x[64] = "", of_k[64] = "";
    if (cli.foreign.pass_invalid)
        snprintf(of_k, sizeof of_k, "; %" PRIu64 " dropped as not valid", dropped);
    if (trimmed)
        snprintf(of_x, sizeof of_x, "; %" PRIu64 " trimmed by -x", trimmed);
    cli_note("%" PRIu64 " frames of %s, in %" PRIu64 " utterance%s%s%s", batch->total_frames,
             bwe_layout_describe(layout).text, batch->total_utterances,
             batch->total_utterances == 1 ? "" : "s", of_x, of_k);
}

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    bwe_reader *reader = open_input();
    const bwe_layout *layout = bwe_reader_layout(reader);
    bwe_writer *writer =
        cli_write_features_or_files((bwe_format)output_format, extensions[output_format], layout);
    bwe_batch *batch;
    cli_check(bwe_batch_create(&batch, reader, 0, &cli_error));
    do {
        cli_check(bwe_batch_next(batch, &cli_error));
        cli_check(bwe_batch_write(batch, batch->values, writer, &cli_error));
    } while (batch->spans);
    cli_finish();
    summarize(batch, layout);
}

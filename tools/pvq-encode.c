#include "cli/coder.h"

#include <inttypes.h>

static int format = CLI_INDICES_AS_BITS;
static const char *weights_path;

static const cli_option options[] = {
    {'w', "FILE", "search under these weights, a frame of them for each frame of y",
     .path = &weights_path},
    {'f', "FORMAT", "of the output; text and npy have a row of indices for each frame",
     .choice = &format, .choices = cli_index_formats},
    {0},
};

static const cli_tool tool = {
    .name = "pvq-encode",
    .summary = "quantize y into a bitstream",
    .operands = "[FEATURES...]",
    .description =
        "Codes each frame's y as one index for each part of the codebook. With a model, "
        "it codes what the prediction from x leaves of y. The bitstream holds packed "
        "indices, the utterances' names and lengths, and the ids of codebook and model.\n"
        "If -o ends in a slash or names a directory, each utterance becomes a file below it, by "
        "default npy.",
    .example = "pvq-encode -m g64.model -c g64.cb test.feat > test.bits\n"
               "pvq-encode -c lsf.cb -f text test.lsf\n"
               "pvq-encode -c units.cb -o units/ shards/",
    .options = {cli_coder_options, options, cli_pairing_options, cli_feature_options},
};

static void summarize(const bwe_code *code, const bwe_writer *writer, uint64_t frames)
{
    const bool has_mean = code->is_variable && format == CLI_INDICES_AS_BITS && frames;
    const double bits =
        has_mean ? (double)bwe_bits_written(writer) / (double)frames : bwe_code_bits(code);
    const char *which = has_mean ? " on average" : code->is_variable ? " at most" : "";
    if (code->layout.hop_ms > 0)
        cli_note("%" PRIu64 " frames of %.6g bits%s, %.6g bit/s", frames, bits, which,
                 1000 * bits / code->layout.hop_ms);
    else
        cli_note("%" PRIu64 " frames of %.6g bits%s", frames, bits, which);
}

static bwe_writer *open_writer(const bwe_code *code)
{
    const bwe_layout indices = bwe_code_indices(code);
    if (format == CLI_INDICES_AS_TEXT)
        return cli_write_features_or_files(BWE_FORMAT_TEXT, "txt", &indices);
    if (format == CLI_INDICES_AS_NPY)
        return cli_write_features_or_files(BWE_FORMAT_NPY_INT32, "npy", &indices);
    bwe_writer *writer;
    cli_check(bwe_bits_writer_open(&writer, cli_output(CLI_BINARY), code, &cli_error));
    return writer;
}

int main(int argc, char **argv)
{
    cli_parse(&tool, argc, argv);
    if (cli_output_directory() && !cli_given('f'))
        format = CLI_INDICES_AS_NPY;
    if (cli_output_directory() && format == CLI_INDICES_AS_BITS)
        cli_usage_error("a bitstream is one file; for a directory, give -f npy or -f text");
    const bwe_coder *coder = cli_open_coder();
    bwe_reader *features = cli_read_operands();
    bwe_reader *weights = weights_path ? cli_read_weights(&weights_path, features) : NULL;
    bwe_code code;
    cli_check(bwe_encoding_code(coder, features, &code, &cli_error));
    bwe_writer *writer = open_writer(&code);
    uint64_t frames;
    cli_check(weights
                  ? bwe_encode_stream_weighted(coder, features, weights, cli.by_order, writer,
                                               cli_pool(), &frames, &cli_error)
                  : bwe_encode_stream(coder, features, writer, cli_pool(), &frames, &cli_error));
    if (format == CLI_INDICES_AS_BITS)
        cli_check(bwe_writer_finish(writer, &cli_error));
    cli_finish();
    summarize(&code, writer, frames);
    return 0;
}
